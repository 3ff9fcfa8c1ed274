// ONNX Runtime's causal convolutions, whose state is their last inputs.

#include "frontend/graph/Registry.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/LinearAttention.h"
#include "frontend/ops/Windows.h"
#include "frontend/ops/microsoft/StateLayers.h"

namespace oc::frontend {

/// The input as `[batch, channels, length]`. With channels last it may have
/// several axes of them, which go to `channelShape`, or only some may be meant.
static Tensor readConvolved(Node &node, GraphBuilder &b, bool isLast,
                            const Dim &channels, Shape &channelShape) {
  Tensor x = node.floatInput(0, /*minRank=*/3);
  Dim first = integerIn(node, "input_channel_offset", 0, INT32_MAX, 0),
      count = integerIn(node, "input_channels", 0, INT32_MAX, 0);
  if (first != 0 || count != 0) {
    count = count == 0 ? channels : count;
    b.require(isLast && x.rank() == 3 ? nn::isLess(first + count, x.size(2) + 1)
                                      : 0,
              "shape {} has no {} last channels from {} on",
              {x.shape(), count, first});
    x = b.slice(x, 2, first, count);
  }
  channelShape = {channels};
  if (isLast) {
    channelShape = Shape(ArrayRef(x.shape()).drop_front(2));
    x = channelsFirst(
        b, b.reshape(x, {x.size(0), x.size(1), nn::product(channelShape)}));
  }
  return b.requireShape(x, {x.size(0), channels, x.size(2)}, "the input");
}

/// The states after each of the last `window` of `count` positions, or zeros
/// for those before the first. `all` has the state before the positions.
static Tensor recentStates(GraphBuilder &b, Tensor all, const Dim &count,
                           int64_t window) {
  Dim history = all.size(2) - count;
  Tensor ends = b.add(b.alongAxis(b.iota(window), 0, 2),
                      b.index(count - window + 1)),
         states = b.gather(b.pad(all, 2, 0, 1),
                           b.add(b.max(ends, 0.0), b.iota(history)), 2);
  return b.moveAxis(b.select(b.less(0.0, ends), states, 0.0), 2, 0);
}

static void convertMicrosoftCausalConv(Node &node, GraphBuilder &b) {
  if (int64_t axes = node.integer("ndim", 1); axes != 1)
    refuse("ndim is {0}, and only 1 is supported", axes);
  CausalFilter filter(node, b, /*biasInput=*/2);
  bool isLast = node.strictFlag("channels_last");
  Shape channelShape;
  Tensor x = readConvolved(node, b, isLast, filter.channels, channelShape);
  Dim batch = x.size(0), count = x.size(2),
      history = integerIn(node, "state_length", 0, INT32_MAX, 0);
  history = history == 0 ? filter.history : history;
  b.require(nn::isLess(filter.history, history + 1),
            "state_length is {}, but the filter reads {} positions back",
            {history, filter.history});

  // Both take any axes before the batch.
  auto shapeLast = [&](ArrayRef<Dim> outer, const Dim &length) {
    return nn::join(nn::join(outer, {batch, length}), channelShape);
  };
  auto putLast = [&](Tensor y) {
    Shape shape = shapeLast(ArrayRef(y.shape()).drop_back(3), y.size(-1));
    return b.reshape(b.moveAxis(y, y.rank() - 2, y.rank() - 1), shape);
  };
  int64_t window = readRecordedTokens(node, "state_window"),
          layout = integerIn(node, "state_channels_last", -1, 1, -1);
  bool isStateLast = layout < 0 ? isLast : layout == 1;
  Shape outer(window ? 1 : 0, window), state{batch, filter.channels, history};
  Tensor past = node.optionalInput(3);
  if (past) {
    GraphBuilder::requireSameType(x, past);
    past = b.requireShape(
        past, isStateLast ? shapeLast(outer, history) : nn::join(outer, state),
        "the past");
    past = window ? b.pick(past, 0, window - 1) : past;
    if (isStateLast)
      past =
          channelsFirst(b, b.reshape(past, {batch, history, filter.channels}));
  }
  Tensor all = joinPositions(b, past ? past : b.full(state, x.elementType(), 0),
                             x),
         y = filter.apply(b, all, count),
         present = window ? recentStates(b, all, count, window)
                          : b.slice(all, 2, count, history);
  node.setOutput(isLast ? putLast(y) : y);
  node.setOutput(isStateLast ? putLast(present) : present, 1);
  if (int64_t capacity = readRecordedTokens(node, "state_update_capacity"))
    node.setOutput(
        channelsLast(b, b.slice(b.pad(x, 2, 0, capacity), 2, 0, capacity)), 2);
}

/// Each sequence's state is put before its tokens, so that one convolution of
/// the whole serves all.
static void convertVarlenCausalConv(Node &node, GraphBuilder &b) {
  for (StringRef name : {"delta_offset", "group_size"})
    node.ignore(name); // kernel_delta, which they describe, is refused
  CausalFilter filter(node, b, /*biasInput=*/3);
  Tensor x = node.floatInput(0, /*minRank=*/2);
  Dim tokens = x.size(0), channels = filter.channels, history = filter.history;
  x = b.requireShape(x, {tokens, channels}, "the input");
  Tensor bounds = readSequenceBounds(b, node.input(2), tokens,
                                     "cumulative_sequence_length");
  Dim batch = bounds.size(0) - 1, length = tokens + batch * history;
  Tensor past = b.requireShape(node.input(4), {batch, channels, history},
                               "initial_state"),
         starts = b.slice(bounds, 0, 0, batch),
         ends = b.slice(bounds, 0, 1, batch);
  GraphBuilder::requireSameType(x, past);

  auto statePlaces = [&](Tensor firsts) {
    firsts = b.add(firsts, b.mul(b.iota(batch), b.index(history)));
    return b.add(b.insertAxis(firsts, 1), b.iota(history));
  };
  Tensor hasEnded = b.lessEqual(ends, b.insertAxis(b.iota(tokens), 1)),
         owners = b.flatten(b.sum(b.cast(hasEnded, b.int64Type()), 1)),
         places = b.add(b.iota(tokens), b.mul(owners, b.index(history)));
  Tensor all = b.scatter(b.full({length, channels}, x.elementType(), 0),
                         b.add(places, b.index(history)), x);
  all =
      b.scatter(all, b.flatten(statePlaces(starts)),
                b.reshape(channelsLast(b, past), {batch * history, channels}));
  // The padding keeps a batch of no sequences as long as the filter.
  Tensor y = filter.apply(
      b, channelsFirst(b, b.insertAxis(b.pad(all, 0, 0, history), 0)), length);
  node.setOutput(b.gather(b.pick(channelsLast(b, y), 0, 0), places, 0));
  node.setOutput(channelsFirst(b, b.gather(all, statePlaces(ends), 0)), 1);
  if (int64_t capacity = readRecordedTokens(node, "state_update_capacity")) {
    Tensor firsts =
        b.gather(b.pad(x, 0, 0, capacity),
                 b.add(b.insertAxis(starts, 1), b.iota(capacity)), 0);
    node.setOutput(
        b.select(isCaptured(node, b, 5, b.sub(ends, starts), batch, capacity),
                 firsts, 0.0),
        2);
  }
}

void registerCausalConvolutions(Registry &registry) {
  registry.add("com.microsoft.CausalConvWithState", 1,
               convertMicrosoftCausalConv,
               "As in ONNX Runtime, ndim must be 1.");
  registry.add("com.microsoft.VarlenCausalConvWithState", 1,
               convertVarlenCausalConv,
               "As on ONNX Runtime's CPU, kernel_delta is refused.");
}

} // namespace oc::frontend
