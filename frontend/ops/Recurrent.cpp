// RNN, GRU and LSTM. The inputs of all steps are multiplied at once, and a loop
// for each direction does the rest.
//
// ONNX Runtime's quantized LSTM has weights of bytes, and quantizes the other
// factor of each product over its range in the whole batch.

#include "frontend/builder/ControlFlow.h"
#include "frontend/graph/Registry.h"
#include "frontend/ops/Activations.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/Quantization.h"
#include "frontend/ops/microsoft/Quantized.h"

namespace oc::frontend {
namespace {

/// One direction's parameters, and what a step does with them.
struct Cell {
  /// The `count` gates from `first` on, of a tensor with all on its last axis.
  Tensor gates(Tensor all, int64_t first, int64_t count = 1) const {
    return b.slice(all, all.rank() - 1, first * hidden, count * hidden);
  }
  Tensor times(Tensor x, Tensor matrix) const {
    if (isQuantized) {
      auto [bytes, scale, zero] = quantizeDynamically(b, x);
      x = dequantized(b, bytes, scale, zero);
    }
    return b.create<nn::MatMulOp>(x, matrix);
  }
  Tensor clipped(Tensor x) const {
    return clip ? b.min(b.max(x, -*clip), *clip) : x;
  }
  Tensor activate(size_t number, Tensor x) const {
    return activations[number](clipped(x));
  }

  GraphBuilder &b;
  int64_t direction;
  Dim hidden;
  /// `[hidden, gates * hidden]` and `[gates * hidden]`.
  Tensor recurrence, recurrenceBias;
  ArrayRef<std::function<Tensor(Tensor)>> activations;
  std::optional<double> clip;
  bool isQuantized;
};

/// Gives the next state from a step's weighted input. The output comes first.
using Step =
    function_ref<Tensors(const Cell &, Tensor input, ArrayRef<Tensor> state)>;

class Recurrence {
public:
  Recurrence(Node &node, GraphBuilder &b, int64_t gates,
             ArrayRef<StringRef> defaultActivations, bool isQuantized = false);
  /// An input of shape `[directions, rest...]`, or else zeros.
  Tensor parameter(size_t number, ArrayRef<Dim> rest, StringRef what);
  Tensor ofDirection(Tensor all, int64_t direction) {
    return b.pick(all, 0, direction);
  }
  void convert(size_t stateCount, Step step);

  Dim hidden;

private:
  void readActivations(ArrayRef<StringRef> defaults);
  Tensor matrix(size_t number, const Dim &depth, int64_t direction,
                StringRef what);
  Tensor initialState(size_t number);
  Tensors sweep(const Cell &cell, Tensor inputs, ArrayRef<Tensor> start,
                Step step);

