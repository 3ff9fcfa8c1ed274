#include "lib/driver/Evaluator.h"

#include "dialects/nn/Constants.h"
#include "lib/Errors.h"
#include "lib/backend/Jit.h"
#include "passes/Passes.h"

namespace oc {

static void *allocateResult(void *results, size_t number, size_t bytes) {
  auto buffer = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(bytes);
  void *memory = buffer ? buffer->getBufferStart() : nullptr;
  static_cast<nn::Bytes *>(results)[number] = std::move(buffer);
  return memory;
}

static SmallVector<TypedAttr>
run(ModuleOp lowered, ArrayRef<TypedAttr> arguments, TypeRange resultTypes) {
  onnx_compile::Model model = jitCompile(lowered, Cpu::baseline());
  SmallVector<nn::Bytes> sources, results(resultTypes.size());
  SmallVector<OcTensor> inputs;
  for (auto [argument, info] : llvm::zip_equal(arguments, model.inputs())) {
    sources.push_back(valueOrThrow(nn::readConstant(argument)));
    inputs.push_back({info.type, info.rank,
                      cast<ShapedType>(argument.getType()).getShape().data(),
                      nullptr, sources.back()->getBufferStart()});
  }
  onnx_compile::Session(
      model,
      {.threads = 0, .allocate_output = allocateResult, .user = results.data()})
      .run(inputs);

  SmallVector<TypedAttr> constants;
  for (auto [type, bytes] : llvm::zip_equal(resultTypes, results))
    constants.push_back(
        nn::makeConstant(cast<RankedTensorType>(type), std::move(bytes)));
  return constants;
}

FailureOr<SmallVector<TypedAttr>> evaluateByJit(ModuleOp module,
                                                ArrayRef<TypedAttr> arguments) {
  FunctionType signature =
      (*module.getOps<func::FuncOp>().begin()).getFunctionType();
  PassManager pm(module.getContext());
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
