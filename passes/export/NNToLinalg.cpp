// Rewrites each function in the dialects linalg, tensor, arith, math, scf and
// cf, for a back end other than this one.
//
// Requires: ops are not yet grouped into kernels.
// Ensures:  nothing of the `nn` dialect is left; dynamic sizes stay dynamic; no
//           argument is a destination, so bufferization overwrites none.
// Refuses:  random draws, whose keys come from this project's runtime.

#include "passes/Passes.h"
#include "passes/export/Converters.h"
#include "passes/export/Passes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/Passes.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace oc {

#define GEN_PASS_DEF_NNTOLINALG
#include "passes/export/Passes.h.inc"

using namespace nn;

namespace exporting {

/// Asserts that the integers which `op` takes from data fit 64 bits. Sizes that
/// follow from the inputs' shapes alone are trusted to.
static void guardOverflow(LinalgBuilder &b, Operation *op) {
  b.space.watchOverflow = [&](Lanes fits) {
    require(b, fits, "its sizes are too large");
  };
  Shape integers;
  for (Type type : op->getResultTypes())
    integers.push_back(byteSize(type));
  if (auto check = dyn_cast<CheckOp>(op))
    llvm::append_range(integers, check.getConditions().getValues());
  if (auto dim = dyn_cast<DimOp>(op))
    llvm::append_range(integers, dim.getElements().getValues());
  for (const Dim &integer : integers)
    if (integer.dependsOnData() || isa<DimOp>(op))
      b.evaluate(integer);
  b.space.watchOverflow = nullptr;
}

/// Gives null for an op that has no upstream form.
static Value convertTensorOp(LinalgBuilder &b, Operation *op) {
  // Upstream's verifiers take some accesses to empty tensors for mistakes.
  if (Tensor result(op->getResult(0)); result.numElements() == 0)
    return b.emptyLike(result).value;
  if (op->hasTrait<Pointwise>() || isa<PReluOp>(op))
    return convertPointwise(b, op).value;
  return TypeSwitch<Operation *, Value>(op)
      .Case<BroadcastOp, ConcatOp, ConvOp, DimOp, FieldsOp, ForestOp, GatherOp,
            IotaOp, MatMulOp, NonZeroOp, PoolOp, ReduceOp, ReshapeOp, ScanOp,
            ScatterOp, SliceOp, SortOp, SuppressOp, TransposeOp, UnpackOp,
            WinogradOp>([&](auto known) { return convert(b, known).value; })
      .Default([](Operation *) { return Value(); });
}

static bool holdsStrings(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && isStringType(tensor.getElementType());
}

static LogicalResult convertOp(LinalgBuilder &b, Operation *op) {
  auto refuse = [&](StringRef reason) -> LogicalResult {
    return emitError(op->getLoc())
           << "'" << op->getName() << "' cannot be exported to linalg"
           << reason;
  };
  if (!isa_and_present<NNDialect>(op->getDialect()))
    return refuse(": it is not an op of the graph");
  if (llvm::any_of(op->getResultTypes(), holdsStrings))
    return refuse(": strings need onnx-compile's runtime");
  if (auto call = dyn_cast<CallOp>(op))
    return refuse(": the supplied operator " + call.getCallee().str() +
                  " needs onnx-compile's runtime");
  if (op->getNumRegions() == 0)
    guardOverflow(b, op);
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case<ConstantOp, IfOp, LoopOp>(
          [&](auto known) { return convert(b, known); })
      .Case<BindDimOp, CheckOp>([&](auto known) {
        convert(b, known);
        return success();
      })
      .Case([&](BindKeyOp) {
        return refuse(": random draws need onnx-compile's runtime");
      })
      .Case([&](KernelOp) { return refuse("; export the IR before fusion"); })
      .Default([&](Operation *) {
        Value result =
            op->getNumResults() == 1 ? convertTensorOp(b, op) : nullptr;
        if (!result)
          return refuse("");
        b.set(op->getResult(0), result);
        return success();
      });
}

LogicalResult convertBody(LinalgBuilder &b, Block &block) {
  for (Operation &op : block.without_terminator()) {
    b.code.setLoc(op.getLoc());
    if (failed(convertOp(b, &op)))
      return failure();
  }
  b.code.setLoc(block.getParentOp()->getLoc());
  return success();
}

/// Each symbol takes the size of the first axis that has it. The others must
/// agree.
static void bindArguments(LinalgBuilder &b, func::FuncOp model,
                          ValueRange arguments) {
  for (auto [number, argument] : llvm::enumerate(arguments)) {
    Tensor input = model.getArgument(number);
    b.set(input, argument);
    auto name =
        model.getArgAttrOfType<StringAttr>(number, NNDialect::nameAttrName);
    for (auto [axis, size] : llvm::enumerate(input.shape())) {
      if (size.isConstant())
        continue;
      Lanes given(b.code,
                  tensor::DimOp::create(b.code, argument, b.evaluate(axis)));
      if (size.asAtom() && size.asAtom()->isSymbol() &&
          !b.space.isDefined(size))
        b.space.define(size, given);
      else
        require(b, given == b.space.evaluate(size),
                llvm::formatv("axis {0} of input '{1}' must have the size {2}",
                              axis, name ? name.str() : std::to_string(number),
                              size.str()));
    }
  }
}

/// Keeps the model's names for its inputs and outputs, as upstream spells them.
static void copyNames(func::FuncOp model, func::FuncOp function) {
  constexpr StringLiteral identifier = "ml_program.identifier";
  for (unsigned i = 0; i < model.getNumArguments(); ++i)
    if (Attribute name = model.getArgAttr(i, NNDialect::nameAttrName))
      function.setArgAttr(i, identifier, name);
  for (unsigned i = 0; i < model.getNumResults(); ++i)
    if (Attribute name = model.getResultAttr(i, NNDialect::nameAttrName))
      function.setResultAttr(i, identifier, name);
}

/// Replaces `model` by its upstream form, or reports why it cannot.
static LogicalResult convertFunction(func::FuncOp model) {
  if (!model.getBody().hasOneBlock() ||
      !llvm::all_of(model.getArgumentTypes(), llvm::IsaPred<RankedTensorType>))
    return emitError(model.getLoc(), "only a graph on tensors can be exported "
                                     "to linalg; export the IR before fusion");
  if (llvm::any_of(model.getArgumentTypes(), holdsStrings))
    return emitError(model.getLoc(),
                     "an input of strings cannot be exported to "
                     "linalg: it needs onnx-compile's runtime");
  for (unsigned number : llvm::seq(model.getNumResults()))
    if (model.getResultAttr(number, NNDialect::rankAttrName))
      return emitError(model.getLoc(), "output ")
             << number << " cannot be exported to linalg: its rank varies";
  auto exportAll = [](TypeRange types) {
    return llvm::map_to_vector(types, [](Type type) -> Type {
      return isa<RankedTensorType>(type) ? exportedType(type) : type;
    });
  };
  OpBuilder builder(model);
  auto function = func::FuncOp::create(
      builder, model.getLoc(), model.getName(),
      builder.getFunctionType(exportAll(model.getArgumentTypes()),
                              exportAll(model.getResultTypes())));
  function.setVisibility(model.getVisibility());
  copyNames(model, function);
  Block *body = function.addEntryBlock();

  LinalgBuilder b(function);
  bool hasUnknownSymbol = false;
  b.space.defineUnknown = [&](const Dim &symbol) {
    emitError(b.code.getLoc(), "no input or earlier op defines the size ")
        << symbol.str();
    hasUnknownSymbol = true;
    b.space.define(symbol, b.space.evaluate(0));
  };
  bindArguments(b, model, body->getArguments());
  if (failed(convertBody(b, model.front())) || hasUnknownSymbol) {
    function.erase();
    return failure();
  }
  func::ReturnOp::create(
      b.code,
      llvm::map_to_vector(model.front().back().getOperands(),
                          [&](Value result) { return b.get(result).value; }));
  model.erase();
  IRRewriter rewriter(function.getContext());
  (void)runRegionDCE(rewriter, function.getBody());
  return success();
}

} // namespace exporting