  Node &node;
  GraphBuilder &b;
  int64_t gates, directions;
  bool isQuantized, isBatchFirst, isReversed;
  /// `[steps, batch, features]`, and each sample's steps or null.
  Tensor x, lengths;
  SmallVector<std::function<Tensor(Tensor)>> activations;
};

} // namespace

Recurrence::Recurrence(Node &node, GraphBuilder &b, int64_t gates,
                       ArrayRef<StringRef> defaultActivations, bool isQuantized)
    : node(node), b(b), gates(gates), isQuantized(isQuantized),
      isBatchFirst(node.strictFlag("layout")), x(b.widen(node.floatInput(0))),
      lengths(node.optionalInput(4)) {
  node.ignore("output_sequence"); // says only whether Y may be omitted
  StringRef direction =
      node.choice("direction", {"forward", "reverse", "bidirectional"});
  directions = direction == "bidirectional" ? 2 : 1;
  isReversed = direction == "reverse";
  b.require(x.rank() == 3, "X has shape {}, but needs three axes", {x.shape()});
  if (isBatchFirst)
    x = b.transpose(x, {1, 0, 2});
  auto depthOf = [&](size_t number) {
    Tensor weights = node.input(number);
    b.require(weights.rank() == 3, "weights of shape {} need three axes",
              {weights.shape()});
    return weights.size(isQuantized ? 1 : 2);
  };
  hidden = node.has("hidden_size") ? node.integer("hidden_size") : depthOf(2);
  x = b.requireSize(x, 2, depthOf(1), "X");
  if (lengths)
    lengths =
        requireBelow(b, b.requireLength(lengths, x.size(1), "sequence_lens"),
                     x.size(0) + 1, "sequence_lens");
  // The steps after the longest sample's do not count in the range.
  if (lengths && isQuantized)
    x = b.select(b.less(b.positions(x.shape(), 0),
                        b.reduce(nn::Reduction::Max, lengths, 0)),
                 x, 0.0);
  readActivations(defaultActivations);
}

/// Each function takes as many parameters as it needs from the two lists.
void Recurrence::readActivations(ArrayRef<StringRef> defaults) {
  SmallVector<StringRef> names = node.texts("activations");
  size_t needed = directions * defaults.size();
  if (names.empty())
    while (names.size() < needed)
      llvm::append_range(names, defaults);
  // RNN's own default has two entries for any direction.
  if (names.size() != needed && names.size() != 2 * defaults.size())
    refuse("there are {0} activations, but {1} are needed", names.size(),
           needed);
  SmallVector<float> lists[] = {node.reals("activation_alpha"),
                                node.reals("activation_beta")};
  for (StringRef name : ArrayRef(names).take_front(needed)) {
    Activation activation = Activation::named(name);
    for (int i = 0; i < activation.parameters; ++i) {
      if (lists[i].empty())
        continue;
      activation.defaults[i] = lists[i].front();
      lists[i].erase(lists[i].begin());
    }
    activations.emplace_back([this, activation](Tensor value) {
      return activation.apply(b, value, activation.defaults[0],
                              activation.defaults[1]);
    });
  }
}

Tensor Recurrence::parameter(size_t number, ArrayRef<Dim> rest,
                             StringRef what) {
  Shape shape = nn::join(Dim(directions), rest);
  Tensor given = node.optionalInput(number);
  if (!given)
    return b.full(shape, x.elementType(), 0);
  GraphBuilder::requireSameType(given, node.input(0));
  return b.widen(b.requireShape(given, shape, what));
}

/// One direction of W or R, as `[depth, gates * hidden]`.
Tensor Recurrence::matrix(size_t number, const Dim &depth, int64_t direction,
                          StringRef what) {
  Dim width = gates * hidden;
  if (!isQuantized)
    return b.transpose(
        ofDirection(parameter(number, {width, depth}, what), direction),
        {1, 0});
  auto perColumn = [&](Tensor all) {
    Shape shape = nn::join(Dim(directions), Shape(all.rank() > 1, width));
    return ofDirection(b.requireShape(all, shape, "a scale or zero point"),
                       direction);
  };
  Tensor bytes = ofDirection(b.requireShape(node.input(number),
                                            {directions, depth, width}, what),
                             direction),
         scale = perColumn(node.floatInput(6 + 2 * number));
  return dequantized(b, bytes, scale, perColumn(node.input(7 + 2 * number)));
}

Tensor Recurrence::initialState(size_t number) {
  Tensor given = node.optionalInput(number);
  if (!given || !isBatchFirst)
    return parameter(number, {x.size(1), hidden}, "an initial state");
  GraphBuilder::requireSameType(given, node.input(0));
  given = b.requireShape(given, {x.size(1), directions, hidden},
                         "an initial state");
  return b.widen(b.transpose(given, {1, 0, 2}));
}

/// Returns the last state, and then the outputs of all steps.
Tensors Recurrence::sweep(const Cell &cell, Tensor inputs,
                          ArrayRef<Tensor> start, Step step) {
  Dim steps = x.size(0);
  bool isBackward = isReversed || cell.direction == 1;
  // Samples that share a range must start together, so each is turned around.
  bool turnsSamples = isBackward && lengths && isQuantized;
  auto turned = [&](Tensor all) {
    return turnsSamples ? node.convertAs("ReverseSequence", 10, {all, lengths})
                        : all;
  };
  isBackward = isBackward && !turnsSamples;
  inputs = turned(inputs);
  Tensors results =
      repeat(b, steps, start, [&](const Dim &turn, ArrayRef<Tensor> state) {
        Dim time = isBackward ? steps - 1 - turn : turn;
        Tensor input = b.pick(inputs, 0, time);
        Tensors seen(state);
        // ONNX Runtime reads the state from Y, which is zero after the end.
        if (lengths && isQuantized && node.wantsOutput(0))
          seen[0] =
              b.select(b.alongAxis(b.lessEqual(b.index(time), lengths), 0, 2),
                       seen[0], 0.0);
        Tensors next = step(cell, input, seen);
        Tensor output = next.front();
        if (lengths) {
          Tensor isActive =
              b.alongAxis(b.less(b.scalar(time, b.int64Type()), lengths), 0, 2);
          output = b.select(isActive, output, 0.0);
          for (auto [value, old] : llvm::zip_equal(next, state))
            value = b.select(isActive, value, old);
        }
        next.push_back(output);
        return next;
      });
  results.back() =
      isBackward ? b.reverse(results.back(), 0) : turned(results.back());
  // As in ONNX Runtime, a sample without steps ends in a state of zeros.
  if (lengths)
    for (Tensor &state : MutableArrayRef(results).drop_back())
      state = b.select(b.alongAxis(b.less(0.0, lengths), 0, 2), state, 0.0);
  return results;
}

void Recurrence::convert(size_t stateCount, Step step) {
  Dim width = gates * hidden;
  Tensor biases = parameter(3, 2 * width, "B");
  std::optional<double> clip;
  if (node.has("clip"))
    clip = node.real("clip");
  if (clip && !(*clip > 0))
    refuse("clip is {0}, but must be positive", *clip);
  size_t functions = activations.size() / directions;

  SmallVector<Tensors> outputs(stateCount + 1);
  for (int64_t direction = 0; direction < directions; ++direction) {
    Tensor weights = matrix(1, x.size(2), direction, "W"),
           bias = ofDirection(biases, direction);
    Cell cell{b,
              direction,
              hidden,
              matrix(2, hidden, direction, "R"),
              b.slice(bias, 0, width, width),
              ArrayRef(activations).slice(direction * functions, functions),
              clip,
              isQuantized};
    Tensors start;
    for (size_t i = 0; i < stateCount; ++i)
      start.push_back(ofDirection(initialState(5 + i), direction));
    Tensor inputs = b.add(cell.times(x, weights), b.slice(bias, 0, 0, width));
    Tensors results = sweep(cell, inputs, start, step);
    outputs[0].push_back(
        b.reshape(results.pop_back_val(), {x.size(0), 1, x.size(1), hidden}));
    for (auto [last, parts] : llvm::zip(results, llvm::drop_begin(outputs)))
      parts.push_back(b.reshape(last, {1, x.size(1), hidden}));
  }
  for (auto [number, parts] : llvm::enumerate(outputs)) {
    Tensor y = b.concat(parts, number == 0 ? 1 : 0);
    if (isBatchFirst)
      y = b.transpose(y, number == 0 ? Axes{2, 0, 1, 3} : Axes{1, 0, 2});
    node.setOutput(b.cast(y, node.input(0).elementType()), number);
  }
}

/// The weighted input and state, for `count` gates from `first` on.
static Tensor gateSums(const Cell &cell, Tensor input, Tensor state,
                       int64_t first, int64_t count) {
  Tensor product = cell.times(state, cell.gates(cell.recurrence, first, count));
  return cell.b.add(
      cell.b.add(product, cell.gates(cell.recurrenceBias, first, count)),
      cell.gates(input, first, count));
}

static void convertRNN(Node &node, GraphBuilder &b) {
  Recurrence(node, b, 1, {"Tanh"})
      .convert(1, [](const Cell &cell, Tensor input, ArrayRef<Tensor> state) {
        return Tensors{cell.activate(0, gateSums(cell, input, state[0], 0, 1))};
      });
}

/// The gates are: update, reset, candidate.
static void convertGRU(Node &node, GraphBuilder &b) {
  bool resetsLate = node.flag("linear_before_reset");
  Recurrence(node, b, 3, {"Sigmoid", "Tanh"})
      .convert(1, [&](const Cell &cell, Tensor input, ArrayRef<Tensor> state) {
        Tensor h = state[0], both, candidate;
        if (resetsLate) {
          Tensor all =
              b.add(cell.times(h, cell.recurrence), cell.recurrenceBias);
          both = cell.activate(
              0, b.add(cell.gates(all, 0, 2), cell.gates(input, 0, 2)));
          candidate = b.add(b.mul(cell.gates(both, 1), cell.gates(all, 2)),
                            cell.gates(input, 2));
        } else {
          both = cell.activate(0, gateSums(cell, input, h, 0, 2));
          candidate =
              gateSums(cell, input, b.mul(cell.gates(both, 1), h), 2, 1);
        }
        Tensor update = cell.gates(both, 0);
        return Tensors{
            b.add(b.mul(b.sub(1.0, update), cell.activate(1, candidate)),
                  b.mul(update, h))};
      });
}

/// The gates are: input, output, forget, candidate.
template <bool IsQuantized>
static void convertLSTM(Node &node, GraphBuilder &b) {
  Recurrence recurrence(node, b, 4, {"Sigmoid", "Tanh", "Tanh"}, IsQuantized);
  bool isCoupled = node.flag("input_forget");
  Tensor peepholes = node.optionalInput(7)
                         ? recurrence.parameter(7, 3 * recurrence.hidden, "P")
                         : Tensor();
  recurrence.convert(2, [&](const Cell &cell, Tensor input,
                            ArrayRef<Tensor> state) {
    Tensor sums = gateSums(cell, input, state[0], 0, 4);
    auto gate = [&](int64_t number, Tensor memory) {
      Tensor sum = cell.gates(sums, number);
      if (peepholes)
        sum = b.add(
            sum,
            b.mul(cell.gates(recurrence.ofDirection(peepholes, cell.direction),
                             number),
                  memory));
      return cell.activate(0, sum);
    };
    Tensor admitted = gate(0, state[1]);
    Tensor kept = isCoupled ? b.sub(1.0, admitted) : gate(2, state[1]);
    Tensor memory =
        b.add(b.mul(kept, state[1]),
              b.mul(admitted, cell.activate(1, cell.gates(sums, 3))));
    return Tensors{b.mul(gate(1, memory), cell.activations[2](memory)), memory};
  });
}

void registerRecurrent(Registry &registry) {
  registry.add("GRU", 1, convertGRU);
  registry.add("LSTM", 1, convertLSTM<false>);
  registry.add("RNN", 1, convertRNN);
  registry.add("com.microsoft.DynamicQuantizeLSTM", 1, convertLSTM<true>);
}

} // namespace oc::frontend
