#include "lib/driver/Evaluator.h"

#include "dialects/nn/Constants.h"
#include "lib/Errors.h"
#include "lib/backend/Jit.h"
#include "lib/backend/Weights.h"
#include "passes/Passes.h"
#include "passes/target/Tuning.h"

namespace oc {

namespace {
/// A part of a larger buffer, which lives as long as any of its parts.
class SharedBytes : public llvm::MemoryBuffer {
public:
  SharedBytes(std::shared_ptr<llvm::MemoryBuffer> whole, StringRef part)
      : whole(std::move(whole)) {
    init(part.begin(), part.end(), /*RequiresNullTerminator=*/false);
  }
  BufferKind getBufferKind() const override { return MemoryBuffer_Malloc; }

private:
  std::shared_ptr<llvm::MemoryBuffer> whole;
};

/// The memory of one run of the constants' function.
struct Evaluation {
  SmallVector<nn::Bytes> sources, results;
  /// What the kernels have read and written since the sources were dropped.
  int64_t touchedBytes = 0, allowedBytes = 0;
};
} // namespace

/// They share one block, so that small ones get huge pages too.
static void allocateResults(Evaluation &evaluation, TypeRange types) {
  auto bytesOf = [](Type type) { return nn::byteSize(type).getOffset(); };
  auto roomFor = [&](Type type) {
    return llvm::alignTo(bytesOf(type), tuning::cacheLineBytes);
  };
  size_t total = 0;
  for (Type type : types)
    total += roomFor(type);
  std::shared_ptr<llvm::MemoryBuffer> block = allocateWeights(total);
  const char *next = block->getBufferStart();
  for (Type type : types) {
    evaluation.results.push_back(
        std::make_unique<SharedBytes>(block, StringRef(next, bytesOf(type))));
    next += roomFor(type);
  }
  evaluation.allowedBytes = std::max<int64_t>(int64_t(total) / 8, 8 << 20);
}

static void *findResult(void *user, size_t number, size_t) {
  return const_cast<char *>(
      static_cast<Evaluation *>(user)->results[number]->getBufferStart());
}

/// Sources are mapped from files, and mostly read once. Their pages are given
/// back as the results grow, or the weights would be in memory twice.
static void dropSources(void *user, const OcKernelRun *run) {
  Evaluation &evaluation = *static_cast<Evaluation *>(user);
  evaluation.touchedBytes += run->data_bytes + run->weight_bytes;
  if (evaluation.touchedBytes < evaluation.allowedBytes)
    return;
  evaluation.touchedBytes = 0;
  for (const nn::Bytes &source : evaluation.sources)
    if (source->getBufferKind() == llvm::MemoryBuffer::MemoryBuffer_MMap)
      dropPages(source->getBuffer());
}

static SmallVector<TypedAttr>
run(ModuleOp lowered, ArrayRef<TypedAttr> arguments, TypeRange resultTypes) {
  onnx_compile::Model model = jitCompile(lowered, Cpu::baseline());
  Evaluation evaluation;
  SmallVector<OcTensor> inputs;
  for (auto [argument, info] : llvm::zip_equal(arguments, model.inputs())) {
    evaluation.sources.push_back(valueOrThrow(nn::readConstant(argument)));
    inputs.push_back({info.type, info.rank,
                      cast<ShapedType>(argument.getType()).getShape().data(),
                      nullptr, evaluation.sources.back()->getBufferStart()});
  }
  allocateResults(evaluation, resultTypes);
  OcOptions options{
      .threads = 0, .allocate_output = findResult, .user = &evaluation};
  options.observe = dropSources;
  onnx_compile::Session(model, options).run(inputs);

  SmallVector<TypedAttr> constants;
  for (auto [type, bytes] : llvm::zip_equal(resultTypes, evaluation.results))
    constants.push_back(
        nn::makeConstant(cast<RankedTensorType>(type), std::move(bytes)));
  return constants;
}

FailureOr<SmallVector<TypedAttr>> evaluateByJit(ModuleOp module,
                                                ArrayRef<TypedAttr> arguments) {
  FunctionType signature =
      (*module.getOps<func::FuncOp>().begin()).getFunctionType();
  PassManager pm(module.getContext());
  pm.enableVerifier(false);
  buildEvaluationPipeline(pm);
  if (failed(pm.run(module)))
    return failure();
  try {
    return run(module, arguments, signature.getResults());
  } catch (const onnx_compile::Error &error) {
    return emitError(module.getLoc(), "cannot compute a constant: ")
           << error.what();
  }
}

} // namespace oc
