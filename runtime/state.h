// The tensors that a context keeps from call to call.
//
// A state that the model only appends to has spare rows, and stays where it is
// until those run out. Any other next value is written to a second block.
// Either way a state changes only once the call has succeeded.

#pragma once

#include "runtime/call.h"

/// Sets the entry function's arguments for the states, or fails the call. The
/// inputs must have been accepted.
bool oc_enter_states(OcCall *call);

/// The memory for a state's next value. It returns null to fail the call.
void *oc_place_state(OcCall *call, size_t number, uint64_t bytes);

/// Makes all next values the states, or else none and fails the call.
void oc_commit_states(OcCall *call);

// For `state_edits.c`.

/// Fills a state that has not begun with zeros, or fails the call. Without
/// `has_inputs`, the sizes that a call would decide are 0.
bool oc_zero_state(OcCall *call, size_t number, bool has_inputs);

/// Makes `block` hold a state of `shape`, or fails the call. To one that is
/// appended to it adds spare rows, and puts its length after the other sizes.
bool oc_lay_out_state(OcCall *call, size_t number, int64_t *shape,
                      OcBlock *block);

/// The sizes of a state's axes, without the spare rows.
void oc_state_shape(const OcCall *call, size_t number, int64_t *shape);

/// The bytes of such a value, or -1 after failing the call if the state cannot
/// have it.
int64_t oc_check_state(OcCall *call, size_t number, const OcTensor *value);

/// The bytes of the state's axes from `first` on, with the spare rows.
size_t oc_state_bytes(const OcCall *call, size_t number, int64_t first);
