// Moves each distinct kernel into a function of its own, so that twelve equal
// layers compile as one.
//
// Requires: kernels have their schedules, since equal ones must agree in those.
// Ensures:  the model's kernels have no bodies; a private function holds one
//           kernel, on the function's arguments.

#include "dialects/nn/Queries.h"
#include "passes/Passes.h"
#include "passes/Remarks.h"
#include "passes/schedule/Traffic.h"

#include <map>

#define DEBUG_TYPE "nn-outline-kernels"
ALWAYS_ENABLED_STATISTIC(distinctKernels,
                         "Kernels with a function of their own");
ALWAYS_ENABLED_STATISTIC(sharedKernels, "Kernels that share an earlier one's");
#undef DEBUG_TYPE

namespace oc {

#define GEN_PASS_DEF_OUTLINEKERNELS
#include "passes/Passes.h.inc"

using namespace nn;

/// Equal for kernels that differ only in their operands, places and locations,
/// and in what their `symbols` are called.
static SmallVector<uintptr_t> structureOf(KernelOp kernel,
                                          ArrayRef<Dim> symbols) {
  SmallVector<uintptr_t> key{kernel.getNumOperands(),
                             kernel.getReused().value_or(UINTPTR_MAX)};
  auto add = [&](auto uniqued) {
    key.push_back(reinterpret_cast<uintptr_t>(uniqued.getAsOpaquePointer()));
  };
  auto numbered = [&](const AtomRef &symbol) {
    auto number = llvm::find(symbols, Dim(symbol)) - symbols.begin();
    return Dim(Atom::get(symbol->kind, std::to_string(number), {}));
  };
  auto addSizes = [&](ArrayRef<Dim> sizes) {
    add(DimsAttr::get(kernel.getContext(),
                      llvm::map_to_vector(sizes, [&](const Dim &size) {
                        return size.substitute(numbered);
                      })));
  };
  add(kernel.getScheduleAttr());
  DenseMap<Value, uintptr_t> numbers;
  auto define = [&](Tensor value) {
    numbers.try_emplace(value, numbers.size());
    add(value.elementType());
    addSizes(value.shape());
  };
  for (Value argument : kernel.getBody()->getArguments())
    define(argument);
  for (Operation &op : *kernel.getBody()) {
    add(op.getName());
    for (NamedAttribute attribute : op.getAttrDictionary()) {
      add(attribute.getName());
      if (auto sizes = dyn_cast<DimsAttr>(attribute.getValue()))
        addSizes(sizes.getValues());
      else
        add(attribute.getValue());
    }
    key.push_back(op.getNumOperands());
    for (Value operand : op.getOperands())
      key.push_back(numbers.at(operand));
    for (Value result : op.getResults())
      define(result);
  }
  return key;
}

/// Takes the kernel's body.
static func::FuncOp outline(KernelOp kernel, size_t number) {
  AnchorOpInterface anchor = kernel.getAnchor();
  std::string name = llvm::formatv(
      "{0}_{1}", anchor ? anchor->getName().stripDialect() : "elements",
      number);
  OpBuilder builder(kernel.getContext());
  auto function = func::FuncOp::create(
      builder, kernel.getLoc(), name,
      builder.getFunctionType(kernel.getInputs().getTypes(),
                              kernel.getResultTypes()));
  function.setPrivate();
  builder.setInsertionPointToEnd(function.addEntryBlock());
  auto inner =
      KernelOp::create(builder, kernel.getLoc(), kernel.getResultTypes(),
                       function.getArguments());
  if (kernel.getReused())
    inner.setPlacesAttr(kernel.getPlacesAttr());
  inner.setScheduleAttr(kernel.getScheduleAttr());
  inner.getRegion().takeBody(kernel.getRegion());
  func::ReturnOp::create(builder, kernel.getLoc(), inner.getResults());
  return function;
}

namespace {
struct OutlineKernels : impl::OutlineKernelsBase<OutlineKernels> {
  void runOnOperation() override {
    func::FuncOp model = findModel(getOperation());
    if (!model)
      return signalPassFailure();
    SymbolTable symbols(getOperation());
    struct Function {
      StringAttr name;
      SmallVector<Dim> sizes;
    };
    std::map<SmallVector<uintptr_t>, Function> functions;
    Builder builder(model);
    for (Operation *op : allOps(model.front())) {
      auto kernel = dyn_cast<KernelOp>(op);
      if (!kernel || kernel.getFunction())
        continue;
      SmallVector<Dim> sizes = usedSymbols(kernel);
      codegen::Traffic traffic = codegen::estimateTraffic(kernel);
      kernel.setTrafficAttr(
          DimsAttr::get(&getContext(), {traffic.data, traffic.weights}));
      kernel.setNodesAttr(builder.getStrArrayAttr(kernel.getNodeNames()));
      auto [known, isNew] = functions.try_emplace(structureOf(kernel, sizes));
      tally(isNew ? distinctKernels : sharedKernels, kernel);
      if (isNew)
        known->second = {symbols.insert(outline(kernel, functions.size() - 1)),
                         sizes};
      if (sizes != known->second.sizes)
        kernel.setSizesAttr(DimsAttr::get(&getContext(), sizes));
      kernel.getRegion().dropAllReferences();
      kernel.getRegion().getBlocks().clear();
      kernel.removeScheduleAttr();
      kernel.setFunction(known->second.name.getValue());
    }
  }
};
} // namespace

} // namespace oc
