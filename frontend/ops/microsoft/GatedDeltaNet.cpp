// ONNX Runtime's linear attention with its gates built in, on sequences that
// may differ in length. Its states have the values' axis before the keys'.

#include "frontend/builder/ControlFlow.h"
#include "frontend/builder/SmallTypes.h"
#include "frontend/graph/Registry.h"
#include "frontend/ops/Activations.h"
#include "frontend/ops/Attention.h"
#include "frontend/ops/LinearRecurrence.h"
#include "frontend/ops/microsoft/StateLayers.h"

namespace oc::frontend {

namespace {
/// Reads the inputs, whose leading axes count the tokens.
class DeltaNetInputs {
public:
  DeltaNetInputs(Node &node, GraphBuilder &b);

  /// The tokens as `batch` sequences of one `length`.
  LinearTokens tokens(const Dim &batch, const Dim &length);

  Shape tokenShape;
  Dim keyHeads, heads, depth, width;

private:
  void splitPacked(Tensor packed);
  Tensor readDecay(StringRef gate);

  Node &node;
  GraphBuilder &b;
  Tensor query, key, value;
};
} // namespace

void DeltaNetInputs::splitPacked(Tensor packed) {
  Tensor state = node.floatInput(6, /*minRank=*/4);
  tokenShape = Shape(ArrayRef(packed.shape()).drop_back());
  heads = state.size(1);
  width = state.size(2);
  depth = state.size(3);
  keyHeads = nn::max(
      nn::floorDiv(packed.size(-1) - heads * width, nn::max(2 * depth, 1)), 0);
  int64_t last = packed.rank() - 1;
  packed = b.requireSize(packed, last, 2 * keyHeads * depth + heads * width,
                         "the packed query");
  auto part = [&](int64_t number, const Dim &count, const Dim &size) {
    return b.reshape(
        b.slice(packed, last, number * keyHeads * depth, count * size),
        nn::join(tokenShape, {count, size}));
  };
  query = part(0, keyHeads, depth);
  key = part(1, keyHeads, depth);
  value = part(2, heads, width);
}

DeltaNetInputs::DeltaNetInputs(Node &node, GraphBuilder &b) : node(node), b(b) {
  if (node.optionalInput(1) || node.optionalInput(2)) {
    query = node.floatInput(0, /*minRank=*/3);
    value = node.floatInput(2, /*minRank=*/3);
    tokenShape = Shape(ArrayRef(query.shape()).drop_back(2));
    keyHeads = query.size(-2);
    depth = query.size(-1);
    heads = value.size(-2);
    width = value.size(-1);
    key = b.requireShape(node.floatInput(1), query.shape(), "the key");
    value = b.requireShape(value, nn::join(tokenShape, {heads, width}),
                           "the value");
  } else {
    splitPacked(node.floatInput(0, /*minRank=*/2));
  }
  b.require(tokenShape.size() <= 2,
            "the query has shape {}, with too many axes",
            {node.input(0).shape()});
  b.require(nn::isLess(0, keyHeads) *
                nn::isEqual(nn::mod(heads, nn::max(keyHeads, 1)), 0),
            "{} value heads cannot share {} key heads", {heads, keyHeads});
  for (Tensor *x : {&query, &key, &value})
    *x = b.cast(*x, b.floatType());
  constexpr double epsilon = 1e-12;
  if (node.strictFlag("qk_l2_norm"))
    for (Tensor *x : {&query, &key})
      *x = b.mul(
          *x, b.inverseDeviation(b.sum(b.mul(*x, *x), x->rank() - 1), epsilon));
}

/// The logarithm, with an axis after the heads'.
Tensor DeltaNetInputs::readDecay(StringRef gate) {
  auto floats = [&](size_t number) {
    return b.cast(node.floatInput(number), b.floatType());
  };
  Tensor decay = floats(4);
  if (decay.rank() == std::ssize(tokenShape) + 1)
    decay = b.insertAxis(
        b.requireShape(decay, nn::join(tokenShape, heads), "the decay"),
        decay.rank());
  else
    decay = b.requireShape(decay, nn::join(tokenShape, {heads, depth}),
                           "the decay");
  if (gate == "none")
    return decay;
  Tensor bias = b.flatten(floats(8));
  Dim size = decay.size(-1) == 1 || bias.size(0) == heads ? 1 : depth;
  decay = b.add(decay, b.reshape(b.requireLength(bias, heads * size, "dt_bias"),
                                 {heads, size}));
  Tensor rate =
      b.exp(b.insertAxis(b.requireLength(floats(7), heads, "a_log"), 1));
  if (gate == "softplus" || gate == "qwen")
    return b.mul(b.neg(rate),
                 Activation::named("Softplus").apply(b, decay, 0, 0));
  return b.mul(b.create<nn::SigmoidOp>(b.mul(rate, decay)),
               node.real("gate_lower_bound", -5));
}

LinearTokens DeltaNetInputs::tokens(const Dim &batch, const Dim &length) {
  auto byHeads = [&](Tensor x) {
    return b.moveAxis(b.reshape(x, {batch, length, x.size(-2), x.size(-1)}), 1,
                      2);
  };
  auto shared = [&](Tensor x) {
    return b.slice(b.repeatEach(byHeads(x), 1, nn::floorDiv(heads, keyHeads)),
                   1, 0, heads);
  };
  LinearTokens all{b.insertAxis(shared(query), 3), shared(key), byHeads(value)};
  UpdateRule rule(node);
  if (rule.decays != bool(node.optionalInput(4)) ||
      rule.corrects != bool(node.optionalInput(5)))
    rule.refuseInputs();
  StringRef gate = node.choice("gate_activation",
                               {"none", "softplus", "qwen", "sigmoid", "kda"});
  bool isSquashed =
      node.choice("beta_activation", {"none", "sigmoid"}) == "sigmoid";
  for (StringRef name : {"chunk_size", "gate_lower_bound"})
    node.ignore(name); // a hint about speed, and what only one gate reads
  if (rule.decays)
    all.decay = byHeads(readDecay(gate));
  if (rule.corrects) {
    Tensor rate = b.requireShape(b.cast(node.floatInput(5), b.floatType()),
                                 nn::join(tokenShape, heads), "beta");
    rate = isSquashed ? b.create<nn::SigmoidOp>(rate) : rate;
    all.rate = byHeads(b.insertAxis(rate, rate.rank()));
  }
  return all;
}

/// What replays each of the first `capacity` tokens: the factors of the decay,
/// the keys and what is added under them, each as `[batch, capacity, size]`.
static Tensors recordTokens(GraphBuilder &b, LinearTokens tokens, Tensor state,
                            const Dim &keyHeads, int64_t capacity) {
  tokens = tokens.slice(b, 2, 0, nn::min(tokens.count(), capacity));
  for (Tensor *x : tokens.tensors())
    *x = b.slice(b.pad(*x, 2, 0, capacity), 2, 0, capacity);
  Dim batch = state.size(0), heads = state.size(1);
  Tensor added =
      traceLinearly(b, tokens, state, /*keepsStates=*/false).additions;
  Tensors records{
      tokens.decay ? b.exp(tokens.decay)
                   : b.full({batch, heads, capacity, 1}, b.floatType(), 1),
      b.slice(tokens.key, 1, 0, keyHeads, nn::floorDiv(heads, keyHeads)),
      b.moveAxis(added, 0, 2)};
  for (Tensor &record : records)
    record = mergeHeads(b, record);
  return records;
}

static void convertGatedDeltaNet(Node &node, GraphBuilder &b) {
  DeltaNetInputs inputs(node, b);
  int64_t capacity = readRecordedTokens(node, "state_update_capacity");
  Dim count = nn::product(inputs.tokenShape), batch = inputs.tokenShape.front(),
      length = inputs.tokenShape.back();
  Tensor bounds = node.optionalInput(3), state = node.optionalInput(6);
  if (bounds) {
    bounds = readSequenceBounds(b, bounds, count, "cu_seqlens");
    batch = bounds.size(0) - 1;
  } else if (inputs.tokenShape.size() == 1) {
    batch = node.floatInput(6, /*minRank=*/4).size(0);
    length = nn::floorDiv(count, nn::max(batch, 1));
    b.require(nn::isEqual(batch * length, count),
              "{} tokens are not {} sequences of one length", {count, batch});
  }
  Shape shape{batch, inputs.heads, inputs.width, inputs.depth};
  state = state ? b.requireShape(b.cast(node.floatInput(6), b.floatType()),
                                 shape, "initial_state")
                : b.full(shape, b.floatType(), 0);
  state = b.moveAxis(state, 2, 3);

  // The output, the last state, and the records.
  auto attend = [&](const LinearTokens &tokens, Tensor past) {
    auto [y, present] = attendLinearly(b, tokens, past);
    Tensors all{
        b.reshape(y, {y.size(0) * y.size(1), inputs.heads * inputs.width}),
        present};
    if (capacity)
      all.append(recordTokens(b, tokens, past, inputs.keyHeads, capacity));
    return all;
  };
  Tensors results;
  Tensor lengths = b.index(length);
  if (bounds) {
    LinearTokens all = inputs.tokens(1, count);
    lengths = b.sub(b.slice(bounds, 0, 1, batch), b.slice(bounds, 0, 0, batch));
    auto body = [&](const Dim &sample, ArrayRef<Tensor> carried) {
      auto read = [&](Tensor x) {
        return nn::max(b.readIntegers(b.pick(x, 0, sample)).front(), 0);
      };
      Dim first = read(bounds), own = read(lengths);
      Tensors next =
          attend(all.slice(b, 2, first, own), b.slice(state, 0, sample, 1));
      next[0] =
          b.scatter(carried[0], b.add(b.iota(own), b.index(first)), next[0]);
      return next;
    };
    results = repeat(
        b, batch,
        b.full({count, inputs.heads * inputs.width}, b.floatType(), 0), body);
    for (Tensor &collected : llvm::drop_begin(results))
      collected = b.slice(b.pick(collected, 1, 0), 0, 0, batch);
  } else {
    results = attend(inputs.tokens(batch, length), state);
  }

  Tensor y = b.reshape(
      results[0], nn::join(inputs.tokenShape, {inputs.heads, inputs.width}));
  node.setOutput(b.cast(scaleLinearOutput(node, b, y, inputs.depth),
                        node.input(0).elementType()));
  node.setOutput(b.moveAxis(results[1], 2, 3), 1);
  if (!capacity)
    return node.setOutput(b.full({batch, 0}, b.floatType(), 0), 2);
  Tensor isKept = isCaptured(node, b, 9, lengths, batch, capacity);
  if (Tensor isActive = node.optionalInput(10))
    isKept = b.both(
        isKept, convertType(b, b.requireScalar(isActive, "state_update_active"),
                            b.boolType()));
  Tensors records(ArrayRef(results).drop_front(2));
  for (Tensor &record : records)
    record = b.reshape(b.select(isKept, record, 0.0),
                       {batch, capacity * record.size(2)});
  node.setOutput(b.concat(records, 1), 2);
}

void registerGatedDeltaNet(Registry &registry) {
  registry.add("com.microsoft.GatedDeltaNet", 1, convertGatedDeltaNet);
}

} // namespace oc::frontend
