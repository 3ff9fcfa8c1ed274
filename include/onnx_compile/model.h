// The C interface of a model that onnx-compile has compiled.
//
// A library exports one function that returns its `OcModel`. Everything else is
// reached through that, so any number of models can share a program.

#ifndef ONNX_COMPILE_MODEL_H
#define ONNX_COMPILE_MODEL_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-*,performance-enum-size): this header is C as well.

/// Later versions only add values to the enumerations below, and fields to the
/// ends of `OcModel`, `OcFunctions`, `OcOptions`, `OcContext`, `OcKernelRun`
/// and `OcNodeCall`. So a header and a library of any two versions work
/// together, and `OcModel.abi_version` tells which fields a library has.
#define OC_ABI_VERSION 2
/// For programs that load libraries by path: every library also exports its
/// `const OcModel *(void)` function under this name.
#define OC_MODEL_SYMBOL "oc_model"

typedef enum OcStatus {
  OC_OK = 0,
  /// An argument is null, or an input has the wrong type, rank or fixed size.
  OC_INVALID_ARGUMENT = 1,
  /// The model cannot be computed for these inputs: sizes that must agree do
  /// not, or an index is out of range.
  OC_MODEL_ERROR = 2,
  /// An output does not fit the caller's buffer.
  OC_BUFFER_TOO_SMALL = 3,
  OC_OUT_OF_MEMORY = 4,
  /// The library has no code that this machine's CPU can run.
  OC_UNSUPPORTED_CPU = 5,
  /// `ONNX_COMPILE_CHECK_MEMORY` is set, and has found a fault in the library.
  OC_INTERNAL_ERROR = 6,
  /// An `OcCancellation` or `OcOptions.poll` has ended the call.
  OC_CANCELLED = 7,
  /// The options lack an operator that the program was to supply.
  OC_MISSING_OPERATOR = 8,
  /// A supplied operator has failed, or has not given the declared results.
  OC_OPERATOR_FAILED = 9,
  /// A state would grow past `OcOptions.state_capacity`.
  OC_STATE_FULL = 10
} OcStatus;

/// The values are those of ONNX's `TensorProto.DataType`. A boolean is a byte,
/// and an element of fewer than 8 bits is the low bits of one.
typedef enum OcType {
  OC_FLOAT32 = 1,
  OC_UINT8 = 2,
  OC_INT8 = 3,
  OC_UINT16 = 4,
  OC_INT16 = 5,
  OC_INT32 = 6,
  OC_INT64 = 7,
  /// An element is an `OcString` in UTF-8. From version 2 on.
  OC_STRING = 8,
  OC_BOOL = 9,
  OC_FLOAT16 = 10,
  OC_FLOAT64 = 11,
  OC_UINT32 = 12,
  OC_UINT64 = 13,
  OC_BFLOAT16 = 16,
  OC_FLOAT8_E4M3FN = 17,
  OC_FLOAT8_E4M3FNUZ = 18,
  OC_FLOAT8_E5M2 = 19,
  OC_FLOAT8_E5M2FNUZ = 20,
  OC_UINT4 = 21,
  OC_INT4 = 22,
  OC_FLOAT4_E2M1FN = 23,
  OC_FLOAT8_E8M0FNU = 24,
  OC_UINT2 = 25,
  OC_INT2 = 26,
  OC_FLOAT6_E2M3FN = 27,
  OC_FLOAT6_E3M2FN = 28
} OcType;

/// Every input and output is passed as tensors. A sequence or a map takes two.
typedef enum OcForm {
  OC_TENSOR = 0,
  /// An optional tensor, with an added first axis of size 0 or 1.
  OC_OPTIONAL = 1,
  /// The elements of all tensors in a sequence, in one vector. Its shapes
  /// follow.
  OC_ELEMENTS = 2,
  /// An `int64` matrix with the shape of a tensor in each row, filled up with
  /// -1. Its name is the sequence's and ":shapes".
  OC_SHAPES = 3,
  /// The same for an optional sequence, with an added first axis of size 0
  /// or 1.
  OC_OPTIONAL_SHAPES = 4,
  /// An output whose rank each call decides. `OcValueInfo` has the greatest,
  /// with sizes of 1 in front for the others. From version 2 on.
  OC_ANY_RANK = 5,
  /// The values of a map as a vector, or those of a sequence of maps with the
  /// same keys as a matrix with a row for each. The keys follow.
  OC_MAP_VALUES = 6,
  /// A vector of `int64` or strings, with one key for each column of the
  /// values. Its name is the map's and ":keys". Both are from version 2 on.
  OC_MAP_KEYS = 7
} OcForm;

