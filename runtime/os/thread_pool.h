// The runtime's own pool of threads.

#pragma once

#include "onnx_compile/model.h"

enum { OC_MAX_THREADS = 1024 };

/// As `oc_create_pool`. Its workers start when a job first needs them; if they
/// cannot, the caller does their share.
OcPool *oc_threads_create(uint32_t threads);
