// ONNX Runtime's form of LinearAttention, and the gates around it.

#include "frontend/ops/LinearAttention.h"

#include "frontend/graph/Registry.h"
#include "frontend/ops/Activations.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/Matrices.h"
#include "frontend/ops/microsoft/Fused.h"
#include "frontend/ops/microsoft/StateLayers.h"

namespace oc::frontend {

/// The keys may have fewer heads than the state, which only their size shows.
static int64_t countKeyHeads(Node &node, int64_t queryHeads, int64_t heads) {
  std::optional<int64_t> queries = node.floatInput(0, 3).size(2).asConstant(),
                         keys = node.floatInput(1, 3).size(2).asConstant();
  if (!queries || !keys || *keys == 0 || *queries < queryHeads)
    return heads;
  int64_t depth = *queries / queryHeads;
  if (*keys % depth || heads % (*keys / depth))
    refuse("keys of size {0} are no heads of size {1} that {2} heads can share",
           *keys, depth, heads);
  return *keys / depth;
}

static void convertMicrosoftLinearAttention(Node &node, GraphBuilder &b) {
  int64_t queryHeads = integerIn(node, "q_num_heads", 1, INT32_MAX),
          heads = integerIn(node, "kv_num_heads", 1, INT32_MAX),
          window = readRecordedTokens(node, "state_window");
  if (queryHeads % heads && heads % queryHeads)
    refuse("neither of q_num_heads {0} and kv_num_heads {1} divides the other",
           queryHeads, heads);
  node.optionalInput(5); // what the rule does not take is not read
  LinearTokens tokens = readLinearTokens(
      node, b, queryHeads, countKeyHeads(node, queryHeads, heads), heads);
  Tensor past = readLinearPast(node, b, tokens, Shape(window ? 1 : 0, window)),
         state = b.cast(window ? b.pick(past, 0, window - 1) : past,
                        tokens.key.elementType());
  Dim recorded = nn::min(tokens.count(), window),
      earlier = nn::max(tokens.count() - window, 0);
  LinearResults results =
      attendLinearly(b, tokens.slice(b, 2, 0, earlier), state);
  if (window) {
    LinearTrace trace = traceLinearly(b, tokens.slice(b, 2, earlier, recorded),
                                      results.state, /*keepsStates=*/true);
    Tensor y = b.concat({results.output, trace.results.output}, 1);
    results = {b.slice(y, 1, 0, tokens.count()),
               b.slice(b.pad(trace.states, 0, window, 0), 0, recorded, window)};
  }
  setLinearOutput(node, b, results.output, state.size(2));
  node.setOutput(b.cast(results.state, past.elementType()), 1);
}

static void convertLinearAttentionGate(Node &node, GraphBuilder &b) {
  Tensor input = node.floatInput(0, /*minRank=*/1), x = b.widen(input);
  auto perHead = [&](size_t number, StringRef what) {
    return b.requireLength(b.cast(node.floatInput(number), x.elementType()),
                           x.size(-1), what);
  };
  x = Activation::named("Softplus")
          .apply(b, b.add(x, perHead(1, "dt_bias")), 0, 0);
  node.setOutput(
      b.cast(b.mul(x, perHead(2, "decay_scale")), input.elementType()));
  if (node.optionalInput(3) || node.wantsOutput(1))
    node.setOutput(b.create<nn::SigmoidOp>(
                       b.requireShape(node.floatInput(3), x.shape(), "b")),
                   1);
}

static void convertGatedRMSNorm(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0, /*minRank=*/1), scale = node.floatInput(1, 1),
         gate = b.requireShape(node.floatInput(2), x.shape(), "the gate");
  Dim size = scale.size(0), groups = nn::floorDiv(x.size(-1), nn::max(size, 1));
  b.require(nn::isEqual(groups * size, x.size(-1)),
            "shape {} cannot be split into groups of {}", {x.shape(), size});
  Shape shape = nn::join(ArrayRef(x.shape()).drop_back(), {groups, size});
  Tensor y =
      b.mul(normalizeByRms(b, b.reshape(x, shape), node.real("epsilon", 1e-5F)),
            b.requireLength(scale, size, "the scale"));
  gate = node.choice("activation", {"silu", "swish", "sigmoid"}) == "sigmoid"
             ? b.create<nn::SigmoidOp>(gate)
             : Activation::named("Swish").apply(b, gate, 1, 0);
  node.setOutput(b.mul(b.reshape(y, x.shape()), gate));
}

static void convertGatedAdd(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0, /*minRank=*/1), gate = node.floatInput(2, 1),
         y = b.requireShape(node.floatInput(1), x.shape(), "Y");
  if (Tensor weights = node.optionalInput(3))
    gate = b.create<nn::SigmoidOp>(matMul(b, gate, weights));
  gate = b.requireShape(gate, nn::join(ArrayRef(x.shape()).drop_back(), Dim(1)),
                        "the gate");
  node.setOutput(b.add(x, b.mul(y, gate)));
}

void registerMicrosoftLinearAttention(Registry &registry) {
  registry.add("com.microsoft.GatedAdd", 1, convertGatedAdd);
  registry.add("com.microsoft.GatedRMSNorm", 1, convertGatedRMSNorm);
  registry.add("com.microsoft.LinearAttention", 1,
               convertMicrosoftLinearAttention);
  registry.add("com.microsoft.LinearAttentionGate", 1,
               convertLinearAttentionGate);
}

} // namespace oc::frontend