/// One axis of an input or output.
typedef struct OcDim {
  /// -1 if it is known only in a call.
  int64_t size;
  /// For such an axis its name, such as "batch", or a formula in such names.
  /// Axes of one name may differ in a call unless the model combines them, and
  /// the formulas then do not hold. Null for a fixed size.
  const char *symbol;
} OcDim;

typedef struct OcValueInfo {
  const char *name;
  OcType type;
  uint32_t rank;
  const OcDim *dims;
  OcForm form;
} OcValueInfo;

/// A view of elements that someone else owns.
typedef struct OcTensor {
  OcType type;
  uint32_t rank;
  const int64_t *shape;
  /// The distance in elements between neighbours on each axis, which may be
  /// zero or negative. Null means contiguous and row-major.
  const int64_t *strides;
  const void *data;
} OcTensor;

typedef struct OcOutput {
  /// Set by the caller: `capacity` bytes for the elements, which overlap no
  /// other output. With null, the context provides the memory.
  ///
  /// From version 2 on they may overlap inputs, which are then copied first.
  /// A cache that is given as both an input and its updated output, of the same
  /// size, is not copied: only its new rows are written.
  void *buffer;
  size_t capacity;
  /// Set by the call, and contiguous. What it points to in the context is valid
  /// until the context's next call. The texts of strings are always there.
  OcTensor tensor;
  /// Set by the call, also with `OC_BUFFER_TOO_SMALL`: the elements' bytes.
  size_t size;
} OcOutput;

/// One run of a kernel, the code for a few fused nodes. The texts live as long
/// as the model.
typedef struct OcKernelRun {
  /// The function's name. Layers of the same form share a function.
  const char *kernel;
  /// The names of the ONNX nodes, separated by ", ".
  const char *nodes;
  /// The arithmetic really done: on floats and wide integers, and on bytes.
  int64_t operations, byte_operations;
  /// The memory read and written, counting each element once.
  int64_t data_bytes, weight_bytes;
  /// On `CLOCK_MONOTONIC`, or on Windows the performance counter.
  int64_t start_ns, end_ns;
  uint32_t threads;
} OcKernelRun;

typedef void OcWork(void *argument, uint32_t number);

/// Threads that any number of contexts can share. `oc_create_pool` makes one,
/// and a program can fill one in to lend its own threads.
typedef struct OcPool OcPool;
struct OcPool {
  /// The most calls that `run` makes at once, counting one on the caller's
  /// thread.
  uint32_t threads;
  /// Calls `work` with different numbers below `count`, and returns when those
  /// calls have. One call is enough: each takes on what the others have not,
  /// and none waits for another. Contexts that run at the same time call this
  /// so too.
  void (*run)(OcPool *pool, OcWork *work, void *argument, uint32_t count);
  /// If set, is called once in each `oc_run` that needs `run`, before that.
  void (*prepare)(OcPool *pool);
  /// Used only by `oc_destroy_pool`.
  void (*destroy)(OcPool *pool);
};

/// What decides the draws of a model's random operators. The same two numbers
/// give the same draws, on any number of threads.
typedef struct OcRandom {
  /// An operator that has a `seed` attribute uses that instead.
  uint64_t seed;
  /// Each call that draws adds one, atomically. So contexts can share the
  /// structure, and none repeats another's draws.
  uint64_t calls;
} OcRandom;

/// A request to end the calls that are given it, of any contexts and models. It
/// starts as zero, and is then used only through the functions below.
typedef struct OcCancellation {
  uint32_t is_requested;
} OcCancellation;

/// The values are those of ONNX's `AttributeProto.AttributeType`.
typedef enum OcAttributeKind {
  OC_ATTRIBUTE_FLOAT = 1,
  OC_ATTRIBUTE_INT = 2,
  OC_ATTRIBUTE_STRING = 3,
  OC_ATTRIBUTE_TENSOR = 4,
  OC_ATTRIBUTE_FLOATS = 6,
  OC_ATTRIBUTE_INTS = 7,
  OC_ATTRIBUTE_STRINGS = 8
} OcAttributeKind;

