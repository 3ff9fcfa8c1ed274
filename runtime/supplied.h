// Runs the operators that the program supplies.

#pragma once

#include "runtime/call.h"

/// Gives each of the model's supplied nodes its operator from the options.
OcStatus oc_bind_operators(OcCall *call);

/// What `rt.call` describes, for the supplied node of that `number`. `words`
/// has its operands, and the sizes that the outputs get replace the expected
/// ones. Returns false if the call has failed.
bool oc_call_operator(OcCall *call, size_t number, OcBlock *results,
                      int64_t *words);
