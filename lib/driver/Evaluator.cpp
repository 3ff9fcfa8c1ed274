#include "lib/driver/Evaluator.h"

#include "dialects/nn/Constants.h"
#include "dialects/nn/Queries.h"
#include "lib/Errors.h"
#include "lib/backend/Jit.h"
#include "lib/backend/Weights.h"
#include "lib/driver/Rearrangement.h"
#include "passes/Passes.h"
#include "passes/target/Tuning.h"

#include "mlir/IR/Threading.h"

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

/// The memory of the constants' function.
class Evaluation {
public:
  Evaluation(func::FuncOp function, ArrayRef<TypedAttr> arguments);

  /// Computes the results that only move elements, and takes them and what only
  /// they need out of the function.
  void rearrange();
  bool isDone() const { return wanted.empty(); }
  /// Computes the other results.
  void run(ModuleOp lowered);
  SmallVector<TypedAttr> takeResults();

private:
  char *placeOf(size_t result) const {
    return const_cast<char *>(results[result]->getBufferStart());
  }
  void dropSources();
  void keepWanted();

  func::FuncOp function;
  FunctionType signature;
  SmallVector<nn::Bytes> sources, results;
  /// The numbers of the arguments and results that the function still has.
  SmallVector<size_t> passed, wanted;
  /// What has been read and written since the sources were dropped.
  int64_t touchedBytes = 0, allowedBytes = 0;
};
} // namespace

/// The results share one block, so that small ones get huge pages too.
Evaluation::Evaluation(func::FuncOp function, ArrayRef<TypedAttr> arguments)
    : function(function), signature(function.getFunctionType()) {
  for (TypedAttr argument : arguments)
    sources.push_back(valueOrThrow(nn::readConstant(argument)));
  auto bytesOf = [](Type type) { return nn::byteSize(type).getOffset(); };
  auto roomFor = [&](Type type) {
    return llvm::alignTo(bytesOf(type), tuning::cacheLineBytes);
  };
  size_t total = 0;
  for (Type type : signature.getResults())
    total += roomFor(type);
  std::shared_ptr<llvm::MemoryBuffer> block = allocateWeights(total);
  const char *next = block->getBufferStart();
  for (Type type : signature.getResults()) {
    results.push_back(
        std::make_unique<SharedBytes>(block, StringRef(next, bytesOf(type))));
    next += roomFor(type);
  }
  allowedBytes = std::max<int64_t>(int64_t(total) / 8, 8 << 20);
}

/// Sources are mapped from files, and mostly read once. Their pages are given
/// back as the results grow, or the weights would be in memory twice.
void Evaluation::dropSources() {
  touchedBytes = 0;
  for (const nn::Bytes &source : sources)
    if (source->getBufferKind() == llvm::MemoryBuffer::MemoryBuffer_MMap)
      dropPages(source->getBuffer());
}

void Evaluation::keepWanted() {
  Block &body = function.front();
  Operation *end = body.getTerminator();
  end->setOperands(llvm::map_to_vector(
      wanted, [&](size_t number) { return end->getOperand(number); }));
  nn::eraseDeadOps(body);
  for (BlockArgument argument : body.getArguments())
    if (!argument.use_empty())
      passed.push_back(argument.getArgNumber());
  body.eraseArguments([](Value argument) { return argument.use_empty(); });
  function.setType(signature.clone(body.getArgumentTypes(),
                                   TypeRange(end->getOperandTypes())));
}

void Evaluation::rearrange() {
  constexpr int64_t bytesPerTask = 2 << 20;
  SmallVector<Rearrangement, 0> pending;
  SmallVector<StridedCopy, 0> tasks;
  auto flush = [&] {
    parallelForEach(function.getContext(), tasks,
                    std::mem_fn(&StridedCopy::run));
    tasks.clear();
    pending.clear();
    dropSources();
  };
  for (auto [number, value] :
       llvm::enumerate(function.front().getTerminator()->getOperands())) {
    std::optional<Rearrangement> moves = Rearrangement::match(value);
    if (!moves) {
      wanted.push_back(number);
      continue;
    }
    moves->prepare(sources, placeOf(number))
        .forEachPart(bytesPerTask,
                     [&](const StridedCopy &part) { tasks.push_back(part); });
    pending.push_back(std::move(*moves));
    touchedBytes += 2 * int64_t(results[number]->getBufferSize());
    if (touchedBytes >= allowedBytes)
      flush();
  }
  flush();
  keepWanted();
}

void Evaluation::run(ModuleOp lowered) {
  onnx_compile::Model model = jitCompile(lowered, Cpu::baseline());
  SmallVector<OcTensor> inputs;
  for (auto [number, info] : llvm::zip_equal(passed, model.inputs()))
    inputs.push_back(
        {info.type, info.rank,
         cast<ShapedType>(signature.getInput(number)).getShape().data(),
         nullptr, sources[number]->getBufferStart()});
  OcOptions options{.threads = 0, .user = this};
  options.allocate_output = [](void *user, size_t number, size_t) -> void * {
    auto &self = *static_cast<Evaluation *>(user);
    return self.placeOf(self.wanted[number]);
  };
  options.observe = [](void *user, const OcKernelRun *kernel) {
    auto &self = *static_cast<Evaluation *>(user);
    self.touchedBytes += kernel->data_bytes + kernel->weight_bytes;
    if (self.touchedBytes >= self.allowedBytes)
      self.dropSources();
  };
  onnx_compile::Session(model, options).run(inputs);
}

SmallVector<TypedAttr> Evaluation::takeResults() {
  SmallVector<TypedAttr> constants;
  for (auto [type, bytes] : llvm::zip_equal(signature.getResults(), results))
    constants.push_back(
        nn::makeConstant(cast<RankedTensorType>(type), std::move(bytes)));
  return constants;
}

FailureOr<SmallVector<TypedAttr>> evaluate(ModuleOp module,
                                           ArrayRef<TypedAttr> arguments) {
  try {
    Evaluation evaluation(*module.getOps<func::FuncOp>().begin(), arguments);
    evaluation.rearrange();
    if (!evaluation.isDone()) {
      PassManager pm(module.getContext());
      pm.enableVerifier(false);
      buildEvaluationPipeline(pm);
      if (failed(pm.run(module)))
        return failure();
      evaluation.run(module);
    }
    return evaluation.takeResults();
  } catch (const onnx_compile::Error &error) {
    return emitError(module.getLoc(), "cannot compute a constant: ")
           << error.what();
  }
}

} // namespace oc