/// `size` bytes, of which any may be zero. A zero byte follows those that the
/// library gives. It needs none after an input's, whose `data` may be null if
/// `size` is 0.
typedef struct OcString {
  const char *data;
  size_t size;
} OcString;

typedef struct OcAttribute {
  const char *name;
  OcAttributeKind kind;
  /// The length of a list, or else 1.
  size_t count;
  /// All but the one for `kind` are null.
  const float *floats;
  const int64_t *ints;
  const OcString *strings;
  const OcTensor *tensor;
} OcAttribute;

/// A node whose operator the program supplies. It lives as long as the model.
typedef struct OcNode {
  const char *name;
  /// With its domain, as in "com.example.Blur".
  const char *operator_name;
  /// The version of that domain that the model imports.
  int64_t opset;
  size_t attribute_count;
  const OcAttribute *attributes;
  /// An input that the node leaves out has no name, and the type 0.
  size_t input_count;
  const OcValueInfo *inputs;
  size_t output_count;
  const OcValueInfo *outputs;
} OcNode;

/// One run of such a node. It is valid until the operator's function returns.
typedef struct OcNodeCall OcNodeCall;
struct OcNodeCall {
  const OcNode *node;
  /// One for each of the node's. They are contiguous.
  const OcTensor *inputs;
  /// The type and shape that each of the node's outputs must have, with -1 for
  /// a size that the function decides.
  const OcTensor *outputs;
  /// The call's, or null. Once it is requested the function may just return.
  const OcCancellation *cancellation;
  /// Use these through `oc_allocate_result` and `oc_fail`.
  void *(*allocate_result)(OcNodeCall *, size_t, uint32_t, const int64_t *);
  void (*fail)(OcNodeCall *, const char *);
};

/// The code for an operator that was declared when the model was compiled.
typedef struct OcOperator {
  /// As `OcNode.operator_name`.
  const char *name;
  /// Allocates and writes each output, or fails. It runs on the thread that has
  /// called `oc_run`, and must not throw. The texts of strings that it gives
  /// are copied as soon as it has returned, and must last until then.
  void (*run)(void *user, OcNodeCall *call);
  void *user;
} OcOperator;

/// Zero is each field's default.
typedef struct OcOptions {
  /// The most threads that a call uses, counting the caller's. The default is
  /// the number of CPUs that the affinity mask and the cgroup's quota allow.
  uint32_t threads;
  /// If set, provides the memory for outputs that have no `buffer`. It runs on
  /// the calling thread, and returns null to fail the call. The memory is the
  /// caller's, whether or not the call succeeds.
  void *(*allocate_output)(void *user, size_t output, size_t bytes);
  /// Passed to the functions here.
  void *user;
  /// If set, is called on the calling thread after each kernel.
  void (*observe)(void *user, const OcKernelRun *run);
  /// If set, is used in place of threads of the context's own, and must outlive
  /// it.
  OcPool *pool;
  /// One of `OcModel.cpus`, to use in place of the best that this machine can
  /// run.
  const char *cpu;
  /// Makes a sequence of calls repeatable. It must outlive the context, and may
  /// be changed between calls. With null, the context counts its own calls, and
  /// each has a new seed. This and what follows are from version 2 on.
  OcRandom *random;
  /// If set, is called on the calling thread after every few milliseconds of
  /// work, and cancels the call by returning anything but 0.
  int (*poll)(void *user);
  /// Those that the model needs, and any others. Only `oc_create` reads the
  /// array.
  const OcOperator *operators;
  size_t operator_count;
  /// The greatest length that the state may reach, for which its memory is then
  /// reserved. By default it grows as needed.
  size_t state_capacity;
  /// If not 0, an output that has a `buffer` comes with the type, rank and
  /// shape that it must get in its `tensor`. Any other is an
  /// `OC_INVALID_ARGUMENT`.
  int checks_buffers;
  /// If set, is called as `poll` is, but once: when all that is left of a call
  /// is to advance the state.
  int (*last_poll)(void *user);
} OcOptions;

