// Gives the entry function's outputs their memory and their shapes, in either
// order.

#pragma once

#include "runtime/call.h"

/// Takes the caller's array for this call.
void oc_accept_outputs(OcCall *call, OcOutput *outputs);

/// Returns the memory, or fails the call. If the output's input lies there and
/// cannot stay, that moves.
void *oc_place_output(OcCall *call, size_t number, uint64_t bytes);

/// `shape` has -1 for each axis that the output lacks in this call. It fails
/// the call if the caller has asked for another.
bool oc_shape_output(OcCall *call, size_t number, const int64_t *shape);
