// The keys from which a call's random operators hash their draws.

#pragma once

#include "onnx_compile/model.h"

#include <stdbool.h>

/// All zeros is a context that has not drawn yet.
typedef struct OcDraws {
  /// False until the call in progress asks for a key.
  bool has_begun;
  /// That call's seed and number.
  OcRandom current;
  uint64_t own_calls;
} OcDraws;

/// What `nn.bind_key` describes. `given` is the caller's, or null.
uint64_t oc_random_key(OcDraws *draws, OcRandom *given, uint64_t stream,
                       bool has_own_seed);
