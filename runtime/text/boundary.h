// Where strings pass between the program, which has their texts, and the model,
// which has their numbers. The entry function of a model with strings calls
// these, as it does those in `runtime/services.h`.

#pragma once

#include "runtime/text/pool.h"

/// Comes first. It opens the pool, and puts numbers in place of the inputs'
/// strings.
void *oc_rt_enter_text(OcCall *call, const OcConstantStrings *constants);

/// As `oc_rt_output`, for `bytes` of numbers. The memory has room for their
/// strings.
void *oc_rt_text_output(OcCall *call, uint64_t number, uint64_t bytes);

/// Comes last in a call that succeeds. It puts strings in place of the outputs'
/// numbers.
void oc_rt_leave_text(OcCall *call);

/// As `oc_rt_call`, for a supplied operator that takes or gives strings.
void *oc_rt_text_call(OcCall *call, uint64_t node, uint64_t block,
                      int64_t *words);
