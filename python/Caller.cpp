#include "python/Caller.h"

#include "python/Operators.h"

#include <algorithm>
#include <cstring>
#include <sys/syscall.h>

namespace oc::python {

/// Giving up the GIL can cost more than a call that is this short.
constexpr auto shortCall = std::chrono::microseconds(20);
/// Looking for signals needs the GIL, which a busy thread keeps for 5 ms.
constexpr auto signalInterval = std::chrono::milliseconds(100);
/// Bounds the record of a call that loops for long.
constexpr size_t maxKernelRuns = 1'000'000;
constexpr size_t outputAlignment = 64;
/// An output that grows from call to call, as a cache does, gets a quarter more
/// memory than it needs, and this much.
constexpr size_t leastHeadroom = 16 << 10;

Caller::Caller(const onnx_compile::Model &model, OcOptions options,
               PyObject *compute, bool observes)
    : blocks(model.outputs().size()), compute(compute), isObserving(observes),
      allowsOverlaps(model.get()->abi_version >= 2),
      tensors(model.inputs().size()), strides(tensors.size()),
      arrays(tensors.size()), results(blocks.size()), lastSizes(blocks.size()),
      session(connect(model, options)) {}

static Caller &callerOf(void *user) { return *static_cast<Caller *>(user); }

onnx_compile::Session Caller::connect(const onnx_compile::Model &model,
                                      OcOptions options) {
  options.user = this;
  options.checks_buffers = 1;
  options.allocate_output = [](void *user, size_t number, size_t bytes) {
    return callerOf(user).allocateOutput(number, bytes);
  };
  options.poll = [](void *user) -> int {
    return callerOf(user).isInterrupted();
  };
  // A signal that came during the call would otherwise lose only its outputs.
  options.last_poll = [](void *user) -> int {
    callerOf(user).gil.acquire();
    return PyErr_CheckSignals() < 0;
  };
  if (isObserving)
    options.observe = [](void *user, const OcKernelRun *run) {
      if (callerOf(user).kernels.size() < maxKernelRuns)
        callerOf(user).kernels.push_back(*run);
    };
  auto runOperator = [](void *user, OcNodeCall *call) {
    Caller &self = callerOf(user);
    self.gil.holding([&] { computeNode(self.compute, *call, self.nodeTexts); });
  };
  std::vector<OcOperator> operators;
  for (const OcNode &node : suppliedNodes(*model.get()))
    operators.push_back({node.operator_name, runOperator, this});
  options.operators = operators.data();
  options.operator_count = operators.size();
  return onnx_compile::Session(model, options);
}

void *Caller::allocateOutput(size_t number, size_t bytes) {
  if (!buffers.empty() && bytes > 0 && buffers[number].bytes.size() == bytes)
    return const_cast<char *>(buffers[number].bytes.data());
  size_t last = std::exchange(lastSizes[number], bytes),
         room = bytes + outputAlignment;
  Block &block = blocks[number];
  if (!block.memory || block.size < room ||
      block.size > 2 * room + leastHeadroom) {
    size_t headroom = last > 0 && last < bytes ? bytes / 4 + leastHeadroom : 0;
    block.memory.reset();
    block.memory.reset(std::malloc(block.size = room + headroom));
    // The faults for these pages are taken now, and not a few in every call.
    if (block.memory)
      std::memset(static_cast<char *>(block.memory.get()) + room, 0, headroom);
  }
  void *start = block.memory.get();
  return start ? std::align(outputAlignment, bytes, start, room) : nullptr;
}

/// Runs Python's signal handlers, and is true if one has raised an exception.
bool Caller::isInterrupted() {
  gil.release();
  if (Clock::now() - lastSignalCheck < signalInterval)
    return false;
  bool hasRaised = false, isMainThread = syscall(SYS_gettid) == getpid();
  if (isMainThread)
    gil.holding([&] { hasRaised = PyErr_CheckSignals() < 0; });
  lastSignalCheck = Clock::now();
  return hasRaised;
}

int64_t Caller::bindInput(size_t number, const Port &port, PyObject *value) {
  arrays[number] = port.asArray(value);
  tensors[number] = port.asTensor(arrays[number], strides[number]);
  return countElements(tensors[number]);
}

void Caller::offerBuffer(size_t number, const Port &port, PyObject *array,
                         bool isRequired) {
  std::optional<OcTensor> tensor = port.asBuffer(array);
  if (!tensor)
    return;
  std::span<const char> bytes = bytesOf(*tensor);
  auto overlaps = [&](std::span<const char> other) {
    std::less<const char *> isBefore;
    return isBefore(other.data(), bytes.data() + bytes.size()) &&
           isBefore(bytes.data(), other.data() + other.size());
  };
  // A library copies an input with strides before it writes anything.
  auto isRead = [&](const OcTensor &input) {
    return !input.strides && overlaps(bytesOf(input));
  };
  buffers.resize(blocks.size());
  if (std::ranges::any_of(buffers, overlaps, &Buffer::bytes))
    return;
  if (isRequired && allowsOverlaps)
    results[number] = {const_cast<char *>(bytes.data()), bytes.size(), *tensor,
                       0};
  else if (tensor->type != port.type() || std::ranges::any_of(tensors, isRead))
    return;
  buffers[number] = {Object::borrow(array), *tensor, bytes};
}

std::span<const OcOutput> Caller::run(bool keepsGil,
                                      const OcCancellation *cancellation) {
  if (!keepsGil)
    gil.release();
  Clock::time_point start = lastSignalCheck = Clock::now();
  std::exception_ptr failure;
  try {
    session.run(tensors, results, cancellation);
  } catch (...) {
    failure = std::current_exception();
  }
  isShort = Clock::now() - start < shortCall;
  gil.acquire();
  // That of a signal handler or an operator says more than the library's.
  if (PyErr_Occurred())
    throw Raised();
  if (failure)
    std::rethrow_exception(failure);
  return results;
}

Object Caller::findInBuffer(size_t number, const Port &port) const {
  const OcTensor &result = results[number].tensor;
  if (buffers.empty() || buffers[number].tensor.data != result.data)
    return {};
  const auto &[array, offered, bytes] = buffers[number];
  return std::ranges::equal(std::span(offered.shape, offered.rank),
                            std::span(result.shape, result.rank))
             ? Object::borrow(array.get())
             : port.view(result, Object::borrow(array.get()));
}

Object Caller::describeKernels() const {
  return Object::list(kernels, [](const OcKernelRun &run) {
    return Object(Py_BuildValue("OOllI", Object::text(run.kernel).get(),
                                Object::text(run.nodes).get(), run.start_ns,
                                run.end_ns, run.threads));
  });
}

void Caller::clear() {
  for (Object &array : arrays)
    array = {};
  if (!buffers.empty())
    std::ranges::fill(results, OcOutput());
  buffers.clear();
  kernels.clear();
  nodeTexts.clear();
}

} // namespace oc::python