typedef struct OcModel OcModel;

/// The working memory and threads for calls of one model. Only these fields
/// are public.
typedef struct OcContext {
  const OcModel *model;
  /// The one of `OcModel.cpus` whose code it runs.
  const char *cpu;
} OcContext;

typedef struct OcMetadata {
  const char *key, *value;
} OcMetadata;

/// Use these through the functions of the same names below.
typedef struct OcFunctions {
  OcStatus (*create)(const OcModel *, const OcOptions *, size_t, OcContext **);
  void (*destroy)(OcContext *);
  OcStatus (*run)(OcContext *, const OcTensor *, size_t, OcOutput *, size_t);
  const char *(*message)(const OcContext *);
  OcPool *(*create_pool)(uint32_t);
  /// From version 2 on.
  OcStatus (*run_cancellable)(OcContext *, const OcTensor *, size_t, OcOutput *,
                              size_t, const OcCancellation *);
  int64_t (*state_length)(const OcContext *);
  void (*reset_state)(OcContext *);
  OcStatus (*rewind_state)(OcContext *, int64_t);
  OcStatus (*reorder_state)(OcContext *, const int64_t *, size_t);
  OcStatus (*get_state)(OcContext *, size_t, OcTensor *);
  OcStatus (*set_state)(OcContext *, size_t, const OcTensor *);
} OcFunctions;

/// A compiled model. It is constant, and lives as long as its library is
/// loaded.
struct OcModel {
  uint64_t abi_version;
  size_t input_count;
  const OcValueInfo *inputs;
  size_t output_count;
  const OcValueInfo *outputs;
  const OcFunctions *functions;
  /// Private to the library.
  const void *program;
  /// The values of `--cpu` that it has code for, with the most demanding last.
  size_t cpu_count;
  const char *const *cpus;
  /// Those of "producer_name", "domain", "description", "version", "graph_name"
  /// and "graph_description" that the ONNX file has, and its `metadata_props`
  /// with "custom:" before each key.
  size_t metadata_count;
  const OcMetadata *metadata;
  /// The nodes whose operators the program supplies. From version 2 on.
  size_t supplied_node_count;
  const OcNode *supplied_nodes;
  /// The tensors that a context keeps from call to call, as `--state` chose
  /// them. Each is described as the input that it was. From version 2 on.
  size_t state_count;
  const OcValueInfo *states;
};

/// Makes a context, which the caller frees with `oc_destroy`. `options` may be
/// null. Contexts share the model's weights and can run at the same time.
static inline OcStatus oc_create(const OcModel *model, const OcOptions *options,
                                 OcContext **context) {
  if (!model)
    return OC_INVALID_ARGUMENT;
  return model->functions->create(model, options, sizeof(OcOptions), context);
}

/// Stops the context's threads and frees its memory. Null is ignored.
static inline void oc_destroy(OcContext *context) {
  if (context)
    context->model->functions->destroy(context);
}

/// Makes a pool for the contexts of any models, or returns null. With 0
/// `threads` it has the default number. Its code is in `model`'s library, which
/// must stay loaded. While it serves one context, others run on their callers'
/// threads.
static inline OcPool *oc_create_pool(const OcModel *model, uint32_t threads) {
  return model ? model->functions->create_pool(threads) : NULL;
}

/// Stops the pool's threads. Null is ignored.
static inline void oc_destroy_pool(OcPool *pool) {
  if (pool)
    pool->destroy(pool);
}

/// Runs the model once. Use a context from one thread at a time.
///
/// Both arrays are in the model's order. `inputs` is borrowed for the call, and
/// may be this context's last outputs. After a failure the
/// outputs' contents are unspecified, the state is as it was, `oc_message` has
/// the reason, and the context can still be used.
static inline OcStatus oc_run(OcContext *context, const OcTensor *inputs,
                              size_t input_count, OcOutput *outputs,
                              size_t output_count) {
  if (!context)
    return OC_INVALID_ARGUMENT;
  return context->model->functions->run(context, inputs, input_count, outputs,
                                        output_count);
}

