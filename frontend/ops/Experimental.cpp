// Operators that ONNX had only as experiments, and that ONNX Runtime still
// runs. Early converters from Core ML, Caffe and Keras wrote them.

#include "frontend/graph/Registry.h"
#include "frontend/ops/Activations.h"
#include "frontend/ops/Windows.h"

namespace oc::frontend {

static void convertScale(Node &node, GraphBuilder &b) {
  node.setOutput(b.mul(node.floatInput(0), node.real("scale", 1)));
}

static void convertImageScaler(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0, /*minRank=*/2),
         y = b.mul(x, node.real("scale", 1));
  auto values = llvm::to_vector_of<double>(node.reals("bias"));
  if (!values.empty()) {
    Tensor bias = b.requireLength(b.reals(values, Dim(std::ssize(values))),
                                  x.size(1), "the bias");
    y = b.add(y, b.alongAxis(b.cast(bias, x.elementType()), 1, x.rank()));
  }
  node.setOutput(y);
}

/// `border` is left, top, right and bottom. `scale` is the result's height and
/// width, which then replace the last two.
static void convertCrop(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  b.require(x.rank() == 4, "the input has shape {}, but needs four axes",
            {x.shape()});
  Axes border = perAxis(node, "border", 4, 0),
       sizes = perAxis(node, "scale", 2, 0);
  bool hasSizes = !node.integers("scale").empty();
  for (int64_t spatial : {0, 1}) {
    Dim size = x.size(2 + spatial), first = border[1 - spatial],
        count = hasSizes ? sizes[spatial] : size - first - border[3 - spatial];
    b.require(nn::isLess(-1, count) * nn::isLess(first + count, size + 1),
              "the crop does not fit input shape {}", {x.shape()});
    x = b.slice(x, 2 + spatial, first, nn::max(count, 0));
  }
  node.setOutput(x);
}

static void convertDynamicSlice(Node &node, GraphBuilder &) {
  node.convertAs(
      "Slice", 10,
      {node.input(0), node.input(1), node.input(2), node.optionalInput(3)});
}

void registerExperimental(Registry &registry) {
  auto add = [&](StringRef op, Converter converter) {
    registry.add(op, 1, converter);
    // From then on, a model's own function may have the name.
    registry.add(op, 10, nullptr, "Opset 10 removed it.");
  };
  add("Affine", convertActivation);
  add("Crop", convertCrop);
  add("DynamicSlice", convertDynamicSlice);
  add("ImageScaler", convertImageScaler);
  add("ParametricSoftplus", convertActivation);
  add("Scale", convertScale);
  add("ScaledTanh", convertActivation);
}

} // namespace oc::frontend
