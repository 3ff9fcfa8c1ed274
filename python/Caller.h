// What one call at a time needs: a context, and the arguments and results that
// pass between it and Python.

#pragma once

#include "onnx_compile/session.h"
#include "python/Array.h"
#include "python/Gil.h"

#include <chrono>

namespace oc::python {

/// The memory of one output.
struct Block {
  struct Free {
    void operator()(void *memory) const { std::free(memory); }
  };
  std::unique_ptr<void, Free> memory;
  size_t size = 0;
};

/// Its functions need the GIL.
class Caller {
public:
  /// It adds its own callbacks to `options`. `compute` must outlive it. With
  /// `observes` it records the kernels that run.
  Caller(const onnx_compile::Model &model, OcOptions options, PyObject *compute,
         bool observes);

  const char *cpu() const { return session.cpu(); }
  onnx_compile::Session &getSession() { return session; }
  bool observes() const { return isObserving; }

  /// Returns the number of its elements.
  int64_t bindInput(size_t number, const Port &port, PyObject *value);
  /// The output goes straight into `array` if it fills that exactly, and
  /// nothing else in the call lies there. An array that `isRequired` may hold
  /// inputs too, and the call fails unless the output has its type and shape.
  /// The inputs must be bound first.
  void offerBuffer(size_t number, const Port &port, PyObject *array,
                   bool isRequired);
  /// A call that keeps the GIL gives it up all the same once it proves long.
  std::span<const OcOutput> run(bool keepsGil,
                                const OcCancellation *cancellation);
  /// Whether the last call cost less than giving up the GIL can.
  bool wasShort() const { return isShort; }
  /// The offered array that holds this result, or a view of it if that has
  /// another shape. Otherwise null.
  Object findInBuffer(size_t number, const Port &port) const;
  /// The last call's kernels, as `_native.pyi` describes them.
  Object describeKernels() const;
  /// Lets go of the last call's arguments.
  void clear();

  /// The outputs' memory, until an array takes it over.
  std::vector<Block> blocks;

private:
  using Clock = std::chrono::steady_clock;
  struct Buffer {
    Object array;
    OcTensor tensor;
    std::span<const char> bytes;
  };

  onnx_compile::Session connect(const onnx_compile::Model &model,
                                OcOptions options);
  void *allocateOutput(size_t number, size_t bytes);
  bool isInterrupted();

  PyObject *compute;
  bool isObserving, allowsOverlaps, isShort = false;
  Gil gil;
  Clock::time_point lastSignalCheck;
  std::vector<OcTensor> tensors;
  std::vector<std::vector<int64_t>> strides;
  /// Keeps the inputs alive while the GIL is released.
  std::vector<Object> arrays;
  /// The same for the strings that the last supplied operator gave.
  std::vector<Object> nodeTexts;
  std::vector<OcOutput> results;
  /// The bytes that each output had in the last call.
  std::vector<size_t> lastSizes;
  /// Empty, or one for each output.
  std::vector<Buffer> buffers;
  std::vector<OcKernelRun> kernels;
  onnx_compile::Session session;
};

} // namespace oc::python