// Microsoft's compiler lacks these builtins. On x86-64 a volatile word will do.
#ifdef _WIN32
#define ONNX_COMPILE_STORE(word, value) (*(volatile uint32_t *)(word) = (value))
#define ONNX_COMPILE_LOAD(word) (*(const volatile uint32_t *)(word))
#else
#define ONNX_COMPILE_STORE(word, value)                                        \
  __atomic_store_n(word, value, __ATOMIC_RELEASE)
#define ONNX_COMPILE_LOAD(word) __atomic_load_n(word, __ATOMIC_ACQUIRE)
#endif

/// Ends the calls that have `cancellation`, and those that get it before it is
/// reset. It does not wait for them. Any thread or signal handler may call
/// this.
static inline void oc_cancel(OcCancellation *cancellation) {
  ONNX_COMPILE_STORE(&cancellation->is_requested, 1);
}

/// Withdraws the request. A call that has not noticed it yet goes on.
static inline void oc_reset_cancellation(OcCancellation *cancellation) {
  ONNX_COMPILE_STORE(&cancellation->is_requested, 0);
}

/// Gives 0 for null.
static inline int oc_is_cancelled(const OcCancellation *cancellation) {
  return cancellation && ONNX_COMPILE_LOAD(&cancellation->is_requested);
}

#undef ONNX_COMPILE_STORE
#undef ONNX_COMPILE_LOAD

/// As `oc_run`, but fails with `OC_CANCELLED` soon after `cancellation` is
/// requested, unless it is done by then. `cancellation` may be null, and is
/// borrowed for the call. A library of version 1 can be stopped only before it
/// starts, and then has no message.
static inline OcStatus oc_run_cancellable(OcContext *context,
                                          const OcTensor *inputs,
                                          size_t input_count, OcOutput *outputs,
                                          size_t output_count,
                                          const OcCancellation *cancellation) {
  if (context && context->model->abi_version >= 2)
    return context->model->functions->run_cancellable(
        context, inputs, input_count, outputs, output_count, cancellation);
  return oc_is_cancelled(cancellation)
             ? OC_CANCELLED
             : oc_run(context, inputs, input_count, outputs, output_count);
}

/// True if the context has the functions for a state. Those below that return a
/// status fail without them. After a failure the state is as it was.
static inline int oc_can_keep_state(const OcContext *context) {
  return context && context->model->abi_version >= 2;
}

/// The size of the state's longest axis that grows, or -1 if none does.
static inline int64_t oc_state_length(const OcContext *context) {
  return oc_can_keep_state(context)
             ? context->model->functions->state_length(context)
             : -1;
}

/// Makes the state what a new context has: zeros, with nothing on the axes that
/// grow, and with other dynamic sizes that the next call's inputs decide.
static inline void oc_reset_state(OcContext *context) {
  if (oc_can_keep_state(context))
    context->model->functions->reset_state(context);
}

/// Forgets all but the first `length` rows, and copies nothing. It fails unless
/// the model only appends to each of its states, and those are equally long.
static inline OcStatus oc_rewind_state(OcContext *context, int64_t length) {
  return oc_can_keep_state(context)
             ? context->model->functions->rewind_state(context, length)
             : OC_INVALID_ARGUMENT;
}

/// Makes the state a batch of `count` samples, of which number `i` is what was
/// number `order[i]`. It fails if the model does not show which axis the batch
/// is.
static inline OcStatus oc_reorder_state(OcContext *context,
                                        const int64_t *order, size_t count) {
  return oc_can_keep_state(context)
             ? context->model->functions->reorder_state(context, order, count)
             : OC_INVALID_ARGUMENT;
}

/// Gives a view of one of `OcModel.states`, with strides. It is valid until the
/// context runs or its state changes. A size that no call has decided is 0.
static inline OcStatus oc_get_state(OcContext *context, size_t number,
                                    OcTensor *view) {
  return oc_can_keep_state(context)
             ? context->model->functions->get_state(context, number, view)
             : OC_INVALID_ARGUMENT;
}

/// Copies `value` into one of `OcModel.states`. It may be a view of any state.
static inline OcStatus oc_set_state(OcContext *context, size_t number,
                                    const OcTensor *value) {
  return oc_can_keep_state(context)
             ? context->model->functions->set_state(context, number, value)
             : OC_INVALID_ARGUMENT;
}

