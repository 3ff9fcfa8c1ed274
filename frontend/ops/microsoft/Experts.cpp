// ONNX Runtime's mixtures of experts. Each token chooses a few, and each chosen
// expert then multiplies all its tokens together.

#include "frontend/graph/Registry.h"
#include "frontend/ops/Activations.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/Selections.h"
#include "frontend/ops/microsoft/ExpertWeights.h"
#include "frontend/ops/microsoft/Packed.h"

namespace oc::frontend {

namespace {
/// What an expert does between its products.
struct ExpertActivation {
  explicit ExpertActivation(Node &node);
  /// `linear` is the result of the third projection, or null.
  Tensor apply(GraphBuilder &b, Tensor gate, Tensor linear) const;

  StringRef name;
  /// How the first projection holds the third: not, interleaved, or after it.
  int64_t fusion;
  double alpha, beta, limit;
  bool limitsAfter;
};
} // namespace

ExpertActivation::ExpertActivation(Node &node)
    : name(node.choice("activation_type", {"relu", "gelu", "silu", "identity",
                                           "relu2", "swiglu", "geglu"})),
      fusion(integerIn(node, "swiglu_fusion", 0, 2, 0)),
      alpha(node.real("activation_alpha", 1)),
      beta(node.real("activation_beta", 0)),
      limit(node.real("swiglu_limit", INFINITY)),
      limitsAfter(node.strictFlag("swiglu_limit_after_activation")) {
  if (!name.ends_with("glu"))
    fusion = 0;
}

Tensor ExpertActivation::apply(GraphBuilder &b, Tensor gate,
                               Tensor linear) const {
  if (fusion) {
    Dim half = nn::floorDiv(gate.size(1), 2), step = fusion == 1 ? 2 : 1;
    linear = b.slice(gate, 1, fusion == 1 ? 1 : half, half, step);
    gate = b.slice(gate, 1, 0, half, step);
  }
  auto swish = [&](Tensor x, double slope) {
    return Activation::named("Swish").apply(b, x, slope, 0);
  };
  if (name == "swiglu")
    return b.mul(limitsAfter ? b.min(swish(gate, alpha), limit)
                             : swish(b.min(gate, limit), alpha),
                 b.add(b.clamp(linear, -limit, limit), beta));
  if (name == "silu")
    gate = swish(gate, 1);
  else if (name.starts_with("ge"))
    gate = approximateGelu(b, gate);
  else if (name.starts_with("relu"))
    gate = b.max(gate, 0.0);
  if (name == "relu2")
    gate = b.mul(gate, gate);
  return linear ? b.mul(gate, linear) : gate;
}

/// The `k` experts with the largest logits. As in ONNX Runtime, a tie goes to
/// the later one.
static Tensor chooseExperts(GraphBuilder &b, Tensor logits, int64_t k) {
  b.require(nn::isLess(k, logits.size(1) + 1),
            "k is {}, but there are only {} experts", {Dim(k), logits.size(1)});
  return b.sub(
      b.index(logits.size(1) - 1),
      sortedPositions(b, b.reverse(logits, 1), k, /*descending=*/true));
}

/// Phi-MoE's shares: each is a softmax over the experts that are not taken yet,
/// and whose logits are within 2% of the chosen one's.
static Tensor mixSparsely(GraphBuilder &b, Tensor logits, Tensor chosen) {
  constexpr double closeness = 0.02;
  if (chosen.size(1) != 2)
    refuse("use_sparse_mixer needs a k of 2");
  Tensor best = b.insertAxis(gatherInRows(b, logits, chosen), 2),
         all = b.insertAxis(logits, 1), lead = b.sub(best, all);
  Tensor isFar = b.less(b.mul(b.max(b.abs(all), best), closeness), lead),
         isTaken = b.both(b.equal(b.positions(lead.shape(), 1), 1.0),
                          b.equal(b.positions(lead.shape(), 2),
                                  b.insertAxis(b.slice(chosen, 1, 0, 1), 2)));
  Tensor terms = b.select(b.either(isFar, isTaken), 0.0, b.exp(b.neg(lead)));
  return b.reshape(b.div(1.0, b.sum(terms, 2)), chosen.shape());
}

/// The share of each chosen expert in its token's result.
static Tensor weighExperts(Node &node, GraphBuilder &b, Tensor logits,
                           Tensor chosen, bool alwaysNormalizes) {
  constexpr size_t routerWeights = 14;
  bool normalizes = node.strictFlag("normalize_routing_weights");
  if (node.strictFlag("use_sparse_mixer"))
    return mixSparsely(b, logits, chosen);
  if (node.type() == "QMoE" && node.optionalInput(routerWeights)) {
    Tensor given = b.requireShape(node.floatInput(routerWeights),
                                  logits.shape(), "router_weights");
    given = gatherInRows(b, b.cast(given, logits.elementType()), chosen);
    if (Tensor total = normalizes ? b.sum(given, 1) : Tensor())
      given = b.select(b.equal(total, 0.0), 0.0, b.div(given, total));
    return b.max(given, 0.0);
  }
  if (normalizes || alwaysNormalizes)
    return b.create<nn::SoftmaxOp>(gatherInRows(b, logits, chosen), Axes{1});
  return gatherInRows(b, b.create<nn::SoftmaxOp>(logits, Axes{1}), chosen);
}

static void convertExperts(Node &node, GraphBuilder &b) {
  Tensor input = node.floatInput(0, /*minRank=*/2);
  refuseDoubles(input);
  ExpertActivation activation(node);
  ExpertWeights weights(node, b, input, /*isFused=*/activation.fusion != 0);
  if (activation.name.ends_with("glu") && weights.has(2) != !activation.fusion)
    refuse("{0} with swiglu_fusion {1} takes {2} weights for fc3",
           activation.name, activation.fusion, weights.has(2) ? "no" : "its");
  ExpertProduct first = weights.read(0), second = weights.read(1),
                third = weights.has(2) ? weights.read(2) : nullptr;

  Dim tokens = nn::product(ArrayRef(input.shape()).drop_back());
  input = b.requireSize(input, input.rank() - 1, weights.width, "the input");
  Tensor x = b.reshape(b.widen(input), {tokens, weights.width}),
         logits = b.requireShape(b.cast(node.floatInput(1), b.floatType()),
                                 {tokens, weights.experts}, "router_probs");
  int64_t k = integerIn(node, "k", 1, INT32_MAX, 1);
  // ONNX Runtime has one kernel that ignores normalize_routing_weights.
  bool alwaysNormalizes =
      weights.arePlainIntegers() && !third && activation.fusion != 2 &&
      !llvm::is_contained({"relu2", "geglu"}, activation.name);
  Tensor chosen = chooseExperts(b, logits, k),
         shares = weighExperts(node, b, logits, chosen, alwaysNormalizes);

  auto addExpert = [&](Tensor sums, const Dim &expert, Tensor places) {
    Tensor owners = b.div(places, b.index(k)), rows = b.gather(x, owners, 0),
           gate = first(rows, expert),
           linear = third ? third(rows, expert) : Tensor();
    Tensor y = second(activation.apply(b, gate, linear), expert);
    y = b.mul(y, b.insertAxis(b.gather(b.flatten(shares), places, 0), 1));
    return b.scatter(sums, owners, y, nn::Reduction::Sum);
  };
  Tensor y = forEachGroup(b, b.flatten(chosen), b.fullLike(x, 0), addExpert);
  node.setOutput(b.cast(b.reshape(y, input.shape()), input.elementType()));
}

void registerExperts(Registry &registry) {
  registry.add("com.microsoft.MoE", 1, convertExperts);
  registry.add(
      "com.microsoft.QMoE", 1, convertExperts,
      "In the forms with integers of 2, 4 or 8 bits that ONNX Runtime's CPU "
      "runs unprepacked, the softmax is over the chosen experts whatever "
      "normalize_routing_weights says, as it is there. Floats of 4 bits are "
      "stored in 8, and those of 8 in 32. quant_type wfp4afp8 is refused.");
}

} // namespace oc::frontend
