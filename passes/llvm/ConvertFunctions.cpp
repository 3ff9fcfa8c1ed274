// Converts the functions to the LLVM dialect with upstream's patterns. They are
// converted side by side, which is safe since none refers to another's values.
//
// Requires: control flow is unstructured, and the `rt` ops are lowered.
// Ensures:  the module holds only the LLVM dialect.

#include "passes/Passes.h"
#include "passes/llvm/LowerAccesses.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/IR/Threading.h"

namespace oc {

#define GEN_PASS_DEF_CONVERTFUNCTIONS
#include "passes/Passes.h.inc"

static LogicalResult convertToLLVM(ModuleOp module) {
  lowerAccesses(module);
  MLIRContext *context = module.getContext();
  LLVMTypeConverter converter(context);
  RewritePatternSet patterns(context);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  populateFuncToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
  vector::populateVectorBroadcastLoweringPatterns(patterns);
  populateVectorToLLVMConversionPatterns(converter, patterns);
  // No pattern here fails halfway, and being ready to undo them is slow.
  ConversionConfig config;
  config.allowPatternRollback = false;
  if (failed(applyPartialConversion(module, LLVMConversionTarget(*context),
                                    std::move(patterns), config)))
    return failure();
  SmallVector<UnrealizedConversionCastOp> casts;
  module.walk([&](UnrealizedConversionCastOp cast) { casts.push_back(cast); });
  reconcileUnrealizedCasts(casts);
  return success();
}

namespace {
struct ConvertFunctions : impl::ConvertFunctionsBase<ConvertFunctions> {
  void runOnOperation() override {
    // A conversion replaces the function, so each gets a module to do that in.
    ModuleOp module = getOperation();
    SmallVector<OwningOpRef<ModuleOp>> parts;
    for (auto function : llvm::to_vector(module.getOps<func::FuncOp>())) {
      function->remove();
      parts.emplace_back(ModuleOp::create(module.getLoc()))
          ->push_back(function);
    }
    if (failed(failableParallelForEach(&getContext(), parts, [](auto &part) {
          return convertToLLVM(*part);
        })))
      signalPassFailure();
    Block &body = *module.getBody();
    for (OwningOpRef<ModuleOp> &part : parts)
      body.getOperations().splice(body.end(), part->getBody()->getOperations());
  }
};
} // namespace

} // namespace oc