/// Why the last call failed, or "". It is valid until the context's next call.
static inline const char *oc_message(const OcContext *context) {
  return context ? context->model->functions->message(context)
                 : "the context is null";
}

/// What a status means, for when there is no context to ask.
static inline const char *oc_status_text(OcStatus status) {
  static const char *const texts[] = {
      "no error",
      "an argument is not valid",
      "the model cannot be computed for these inputs",
      "an output does not fit its buffer",
      "out of memory",
      "this CPU lacks instructions that the model was compiled for",
      "the library misuses its memory",
      "the call was cancelled",
      "the model needs an operator that the program has not supplied",
      "a supplied operator has failed",
      "the state would pass its capacity"};
  return (size_t)status < sizeof texts / sizeof *texts ? texts[status]
                                                       : "unknown error";
}

/// The first of the operators in `options` that has this name and a function,
/// or null.
static inline const OcOperator *oc_find_operator(const OcOptions *options,
                                                 const char *name) {
  size_t count = options && options->operators ? options->operator_count : 0;
  for (size_t i = 0; i < count; ++i) {
    const OcOperator *given = &options->operators[i];
    if (given->name && given->run && strcmp(given->name, name) == 0)
      return given;
  }
  return NULL;
}

/// The name of an operator that `model` needs and `options` lacks, or null. It
/// explains `OC_MISSING_OPERATOR`.
static inline const char *oc_missing_operator(const OcModel *model,
                                              const OcOptions *options) {
  size_t count = model->abi_version >= 2 ? model->supplied_node_count : 0;
  for (size_t i = 0; i < count; ++i)
    if (!oc_find_operator(options, model->supplied_nodes[i].operator_name))
      return model->supplied_nodes[i].operator_name;
  return NULL;
}

/// The node's attribute of this name, or null.
static inline const OcAttribute *oc_attribute(const OcNode *node,
                                              const char *name) {
  for (size_t i = 0; i < node->attribute_count; ++i)
    if (strcmp(node->attributes[i].name, name) == 0)
      return &node->attributes[i];
  return NULL;
}

/// Gives an output of the node its shape, and returns the context's memory for
/// its elements, in row-major order. It returns null and fails the call if the
/// shape is not the declared one, or if there is no memory.
static inline void *oc_allocate_result(OcNodeCall *call, size_t output,
                                       uint32_t rank, const int64_t *shape) {
  return call->allocate_result(call, output, rank, shape);
}

/// Makes the call end with `OC_OPERATOR_FAILED` once the operator's function
/// returns. `oc_message` then has a copy of `message`. The first failure
/// counts.
static inline void oc_fail(OcNodeCall *call, const char *message) {
  call->fail(call, message);
}

typedef struct OcTypeInfo {
  /// As in numpy or `ml_dtypes`, such as "float32".
  const char *name;
  /// The bytes of one element. It is 0 for a type that is not known.
  size_t size;
} OcTypeInfo;

static inline OcTypeInfo oc_type_info(OcType type) {
  static const OcTypeInfo types[] = {{"unknown", 0},
                                     {"float32", 4},
                                     {"uint8", 1},
                                     {"int8", 1},
                                     {"uint16", 2},
                                     {"int16", 2},
                                     {"int32", 4},
                                     {"int64", 8},
                                     {"string", sizeof(OcString)},
                                     {"bool", 1},
                                     {"float16", 2},
                                     {"float64", 8},
                                     {"uint32", 4},
                                     {"uint64", 8},
                                     {"unknown", 0},
                                     {"unknown", 0},
                                     {"bfloat16", 2},
                                     {"float8_e4m3fn", 1},
                                     {"float8_e4m3fnuz", 1},
                                     {"float8_e5m2", 1},
                                     {"float8_e5m2fnuz", 1},
                                     {"uint4", 1},
                                     {"int4", 1},
                                     {"float4_e2m1fn", 1},
                                     {"float8_e8m0fnu", 1},
                                     {"uint2", 1},
                                     {"int2", 1},
                                     {"float6_e2m3fn", 1},
                                     {"float6_e3m2fn", 1}};
  return types[(size_t)type < sizeof types / sizeof *types ? (size_t)type : 0];
}

// NOLINTEND(modernize-*,performance-enum-size)

#ifdef __cplusplus
}
#endif

#endif
