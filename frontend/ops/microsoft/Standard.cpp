// The operators of ONNX Runtime's own domain that are forms of standard ones.
// Exporters write most of them for opsets that lack the standard one.

#include "frontend/graph/Registry.h"
#include "frontend/ops/Convolutions.h"
#include "frontend/ops/Windows.h"

namespace oc::frontend {

static Tensors optionalInputs(Node &node, size_t count) {
  Tensors inputs;
  while (inputs.size() < count)
    inputs.push_back(node.optionalInput(inputs.size()));
  return inputs;
}

/// The standard operator of the same name, as it is in `Opset`.
template <int64_t Opset, size_t InputCount>
static void convertAsStandard(Node &node, GraphBuilder &) {
  node.convertAs(node.type(), Opset, optionalInputs(node, InputCount));
}

static void convertRangeWithDefault(Node &node, GraphBuilder &b) {
  Tensor start = node.input(0), delta = node.optionalInput(2);
  node.convertAs("Range", 11,
                 {start, node.input(1), delta ? delta : b.fullLike(start, 1)});
}

/// The pads may be a matrix of one row.
static void convertPadWithRow(Node &node, GraphBuilder &b) {
  node.convertAs(
      "Pad", 11,
      {node.input(0), b.flatten(node.input(1)), node.optionalInput(2)});
}

static void convertExpandDims(Node &node, GraphBuilder &b) {
  node.convertAs(
      "Unsqueeze", 13,
      {node.input(0), b.flatten(b.requireScalar(node.input(1), "the axis"))});
}

static void convertDynamicPads(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0), filter = node.input(1);
  Dim count = 2 * std::ssize(spatialShape(b, x));
  Shape pads = b.readShape(b.requireLength(node.input(2), count, "Pads"));
  node.setOutput(
      convolveTransposed(node, b, x, filter, node.optionalInput(3), pads));
}

/// A standard operator whose first input and output have their channels last.
static void convertChannelsLast(Node &node, GraphBuilder &b, StringRef type,
                                int64_t opset, size_t inputCount) {
  spatialShape(b, node.input(0));
  Tensors inputs = optionalInputs(node, inputCount);
  inputs[0] = channelsFirst(b, inputs[0]);
  node.setOutput(channelsLast(b, node.convertAs(type, opset, inputs)));
}

static void convertNhwcMaxPool(Node &node, GraphBuilder &b) {
  convertChannelsLast(node, b, "MaxPool", 12, 1);
}

static void convertQLinearConvInLayout(Node &node, GraphBuilder &b) {
  if (node.flag("channels_last"))
    convertChannelsLast(node, b, "QLinearConv", 10, 9);
  else
    convertAsStandard<10, 9>(node, b);
}

void registerMicrosoftStandard(Registry &registry) {
  registry.add("com.microsoft.ConvTransposeWithDynamicPads", 1,
               convertDynamicPads);
  registry.add("com.microsoft.DequantizeLinear", 1, convertAsStandard<21, 3>);
  registry.add("com.microsoft.ExpandDims", 1, convertExpandDims);
  registry.add("com.microsoft.GatherND", 1, convertAsStandard<11, 2>);
  registry.add("com.microsoft.Gelu", 1, convertAsStandard<20, 1>);
  registry.add("com.microsoft.GridSample", 1, convertAsStandard<16, 2>);
  registry.add("com.microsoft.NhwcMaxPool", 1, convertNhwcMaxPool);
  registry.add("com.microsoft.Pad", 1, convertPadWithRow);
  registry.add("com.microsoft.QLinearConv", 1, convertQLinearConvInLayout);
  registry.add("com.microsoft.QuantizeLinear", 1, convertAsStandard<21, 3>);
  registry.add("com.microsoft.Range", 1, convertRangeWithDefault);
  registry.add("com.microsoft.Trilu", 1, convertAsStandard<14, 2>);
}

} // namespace oc::frontend
