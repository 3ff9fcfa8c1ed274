#include "frontend/ops/ml/TreeAttributes.h"

#include "dialects/nn/Forest.h"
#include "frontend/Limits.h"
#include "frontend/ops/ml/Features.h"

namespace oc::frontend {

using nn::Reduction;

Numbers readTensorAttribute(Node &node, const std::string &attribute) {
  Tensor tensor = node.tensor(attribute);
  auto constant = tensor.getDefiningOp<nn::ConstantOp>();
  Type element = tensor.elementType();
  if (!element.isF16() && !element.isF32() && !element.isF64() &&
      !element.isUnsignedInteger(8))
    refuse("attribute '{0}' has elements of type {1}", attribute, element);
  Numbers numbers{.areDoubles = element.isF64()};
  if (llvm::Error error =
          nn::readFloats(constant.getValue()).moveInto(numbers.values))
    refuse("{0}", llvm::toString(std::move(error)));
  return numbers;
}

Columns::Columns(Node &node, const std::string &first)
    : node(node), first(first), size(node.integers(first).size()) {
  if (size > 2 * maxTreeValues)
    refuse("attribute '{0}' has more than {1} elements", first,
           2 * maxTreeValues);
}

void Columns::requireSize(StringRef attribute, size_t given) const {
  if (given != size)
    refuse("attribute '{0}' has {1} elements, but '{2}' has {3}", attribute,
           given, first, size);
}

Axes Columns::integers(const std::string &attribute, bool isOptional) const {
  Axes values = node.integers(attribute);
  if (isOptional && values.empty())
    values.resize(size);
  requireSize(attribute, values.size());
  return values;
}

Tensor readFeatureRows(Node &node, GraphBuilder &b, bool hasDoubles) {
  Tensor x = asRows(b, numericInput(node));
  if (!x.isFloat())
    return b.cast(x, hasDoubles ? b.doubleType() : b.floatType());
  // A half float must be compared as it is rounded.
  return x.elementType().isF64() ? x : b.roundTo(x, x.elementType());
}

Tensor aggregateVotes(GraphBuilder &b, const Ensemble &ensemble, Tensor x,
                      Aggregate aggregate, Type element) {
  Tensor totals = combineVotes(b, ensemble, x,
                               aggregate == Aggregate::Min   ? Reduction::Min
                               : aggregate == Aggregate::Max ? Reduction::Max
                                                             : Reduction::Sum,
                               element);
  if (aggregate != Aggregate::Average || ensemble.roots.empty())
    return totals;
  return b.div(totals, double(ensemble.roots.size()));
}

} // namespace oc::frontend