namespace {
struct NNToLinalg : impl::NNToLinalgBase<NNToLinalg> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    for (Operation &op : *module.getBody())
      if (!isa<func::FuncOp>(op)) {
        emitError(op.getLoc()) << "'" << op.getName()
                               << "' cannot be exported to linalg; export the "
                                  "IR before fusion";
        return signalPassFailure();
      }
    OpPassManager expansion(func::FuncOp::getOperationName());
    expansion.addPass(createExpandComposites({.all = true}));
    for (auto model : llvm::to_vector(module.getOps<func::FuncOp>()))
      if ((model.getBody().hasOneBlock() &&
           failed(runPipeline(expansion, model))) ||
          failed(exporting::convertFunction(model)))
        return signalPassFailure();
    codegen::declareCallees(module);
    for (NamedAttribute attribute : llvm::to_vector(module->getAttrs()))
      if (isa_and_present<NNDialect>(attribute.getNameDialect()))
        module->removeAttr(attribute.getName());
  }
};
} // namespace

void buildExportPipeline(OpPassManager &pm, bool optimize) {
  if (optimize) {
    OpPassManager &graph = pm.nest<func::FuncOp>();
    graph.addPass(createCanonicalizerPass());
    graph.addPass(createCSEPass());
    graph.addPass(createPropagateLayout());
    graph.addPass(createCanonicalizerPass());
    graph.addPass(createEvaluateConstants());
  }
  pm.addPass(createNNToLinalg());
}

void registerExportDialects(DialectRegistry &registry) {
  registry.insert<linalg::LinalgDialect>();
}

} // namespace oc
