#include "passes/target/TypicalSizes.h"

#include "dialects/nn/Dialect.h"
#include "passes/target/Tuning.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringExtras.h"

#include <set>

namespace oc {

using namespace nn;

/// Sizes of one name that may differ have symbols such as `batch#2`.
static StringRef givenName(const AtomRef &symbol) {
  auto [name, number] = StringRef(symbol->name).rsplit('#');
  return llvm::all_of(number, llvm::isDigit) ? name : StringRef(symbol->name);
}

LogicalResult setTypicalSizes(ModuleOp module,
                              const std::map<std::string, int64_t> &sizes) {
  if (sizes.empty())
    return success();
  std::set<std::string> known;
  for (auto function : module.getOps<func::FuncOp>())
    for (Type type : function.getArgumentTypes())
      for (const Dim &size :
           isa<RankedTensorType>(type) ? shapeOf(type) : Shape())
        size.forEachSymbol(
            [&](const AtomRef &symbol) { known.emplace(givenName(symbol)); });
  Builder builder(module);
  NamedAttrList entries;
  for (const auto &[name, size] : sizes) {
    if (!known.contains(name))
      return emitError(module.getLoc(), "--typical-dim names '")
             << name << "', but the inputs' dynamic sizes are ["
             << llvm::join(known, ", ") << "]";
    if (size < 1 || size > maxAxisSize)
      return emitError(module.getLoc(), "--typical-dim gives '")
             << name << "' the size " << size
             << ", which is not from 1 to 2^48";
    entries.set(name, builder.getI64IntegerAttr(size));
  }
  module->setAttr(NNDialect::typicalAttrName,
                  entries.getDictionary(module.getContext()));
  return success();
}

Dim withTypicalSizes(Value x, const Dim &size) {
  if (size.isConstant())
    return size;
  auto module = x.getParentRegion()->getParentOfType<ModuleOp>();
  auto sizes =
      module ? module->getAttrOfType<DictionaryAttr>(NNDialect::typicalAttrName)
             : nullptr;
  if (!sizes)
    return size;
  return size.substitute([&](const AtomRef &symbol) {
    auto given = sizes.getAs<IntegerAttr>(givenName(symbol));
    return given && symbol->kind == Atom::Size
               ? Dim(given.getValue().getSExtValue())
               : Dim(symbol);
  });
}

int64_t typicalElements(Tensor x) {
  return estimate(x, x.numElements(), tuning::typicalSize);
}

} // namespace oc
