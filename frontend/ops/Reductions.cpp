// Operators that combine all elements along some axes.

#include "frontend/Registry.h"

namespace oc::frontend {

using Reducer = function_ref<Tensor(Tensor, ArrayRef<int64_t>)>;

/// The axes became an input in opset `axesInputSince`.
static void convertReduction(Node &node, Builder &b, int64_t axesInputSince,
                             Reducer reducer) {
  Tensor x = node.input(0);
  Axes axes = node.axisList(1, axesInputSince, x.rank());
  if (!node.flag("noop_with_empty_axes") && axes.empty())
    axes = axisRange(0, x.rank());
  llvm::sort(axes);
  Tensor y = reducer(x, axes);
  Shape shape = y.shape();
  if (!node.flag("keepdims", true))
    for (int64_t axis : llvm::reverse(axes))
      shape.erase(shape.begin() + axis);
  node.setOutput(b.reshape(y, shape));
}

static void convertReduceSum(Node &node, Builder &b) {
  convertReduction(node, b, 13, [&](Tensor x, ArrayRef<int64_t> axes) {
    return b.reduce(nn::Reduction::Sum, x, axes);
  });
}

static void convertReduceMean(Node &node, Builder &b) {
  convertReduction(node, b, 18, [&](Tensor x, ArrayRef<int64_t> axes) {
    return b.mean(x, axes);
  });
}

template <nn::Reduction Kind>
static void convertReduceExtreme(Node &node, Builder &b) {
  convertReduction(node, b, 18, [&](Tensor x, ArrayRef<int64_t> axes) {
    Type type = x.elementType();
    if (type == b.boolType())
      x = b.cast(x, IntegerType::get(b.getContext(), 8, IntegerType::Unsigned));
    return b.cast(b.reduce(Kind, x, axes), type);
  });
}

static void convertGlobalAveragePool(Node &node, Builder &b) {
  Tensor x = node.floatInput(0, /*minRank=*/2);
  node.setOutput(b.mean(x, axisRange(2, x.rank())));
}

void registerReductions(Registry &registry) {
  registry.add("GlobalAveragePool", 1, convertGlobalAveragePool);
  registry.add("ReduceMax", 1, convertReduceExtreme<nn::Reduction::Max>);
  registry.add("ReduceMean", 1, convertReduceMean);
  registry.add("ReduceMin", 1, convertReduceExtreme<nn::Reduction::Min>);
  registry.add("ReduceSum", 1, convertReduceSum);
}

} // namespace oc::frontend
