#include "provider/FusedKernel.h"

#include "provider/NamedSizes.h"

#include <algorithm>
#include <format>

namespace oc::provider {

namespace {
/// Lends the session's threads to a model. The host does not tell how many it
/// has, but a share that no thread starts on is taken by the others.
struct HostThreads : OcPool {
  explicit HostThreads(uint32_t shares) : OcPool{shares, runShares} {}

  static void runShares(OcPool *pool, OcWork *work, void *argument,
                        uint32_t count) noexcept {
    std::pair job(work, argument);
    auto runShare = [](void *given, size_t number) {
      auto [work, argument] = *static_cast<decltype(job) *>(given);
      work(argument, uint32_t(number));
    };
    Ort::Status status(Ort::GetApi().KernelContext_ParallelFor(
        static_cast<HostThreads *>(pool)->context, runShare, count,
        /*num_batch=*/0, &job));
    if (!status.IsOK())
      work(argument, 0);
  }

  /// That of the call in progress.
  const OrtKernelContext *context = nullptr;
};
} // namespace

/// The working memory of one call at a time.
class FusedKernel::Caller {
public:
  explicit Caller(const FusedKernel &kernel)
      : kernel(kernel), threads(kernel.threads),
        session(kernel.model, {.pool = &threads, .checks_buffers = 1}),
        inputs(kernel.inputNumbers.size()),
        outputs(kernel.outputNumbers.size()), inputShapes(inputs.size()),
        outputShapes(outputs.size()), isPlaced(outputs.size()) {}

  void run(Ort::KernelContext context) {
    threads.context = context.GetOrtKernelContext();
    readInputs(context);
    placeOutputs(context);
    session.run(inputs, outputs);
    copyOtherOutputs(context);
  }

private:
  void readInputs(Ort::KernelContext context);
  void placeOutputs(Ort::KernelContext context);
  void copyOtherOutputs(Ort::KernelContext context);

  const FusedKernel &kernel;
  HostThreads threads;
  onnx_compile::Session session;
  std::vector<OcTensor> inputs;
  std::vector<OcOutput> outputs;
  std::vector<std::vector<int64_t>> inputShapes, outputShapes;
  std::vector<bool> isPlaced;
  NamedSizes sizes;
};

void FusedKernel::Caller::readInputs(Ort::KernelContext context) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    Ort::ConstValue value = context.GetInput(kernel.inputNumbers[i]);
    if (!value)
      throw Error(
          std::format("input '{}' is missing", kernel.model.inputs()[i].name));
    Ort::TensorTypeAndShapeInfo type = value.GetTensorTypeAndShapeInfo();
    const std::vector<int64_t> &shape = inputShapes[i] = type.GetShape();
    inputs[i] = {OcType(type.GetElementType()), uint32_t(shape.size()),
                 shape.data(), /*strides=*/nullptr, value.GetTensorRawData()};
  }
}

/// The host gives an output's memory only for its shape. That memory may be an
/// input's too, which the model must know of before it starts.
void FusedKernel::Caller::placeOutputs(Ort::KernelContext context) {
  sizes.bind(kernel.model.inputs(), inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const OcValueInfo &declared = kernel.model.outputs()[i];
    std::vector<int64_t> &shape = outputShapes[i];
    outputs[i] = {};
    isPlaced[i] = sizes.predict(declared, shape);
    if (!isPlaced[i])
      continue;
    Ort::UnownedValue value = context.GetOutput(kernel.outputNumbers[i], shape);
    outputs[i] = {value.GetTensorMutableRawData(),
                  value.GetTensorSizeInBytes(),
                  {declared.type, declared.rank, shape.data()}};
  }
}

void FusedKernel::Caller::copyOtherOutputs(Ort::KernelContext context) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const OcTensor &result = outputs[i].tensor;
    if (isPlaced[i]) {
      // An empty tensor has no buffer, so the model has not checked its shape.
      if (!std::ranges::equal(outputShapes[i],
                              std::span(result.shape, result.rank)))
        throw Error(std::format("output '{}' lacks the shape that it declares",
                                kernel.model.outputs()[i].name));
      continue;
    }
    Ort::UnownedValue value =
        context.GetOutput(kernel.outputNumbers[i], result.shape, result.rank);
    std::copy_n(static_cast<const char *>(result.data),
                value.GetTensorSizeInBytes(),
                static_cast<char *>(value.GetTensorMutableRawData()));
  }
}

static std::vector<size_t>
findNumbers(std::span<const OcValueInfo> ports,
            const std::vector<Ort::ConstValueInfo> &values) {
  std::unordered_map<std::string, size_t> byName;
  for (size_t i = 0; i < values.size(); ++i)
    byName.emplace(values[i].GetName(), i);
  std::vector<size_t> numbers;
  for (const OcValueInfo &port : ports) {
    auto found = byName.find(port.name);
    if (found == byName.end())
      throw Error(std::format("the fused node lacks '{}'", port.name));
    numbers.push_back(found->second);
  }
  return numbers;
}

/// The CPUs that affinity and the cgroup's quota allow.
static uint32_t countCpus(const onnx_compile::Model &model) {
  OcPool *pool = oc_create_pool(model.get(), /*threads=*/0);
  uint32_t count = pool ? pool->threads : 1;
  oc_destroy_pool(pool);
  return count;
}

FusedKernel::FusedKernel(onnx_compile::Model compiled, Ort::ConstNode fused,
                         uint32_t threads)
    : OrtNodeComputeInfo{.ort_version_supported = pluginApiVersion},
      model(std::move(compiled)), threads(threads ? threads : countCpus(model)),
      inputNumbers(findNumbers(model.inputs(), fused.GetInputs())),
      outputNumbers(findNumbers(model.outputs(), fused.GetOutputs())) {
  CreateState = [](auto *, auto *, void **state) -> OrtStatus * {
    *state = nullptr;
    return nullptr;
  };
  ReleaseState = [](auto *, void *) {};
  Compute = [](OrtNodeComputeInfo *self, void *, OrtKernelContext *context) {
    return toStatus(
        [&] { static_cast<FusedKernel *>(self)->compute(context); });
  };
}

FusedKernel::~FusedKernel() = default;

/// A caller whose call fails is dropped, with the memory that it has grown to.
void FusedKernel::compute(OrtKernelContext *context) {
  std::unique_ptr<Caller> caller;
  if (std::lock_guard lock(mutex); !idle.empty()) {
    caller = std::move(idle.back());
    idle.pop_back();
  }
  if (!caller)
    caller = std::make_unique<Caller>(*this);
  caller->run(Ort::KernelContext(context));
  std::lock_guard lock(mutex);
  idle.push_back(std::move(caller));
}

} // namespace oc::provider
