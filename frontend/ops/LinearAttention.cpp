// The layers of state-space and delta-rule models, which carry a state of a
// fixed size from one token to the next.

#include "frontend/builder/ControlFlow.h"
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

/// Each head's state is a matrix from keys to values. A token decays it, adds
/// its own key and value, and then reads it with its queries.
static void convertLinearAttention(Node &node, GraphBuilder &b) {
  node.ignore("chunk_size"); // a hint about speed
  int64_t queryHeads = integerIn(node, "q_num_heads", 1, INT32_MAX),
          keyHeads = integerIn(node, "kv_num_heads", 1, INT32_MAX),
          valueHeads = integerIn(node, "v_num_heads", 0, INT32_MAX, 0);
  if (queryHeads % keyHeads || valueHeads % keyHeads ||
      (valueHeads && queryHeads != keyHeads))
    refuse("q_num_heads {0} and v_num_heads {1} do not fit kv_num_heads {2}",
           queryHeads, valueHeads, keyHeads);
  int64_t heads = std::max(keyHeads, valueHeads);
  StringRef rule =
      node.choice("update_rule", {"gated_delta", "linear", "gated", "delta"});
  bool decays = rule.starts_with("gated"), corrects = rule.ends_with("delta");
  if (decays != bool(node.optionalInput(4)) ||
      corrects != bool(node.optionalInput(5)))
    refuse("update_rule '{0}' takes {1} decay and {2} beta", rule,
           decays ? "a" : "no", corrects ? "a" : "no");

  Tensor query = headsOfInput(node, b, 0, queryHeads, "the query"),
         value = headsOfInput(node, b, 2, heads, "the value");
  Dim batch = query.size(0), tokens = query.size(2), depth = query.size(3),
      width = value.size(3), sharing = queryHeads / keyHeads;
  Tensor key = b.requireSize(headsOfInput(node, b, 1, keyHeads, "the key"), 3,
                             depth, "the key");
  key = b.repeatEach(key, 1, heads / keyHeads);
  query = b.repeatEach(query, 1, heads / keyHeads);
  Tensor decay, rate;
  if (decays)
    decay = b.broadcastOnto(b.exp(headsOfInput(node, b, 4, heads, "the decay")),
                            key.shape(), "the decay");
  if (corrects)
    rate = b.broadcastOnto(
        b.transpose(headsOfInput(node, b, 5, 1, "beta"), {0, 3, 2, 1}),
        {batch, heads, tokens, 1}, "beta");

  Shape stateShape{batch, heads, depth, width};
  Type type = node.input(0).elementType();
  Tensor past = node.optionalInput(3)
                    ? b.requireShape(node.floatInput(3), stateShape, "the past")
                    : b.full(stateShape, type, 0);
  Tensors results = repeat(
      b, tokens, b.cast(past, query.elementType()),
      [&](const Dim &token, ArrayRef<Tensor> carried) {
        auto row = [&](Tensor x) { return b.slice(x, 2, token, 1); };
        auto column = [&](Tensor x) { return b.moveAxis(row(x), 2, 3); };
        Tensor state = carried.front(), update = row(value);
        if (decay)
          state = b.mul(state, column(decay));
        if (rate)
          update =
              b.mul(row(rate),
                    b.sub(update, b.create<nn::MatMulOp>(row(key), state)));
        state = b.add(state, b.mul(column(key), update));
        Tensors next{
            state,
            b.create<nn::MatMulOp>(
                b.reshape(row(query), {batch, heads, sharing, depth}), state)};
        if (node.wantsOutput(2))
          next.push_back(state);
        return next;
      });

  Tensor y = b.reshape(b.moveAxis(results[1], 0, 1),
                       {batch, tokens, heads * sharing * width});
  float scale = node.real("scale", 0);
  y = scale != 0 ? b.mul(y, scale)
                 : b.div(y, b.sqrt(b.scalar(depth, y.elementType())));
  node.setOutput(b.cast(y, type));
  node.setOutput(b.cast(results[0], past.elementType()), 1);
  if (node.wantsOutput(2))
    node.setOutput(b.cast(b.moveAxis(results[2], 0, 1), past.elementType()), 2);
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

static void convertCausalConvWithState(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0, /*minRank=*/3),
         filter = node.floatInput(1, /*minRank=*/3);
  GraphBuilder::requireSameType(x, filter);
  int64_t dilation = integerIn(node, "dilation", 1, INT32_MAX, 1);
  Dim batch = x.size(0), channels = filter.size(0), length = x.size(2),
      taps = filter.size(2), history = nn::max(taps - 1, 0) * dilation;
  b.require(nn::isLess(0, taps), "the weight has no taps");
  filter = b.requireShape(filter, {channels, 1, taps}, "the weight");
  x = b.requireShape(x, {batch, channels, length}, "the input");
  if (Tensor past = node.optionalInput(3)) {
    GraphBuilder::requireSameType(x, past);
    x = b.concat(
        {b.requireShape(past, {batch, channels, history}, "the past"), x}, 2);
  } else {
    x = b.pad(x, 2, history, 0);
  }
  Tensor y = convolveEachChannel(b, x, filter, dilation, length);
  if (Tensor bias = node.optionalInput(2))
    y = b.add(y, b.insertAxis(b.requireLength(bias, channels, "the bias"), 1));
  if (node.choice("activation", {"none", "silu", "swish"}) != "none")
    y = Activation::named("Swish").apply(b, y, 1, 0);
  node.setOutput(y);
  node.setOutput(b.slice(x, 2, length, history), 1);
}

void registerLinearAttention(Registry &registry) {
  registry.add("CausalConvWithState", 27, convertCausalConvWithState);
  registry.add("LinearAttention", 27, convertLinearAttention);
}

} // namespace oc::frontend
