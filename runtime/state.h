// The tensors that a context keeps from call to call.
//
// A state that the model only appends to has that axis first, so that its rows
// stay where they are as it grows. Any other next value is written to a second
// block. Either way a state changes only once the call has succeeded.

#pragma once

#include "runtime/call.h"

/// Sets the entry function's arguments for the states, or fails the call. The
/// inputs must have been accepted.
bool oc_enter_states(OcCall *call);

/// The memory for a state's next value. It returns null to fail the call.
void *oc_place_state(OcCall *call, size_t number, size_t bytes);

/// Makes all next values the states, or else none and fails the call.
void oc_commit_states(OcCall *call);

// For `state_edits.c`.

/// The place of an axis in the order of memory.
static inline uint32_t oc_stored_axis(const OcStatePlan *plan, int64_t axis) {
  return axis == plan->appended_axis
             ? 0
             : (uint32_t)(axis + (axis < plan->appended_axis));
}

/// Fills a state that has not begun with zeros, or fails the call. Without
/// `has_inputs`, the sizes that a call would decide are 0.
bool oc_zero_state(OcCall *call, size_t number, bool has_inputs);

/// Makes the state's spare block hold `bytes`, and room for more rows of
/// `row_bytes` if it is appended to. It returns null to fail the call.
void *oc_reserve_spare(OcCall *call, size_t number, size_t bytes,
                       size_t row_bytes);

/// The bytes of such a value, or -1 after failing the call if the state cannot
/// have it.
int64_t oc_check_state(OcCall *call, size_t number, const OcTensor *value);

/// The bytes of the state's axes from `first` on, in the order of memory.
size_t oc_state_bytes(const OcCall *call, size_t number, uint32_t first);
