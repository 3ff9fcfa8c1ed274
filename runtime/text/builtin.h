// Operators that look inside strings.
//
// The `nn.call` of "builtin:f", which a converter makes with `BuiltinCall`,
// runs the function `oc_builtin_f` on the calling thread. Define it with
// `OC_BUILTIN`. It allocates and writes each result and returns true, or
// returns false once one of the functions here or in `pool.h` has failed the
// call.

#pragma once

#include "runtime/text/pool.h"

#include <stdalign.h>

/// A contiguous tensor. An element that is a string is its `int32_t` number.
typedef struct OcOperand {
  const void *data;
  /// A result has -1 for a size that the function is to decide.
  int64_t *shape;
  uint32_t rank;
  /// The bytes of one element.
  uint32_t width;
  /// The number of elements. A result has it once it is allocated.
  int64_t count;
} OcOperand;

/// One run of such an operator.
typedef struct OcBuiltinCall {
  OcStringPool *pool;
  const OcOperand *inputs;
  OcOperand *results;
  const int64_t *parameters;
  size_t input_count, result_count, parameter_count;
  /// Private.
  OcBlock *blocks;
  const char *description;
} OcBuiltinCall;

typedef bool OcBuiltin(OcBuiltinCall *op);

#define OC_BUILTIN(name) bool oc_builtin_##name(OcBuiltinCall *op)

/// Memory for a result, or null after failing the call. First write the sizes
/// that the function decides into its `shape`.
void *oc_builtin_result(OcBuiltinCall *op, size_t number);

/// One of `OC_SCRATCH_AREAS` areas of memory, with at least `bytes`, or null
/// after failing the call. It may move, and then keeps its first `kept` bytes.
/// Growing it bit by bit takes linear time.
void *oc_builtin_scratch(OcBuiltinCall *op, size_t area, size_t kept,
                         uint64_t bytes);

/// Fails the call with `OC_MODEL_ERROR`, and returns its message, which has the
/// node's name, for the caller to finish.
OcMessage *oc_builtin_fail(OcBuiltinCall *op);

/// Adds a text to a message, in quotes, and cut short if it is long.
void oc_message_add_string(OcMessage *message, OcString text);

/// Counts `work` cycles, and returns false if the call has been cancelled. It
/// is cheap enough to ask for each string.
static inline bool oc_builtin_goes_on(OcBuiltinCall *op, int64_t work) {
  return oc_goes_on(op->pool->call, work);
}

/// What the entry function knows of such a call, in words of 64 bits.
typedef struct OcBuiltinNode {
  alignas(OcWord) OcBuiltin *function;
  /// The function's name, the node's, and "node 'n' (Op)".
  alignas(OcWord) const char *kernel, *name, *description;
  uint64_t input_count, result_count, parameter_count;
  /// The parameters, and then the rank and the width of each input and result.
  int64_t words[];
} OcBuiltinNode;

/// As `oc_rt_call`.
void *oc_rt_builtin(OcCall *call, const OcBuiltinNode *node, uint64_t block,
                    int64_t *words);
