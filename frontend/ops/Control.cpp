// If, Loop and Scan.

#include "frontend/builder/ControlFlow.h"
#include "frontend/builder/Crossing.h"
#include "frontend/graph/Registry.h"
#include "frontend/ops/Bounds.h"

#include "onnx/onnx_pb.h"

namespace oc::frontend {

static void convertIf(Node &node, GraphBuilder &b) {
  node.branch(b.readFlag(node.input(0), "the condition"), "then_branch",
              "else_branch");
}

/// Splits a body's outputs into `stateCount` values and tensors to collect.
/// `kinds` gets the latter as the body gives them.
static Iteration splitOutputs(GraphBuilder &b, ArrayRef<OnnxValue> outputs,
                              size_t stateCount, OnnxValues &kinds) {
  if (outputs.size() < stateCount)
    refuse("the body has too few outputs for the {0} values that it carries",
           stateCount);
  kinds = OnnxValues(outputs.drop_front(stateCount));
  for (const OnnxValue &output : kinds)
    if (!output || output.sequence || output.presence)
      refuse("only tensors can be collected from the body");
  return {1, OnnxValues(outputs.take_front(stateCount)), flattenAll(b, kinds)};
}

/// What has been collected of values of these kinds, along a first axis.
static OnnxValues stacked(GraphBuilder &b, ArrayRef<OnnxValue> kinds,
                          ArrayRef<Tensor> parts) {
  OnnxValues values;
  for (const OnnxValue &kind : kinds) {
    Tensor elements = parts.consume_front();
    if (!kind.varying) {
      values.push_back(elements);
      continue;
    }
    VaryingTensor all(elements, {});
    for (size_t count = kind.varying->cases.size(); count > 0; --count) {
      // The steps, and then what `Crossing` describes.
      Shape sizes = parts.consume_front().shape();
      all.cases.push_back({nn::isLess(0, sizes[2]),
                           nn::join(sizes[0], ArrayRef(sizes).drop_front(3))});
    }
    values.push_back(all);
  }
  return values;
}

/// A loop's counter or condition, as a vector if the body's input is declared
/// with an axis.
static Tensor asDeclared(GraphBuilder &b, Tensor scalar,
                         const onnx::GraphProto &body, int input) {
  bool isVector = input < body.input_size() &&
                  body.input(input).type().tensor_type().shape().dim_size() > 0;
  return isVector ? b.flatten(scalar) : scalar;
}

static void convertLoop(Node &node, GraphBuilder &b) {
  Tensor limit = node.optionalInput(0), condition = node.optionalInput(1);
  Iteration start{condition ? b.readFlag(condition, "the condition") : 1};
  for (size_t number = 2; number < node.inputCount(); ++number)
    start.state.push_back(node.requiredDatum(number));
  std::optional<Dim> count;
  if (limit)
    count = b.readInteger(limit, "the trip count");

  const onnx::GraphProto &body = node.graph("body");
  OnnxValues kinds;
  Iteration end =
      loop(b, count, start, [&](const Dim &step, const OnnxValues &state) {
        OnnxValues arguments{
            asDeclared(b, b.index(step), body, 0),
            asDeclared(b, b.full({}, b.boolType(), 1), body, 1)};
        arguments.append(state);
        OnnxValues outputs = node.call("body", arguments);
        if (outputs.empty() || !outputs.front() || outputs.front().sequence)
          refuse("the body's first output must be its condition");
        Iteration next = splitOutputs(b, ArrayRef(outputs).drop_front(),
                                      state.size(), kinds);
        // As in ONNX Runtime, it counts even if the loop was given no
        // condition.
        next.proceeds = b.readFlag(outputs.front().asVarying().elements,
                                   "the body's condition");
        return next;
      });
  end.state.append(stacked(b, kinds, end.collected));
  for (auto [number, value] : llvm::enumerate(end.state))
    node.setOutput(value, number);
}

/// An attribute with an entry, by default 0, for each of `count` tensors.
static Axes perTensor(Node &node, StringRef name, size_t count) {
  Axes values = node.has(name) ? node.integers(name) : Axes(count, 0);
  if (values.size() != count)
    refuse("{0} has {1} entries for {2} tensors", name, values.size(), count);
  return values;
}

static Axes scanDirections(Node &node, StringRef name, size_t count) {
  Axes directions = perTensor(node, name, count);
  for (int64_t direction : directions)
    if (direction != 0 && direction != 1)
      refuse("{0} has the value {1}, but must have 0 or 1", name, direction);
  return directions;
}

/// Scan's shapes never change. So its state keeps the rank of `first`, and what
/// it collects has the usual one.
static OnnxValue withOneRank(GraphBuilder &b, const OnnxValue &value,
                             Tensor first) {
  if (!value || value.sequence || value.presence)
    refuse("the body must give tensors");
  VaryingTensor all = value.asVarying();
  const VaryingTensor::Case *wanted =
      first ? all.find(first.rank()) : all.cases.begin();
  b.require(wanted ? wanted->holds : 0,
            "an output of the body changes its rank");
  return value.narrowed(b);
}

/// `inputs` are the state, then `scanCount` tensors to go along.
static Tensors scan(Node &node, GraphBuilder &b, ArrayRef<Tensor> inputs,
                    size_t scanCount) {
  Tensors scanned(inputs.take_back(scanCount));
  Axes directions = scanDirections(
      node, node.opset() < 9 ? "directions" : "scan_input_directions",
      scanCount);
  for (auto [x, axis, isReversed] :
       llvm::zip(scanned, perTensor(node, "scan_input_axes", scanCount),
                 directions)) {
    x = b.moveAxis(x, normalizeAxes(axis, x.rank()).front(), 0);
    x = b.requireSize(isReversed ? b.reverse(x, 0) : x, 0,
                      scanned.front().size(0), "a scanned input");
  }
  Iteration start{1, OnnxValues(inputs.begin(), inputs.end() - scanCount)};
  Iteration end =
      loop(b, scanned.front().size(0), start,
           [&](const Dim &step, OnnxValues arguments) {
             for (Tensor x : scanned)
               arguments.push_back(b.pick(x, 0, step));
             OnnxValues outputs = node.call("body", arguments), kinds;
             for (auto [number, output] : llvm::enumerate(outputs))
               output = withOneRank(b, output,
                                    number < start.state.size() ? inputs[number]
                                                                : Tensor());
             return splitOutputs(b, outputs, start.state.size(), kinds);
           });

  Tensors results = llvm::map_to_vector(
      end.state, [](const OnnxValue &x) { return x.tensor; });
  size_t count = end.collected.size();
  for (auto [y, axis, isReversed] :
       llvm::zip(end.collected, perTensor(node, "scan_output_axes", count),
                 scanDirections(node, "scan_output_directions", count)))
    results.push_back(b.moveAxis(isReversed ? b.reverse(y, 0) : y, 0,
                                 normalizeAxes(axis, y.rank()).front()));
  return results;
}

/// In opset 8 every input has a batch axis, and a sample may have a length of
/// its own. What it collects is then filled up with zeros.
static Tensors scanBatch(Node &node, GraphBuilder &b, ArrayRef<Tensor> inputs,
                         size_t scanCount) {
  size_t stateCount = inputs.size() - scanCount;
  for (auto [number, x] : llvm::enumerate(inputs))
    b.require(x.rank() > (number >= stateCount)
                  ? nn::isEqual(x.size(0), inputs.front().size(0))
                  : 0,
              "shape {} lacks the batch axis, or that of the steps",
              {x.shape()});
  Dim batch = inputs.front().size(0), steps = inputs.back().size(1);
  Tensor lengths = node.optionalInput(0);
  if (lengths)
    lengths = requireBelow(b, b.requireLength(lengths, batch, "sequence_lens"),
                           steps + 1, "sequence_lens");
  return repeat(b, batch, {}, [&](const Dim &sample, ArrayRef<Tensor>) {
    Dim length = lengths ? b.readShape(b.pick(lengths, 0, sample))[0] : steps;
    Tensors own = llvm::map_to_vector(
        inputs, [&](Tensor x) { return b.pick(x, 0, sample); });
    for (Tensor &x : llvm::drop_begin(own, stateCount))
      x = b.slice(b.requireSize(x, 0, steps, "a scanned input"), 0, 0, length);
    Tensors results = scan(node, b, own, scanCount);
    for (Tensor &y : llvm::drop_begin(results, stateCount))
      y = b.slice(b.pad(y, 0, 0, nn::max(steps - length, 0)), 0, 0, steps);
    return results;
  });
}

static void convertScan(Node &node, GraphBuilder &b) {
  bool isBatched = node.opset() < 9;
  Tensors inputs;
  for (size_t number = isBatched; number < node.inputCount(); ++number)
    inputs.push_back(node.input(number));
  auto scanCount = static_cast<size_t>(node.integer("num_scan_inputs"));
  if (scanCount < 1 || scanCount > inputs.size())
    refuse("num_scan_inputs is {0}, but there are {1} inputs",
           node.integer("num_scan_inputs"), inputs.size());

  for (auto [number, value] : llvm::enumerate(
           (isBatched ? scanBatch : scan)(node, b, inputs, scanCount)))
    node.setOutput(value, number);
}

void registerControl(Registry &registry) {
  registry.add("If", 1, convertIf);
  registry.add("Loop", 1, convertLoop);
  registry.add("Scan", 8, convertScan);
}

} // namespace oc::frontend
