// Replaces the model's function by the entry function.
//
// Requires: memory is planned, and the kernels are emitted.
// Ensures:  no `nn` op is left; the checks that depend only on the inputs'
//           shapes come before any work; no size overflows unnoticed.

#include "dialects/nn/MemoryPlan.h"
#include "passes/Passes.h"
#include "passes/codegen/entry/EntryEmitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace oc {

#define GEN_PASS_DEF_EMITENTRY
#include "passes/Passes.h.inc"

using namespace nn;
using namespace codegen;

static void recordSignature(ModuleOp module, func::FuncOp model,
                            ArrayRef<State> states) {
  Builder builder(module);
  auto describe = [&](DictionaryAttr attributes, const Twine &fallback,
                      Type type) {
    auto form = attributes
                    ? attributes.getAs<IntegerAttr>(NNDialect::formAttrName)
                    : nullptr;
    return builder.getArrayAttr(
        {nameIn(attributes, fallback, module.getContext()), TypeAttr::get(type),
         form ? form : builder.getI64IntegerAttr(0)});
  };
  SmallVector<Attribute> inputs, outputs;
  for (auto [number, type] : llvm::enumerate(model.getArgumentTypes()))
    inputs.push_back(
        describe(model.getArgAttrDict(number), "input" + Twine(number), type));
  for (auto [number, type] : llvm::enumerate(model.getResultTypes()))
    outputs.push_back(describe(model.getResultAttrDict(number),
                               "output" + Twine(number), type));
  module->setAttr(rt::RTDialect::inputsAttrName, builder.getArrayAttr(inputs));
  module->setAttr(rt::RTDialect::outputsAttrName,
                  builder.getArrayAttr(outputs));
  if (!states.empty())
    module->setAttr(rt::RTDialect::statesAttrName,
                    builder.getArrayAttr(
                        llvm::map_to_vector(states, [&](const State &state) {
                          return state.toAttribute(module.getContext());
                        })));
}

namespace {
struct EmitEntry : impl::EmitEntryBase<EmitEntry> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    func::FuncOp model = findModel(module);
    if (!model || failed(verifyMemoryPlan(model.front())))
      return signalPassFailure();
    FailureOr<SmallVector<State, 0>> states = readStates(model);
    if (failed(states))
      return signalPassFailure();
    OpBuilder builder(model);
    auto entry =
        func::FuncOp::create(builder, model.getLoc(), rt::RTDialect::entryName,
                             builder.getFunctionType({}, {}));
    entry.addEntryBlock();
    EntryEmitter emitter(model, *states, entry);
    if (failed(emitter.emit()))
      return signalPassFailure();
    recordSignature(module, model, *states);
    if (SmallVector<int64_t> ties = emitter.getTies();
        llvm::any_of(ties, [](int64_t input) { return input >= 0; }))
      module->setAttr(rt::RTDialect::tiesAttrName,
                      builder.getDenseI64ArrayAttr(ties));
    module->setAttr(rt::RTDialect::blocksAttrName,
                    builder.getI64IntegerAttr(
                        static_cast<int64_t>(emitter.getBlockCount())));
    model.erase();
    module->removeAttr(NNDialect::versionAttrName);
    module->removeAttr(NNDialect::stageAttrName);
    module->removeAttr(NNDialect::typicalAttrName);
    for (auto function : module.getOps<func::FuncOp>())
      function->setDiscardableAttrs(ArrayRef<NamedAttribute>());
  }
};
} // namespace

} // namespace oc
