// The operators that ONNX Runtime's optimizer writes into diffusion models.
// ONNX Runtime itself runs them only on a GPU.

#include "frontend/graph/Registry.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/Windows.h"

namespace oc::frontend {

static Tensor channelsInput(Node &node, GraphBuilder &b, size_t number,
                            const Dim &channels, StringRef what) {
  return b.widen(b.requireLength(node.floatInput(number), channels, what));
}

static void convertNhwcConv(Node &node, GraphBuilder &b) {
  Tensor x = channelsFirst(b, node.floatInput(0, /*minRank=*/3)),
         filter = channelsFirst(b, node.floatInput(1, /*minRank=*/3));
  node.setOutput(
      channelsLast(b, convolve(node, b, x, filter, node.optionalInput(2))));
}

/// The form with a skip first adds that and a bias, and outputs their sum too.
template <bool HasSkip>
static void convertGroupNorm(Node &node, GraphBuilder &b) {
  Tensor input = node.floatInput(0, /*minRank=*/3), x = b.widen(input);
  bool isChannelsLast = node.strictFlag("channels_last", true);
  int64_t axis = isChannelsLast ? x.rank() - 1 : 1,
          groups = integerIn(node, "groups", 1, INT32_MAX);
  Dim channels = x.size(axis);
  auto perChannel = [&](size_t number, StringRef what, int64_t along) {
    return b.alongAxis(channelsInput(node, b, number, channels, what), along,
                       x.rank());
  };
  if (HasSkip) {
    Tensor skip = b.widen(node.floatInput(3));
    while (skip.rank() >= 2 && skip.rank() < x.rank())
      skip = b.insertAxis(skip, isChannelsLast ? 1 : 2);
    x = b.add(x, b.broadcastOnto(skip, x.shape(), "skip"));
    if (node.optionalInput(4))
      x = b.add(x, perChannel(4, "the bias", axis));
    node.setOutput(b.cast(x, input.elementType()), 1);
  }

  b.require(nn::isEqual(nn::mod(channels, groups), 0),
            "{} channels cannot be split into {} groups",
            {channels, Dim(groups)});
  x = b.moveAxis(x, axis, 1);
  Shape grouped = nn::join({x.size(0), groups, nn::floorDiv(channels, groups)},
                           spatialShape(b, x));
  Tensor y = b.create<nn::NormalizeOp>(
      b.reshape(x, grouped), axisRange(2, std::ssize(grouped)),
      APFloat(double(node.real("epsilon", 1e-5F))));
  y = b.mul(b.reshape(y, x.shape()), perChannel(1, "gamma", 1));
  y = b.add(y, perChannel(2, "beta", 1));
  if (node.strictFlag("activation"))
    y = b.mul(y, b.create<nn::SigmoidOp>(y));
  node.setOutput(b.cast(b.moveAxis(y, 1, axis), input.elementType()));
}

static Tensor biasedInput(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0, /*minRank=*/1);
  return b.add(b.widen(x), channelsInput(node, b, 1, x.size(-1), "the bias"));
}

static void convertBiasAdd(Node &node, GraphBuilder &b) {
  Tensor x = biasedInput(node, b),
         skip = b.requireShape(node.floatInput(2), x.shape(), "skip");
  node.setOutput(b.cast(b.add(x, b.widen(skip)), node.input(0).elementType()));
}

/// The second half of the channels gates the first.
static void convertBiasSplitGelu(Node &node, GraphBuilder &b) {
  Tensor x = biasedInput(node, b);
  int64_t last = x.rank() - 1;
  Dim half = nn::floorDiv(x.size(last), 2);
  b.require(nn::isEqual(2 * half, x.size(last)), "{} channels cannot be halved",
            {x.size(last)});
  Tensor gate = b.create<nn::GeluOp>(b.slice(x, last, half, half));
  node.setOutput(b.cast(b.mul(b.slice(x, last, 0, half), gate),
                        node.input(0).elementType()));
}

void registerMicrosoftDiffusion(Registry &registry) {
  registry.add("com.microsoft.BiasAdd", 1, convertBiasAdd);
  registry.add("com.microsoft.BiasSplitGelu", 1, convertBiasSplitGelu);
  registry.add("com.microsoft.GroupNorm", 1, convertGroupNorm<false>);
  registry.add("com.microsoft.NhwcConv", 1, convertNhwcConv);
  registry.add("com.microsoft.SkipGroupNorm", 1, convertGroupNorm<true>);
}

} // namespace oc::frontend
