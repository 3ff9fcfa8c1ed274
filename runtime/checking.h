// The checking mode, which finds kernels that misuse memory.

#pragma once

#include "runtime/launch.h"

/// True if `ONNX_COMPILE_CHECK_MEMORY` asks for the mode.
bool oc_wants_checking(void);

/// Runs a kernel, and fails the call unless it writes all of its result, writes
/// nothing beside that or its scratch memory, and depends on nothing that was
/// in them before.
bool oc_run_checked(OcCall *call, OcLaunch launch, uint32_t threads);
