// The layers of state-space and delta-rule models, which carry a state of a
// fixed size from one token to the next.

#include "frontend/ops/LinearAttention.h"

#include "frontend/graph/Registry.h"
#include "frontend/ops/Activations.h"
#include "frontend/ops/Attention.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/Windows.h"

namespace oc::frontend {

/// The input of that number as `[batch, heads, tokens, size]`, with the batch
/// and the tokens of the query.
static Tensor headsOfInput(Node &node, GraphBuilder &b, size_t number,
                           int64_t heads, StringRef what) {
  Tensor query = node.floatInput(0, /*minRank=*/3),
         x = node.floatInput(number, /*minRank=*/3);
  GraphBuilder::requireSameType(query, x);
  x = b.requireShape(x, {query.size(0), query.size(1), x.size(2)}, what);
  return splitHeads(b, b.widen(x), heads);
}

LinearTokens readLinearTokens(Node &node, GraphBuilder &b, int64_t queryHeads,
                              int64_t keyHeads, int64_t heads) {
  node.ignore("chunk_size"); // a hint about speed
  UpdateRule rule(node);
  if ((rule.decays && !node.optionalInput(4)) ||
      (rule.corrects && !node.optionalInput(5)))
    rule.refuseInputs();
  Tensor query = headsOfInput(node, b, 0, queryHeads, "the query"),
         key = headsOfInput(node, b, 1, keyHeads, "the key");
  Dim batch = query.size(0), count = query.size(2), depth = query.size(3);
  query = b.repeatEach(query, 1, std::max<int64_t>(heads / queryHeads, 1));
  query = b.reshape(
      query, {batch, heads, nn::floorDiv(query.size(1), heads), count, depth});
  LinearTokens tokens{.query = b.moveAxis(query, 2, 3),
                      .key =
                          b.repeatEach(b.requireSize(key, 3, depth, "the key"),
                                       1, heads / keyHeads),
                      .value = headsOfInput(node, b, 2, heads, "the value")};
  if (rule.decays) {
    Tensor decay = headsOfInput(node, b, 4, heads, "the decay");
    tokens.decay =
        decay.size(3) == 1
            ? decay
            : b.broadcastOnto(decay, tokens.key.shape(), "the decay");
  }
  if (rule.corrects)
    tokens.rate = b.broadcastOnto(
        b.transpose(headsOfInput(node, b, 5, 1, "beta"), {0, 3, 2, 1}),
        {batch, heads, count, 1}, "beta");
  return tokens;
}

Tensor readLinearPast(Node &node, GraphBuilder &b, const LinearTokens &tokens,
                      ArrayRef<Dim> outer) {
  Shape shape = nn::join(outer, tokens.stateShape());
  return node.optionalInput(3)
             ? b.requireShape(node.floatInput(3), shape, "the past")
             : b.full(shape, node.input(0).elementType(), 0);
}

void setLinearOutput(Node &node, GraphBuilder &b, Tensor y, const Dim &depth) {
  y = b.reshape(y, {y.size(0), y.size(1), y.size(2) * y.size(3) * y.size(4)});
  node.setOutput(b.cast(scaleLinearOutput(node, b, y, depth),
                        node.input(0).elementType()));
}

static void convertLinearAttention(Node &node, GraphBuilder &b) {
  int64_t queryHeads = integerIn(node, "q_num_heads", 1, INT32_MAX),
          keyHeads = integerIn(node, "kv_num_heads", 1, INT32_MAX),
          valueHeads = integerIn(node, "v_num_heads", 0, INT32_MAX, 0);
  if (queryHeads % keyHeads || valueHeads % keyHeads ||
      (valueHeads && queryHeads != keyHeads))
    refuse("q_num_heads {0} and v_num_heads {1} do not fit kv_num_heads {2}",
           queryHeads, valueHeads, keyHeads);
  if (UpdateRule rule(node); (!rule.decays && node.optionalInput(4)) ||
                             (!rule.corrects && node.optionalInput(5)))
    rule.refuseInputs();
  LinearTokens tokens = readLinearTokens(node, b, queryHeads, keyHeads,
                                         std::max(keyHeads, valueHeads));
  Tensor past = readLinearPast(node, b, tokens),
         state = b.cast(past, tokens.key.elementType());
  LinearTrace trace =
      node.wantsOutput(2)
          ? traceLinearly(b, tokens, state, /*keepsStates=*/true)
          : LinearTrace{attendLinearly(b, tokens, state)};
  setLinearOutput(node, b, trace.results.output, state.size(2));
  node.setOutput(b.cast(trace.results.state, past.elementType()), 1);
  if (trace.states)
    node.setOutput(b.cast(b.moveAxis(trace.states, 0, 1), past.elementType()),
                   2);
}

/// Gives `length` results for each channel of `x`, which has its own filter.
static Tensor convolveEachChannel(GraphBuilder &b, Tensor x, Tensor filter,
                                  int64_t dilation, const Dim &length) {
  Dim batch = x.size(0), channels = x.size(1), taps = filter.size(2);
  if (channels.isConstant() && channels != 0)
    return channelsFirst(
        b, b.create<nn::ConvOp>(
               nn::tensorType({batch, length, channels}, x.elementType()),
               channelsLast(b, x), b.transpose(filter, {2, 1, 0}),
               /*fill=*/nullptr, Axes{1}, Axes{dilation}, b.dimsAttr(Dim(0)),
               channels.getOffset(), /*unpadded=*/true));
  // The groups of a convolution must be fixed.
  Tensor positions = b.add(b.insertAxis(b.iota(length), 1),
                           b.mul(b.iota(taps), b.index(dilation)));
  return b.pick(b.sum(b.mul(b.gather(x, positions, 2), filter), 3), 3, 0);
}

CausalFilter::CausalFilter(Node &node, GraphBuilder &b, size_t biasInput)
    : weights(node.floatInput(1, /*minRank=*/3)),
      bias(node.optionalInput(biasInput)),
      dilation(integerIn(node, "dilation", 1, INT32_MAX, 1)),
      isActivated(node.choice("activation", {"none", "silu", "swish"}) !=
                  "none"),
      channels(weights.size(0)), taps(weights.size(2)),
      history(nn::max(taps - 1, 0) * dilation) {
  GraphBuilder::requireSameType(node.floatInput(0), weights);
  b.require(nn::isLess(0, taps), "the weight has no taps");
  weights = b.requireShape(weights, {channels, 1, taps}, "the weight");
  if (bias)
    bias = b.insertAxis(b.requireLength(bias, channels, "the bias"), 1);
}

Tensor CausalFilter::apply(GraphBuilder &b, Tensor x, const Dim &count) const {
  x = b.slice(x, 2, x.size(2) - count - history, count + history);
  Tensor y = convolveEachChannel(b, x, weights, dilation, count);
  if (bias)
    y = b.add(y, bias);
  return isActivated ? Activation::named("Swish").apply(b, y, 1, 0) : y;
}

/// It joins them with the channels last, as the convolution reads them. The
/// transposes that exporters put around the operator then cancel.
Tensor joinPositions(GraphBuilder &b, Tensor past, Tensor x) {
  return channelsFirst(
      b, b.concat({channelsLast(b, past), channelsLast(b, x)}, 1));
}

static void convertCausalConvWithState(Node &node, GraphBuilder &b) {
  CausalFilter filter(node, b, /*biasInput=*/2);
  Tensor x = node.floatInput(0, /*minRank=*/3);
  Dim batch = x.size(0), length = x.size(2);
  x = b.requireShape(x, {batch, filter.channels, length}, "the input");
  Shape state{batch, filter.channels, filter.history};
  Tensor past = node.optionalInput(3)
                    ? b.requireShape(node.input(3), state, "the past")
                    : b.full(state, x.elementType(), 0);
  GraphBuilder::requireSameType(x, past);
  x = joinPositions(b, past, x);
  node.setOutput(filter.apply(b, x, length));
  node.setOutput(b.slice(x, 2, length, filter.history), 1);
}

void registerLinearAttention(Registry &registry) {
  registry.add("CausalConvWithState", 27, convertCausalConvWithState);
  registry.add("LinearAttention", 27, convertLinearAttention);
}

} // namespace oc::frontend
