// Makes a call's inputs contiguous, and keeps its outputs from overwriting
// them.

#pragma once

#include "runtime/call.h"

/// Sets the entry function's arguments for the model's inputs, or fails the
/// call. The outputs must have been accepted.
bool oc_accept_inputs(OcCall *call, const OcTensor *inputs);

/// Gives an argument a copy of its elements, or fails the call.
bool oc_detach_argument(OcCall *call, OcArgument *argument);
