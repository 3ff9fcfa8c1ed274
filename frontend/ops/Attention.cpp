#include "frontend/ops/Attention.h"

#include "frontend/graph/Registry.h"
#include "frontend/ops/Bounds.h"

#include "onnx/onnx_pb.h"

namespace oc::frontend {

Tensor splitHeads(GraphBuilder &b, Tensor x, int64_t heads) {
  b.require(x.rank() == 3 && heads > 0
                ? nn::isEqual(nn::mod(x.size(2), heads), 0)
                : 0,
            "shape {} cannot be split into {} heads", {x.shape(), Dim(heads)});
  return b.transpose(b.reshape(x, {x.size(0), x.size(1), heads,
                                   nn::floorDiv(x.size(2), heads)}),
                     {0, 2, 1, 3});
}

Tensor mergeHeads(GraphBuilder &b, Tensor x) {
  return b.reshape(b.transpose(x, {0, 2, 1, 3}),
                   {x.size(0), x.size(2), x.size(1) * x.size(3)});
}

Tensor appendToPast(GraphBuilder &b, Tensor past, Tensor fresh) {
  if (!past)
    return fresh;
  GraphBuilder::requireSameType(past, fresh);
  Shape shape = fresh.shape();
  shape[2] = past.rank() == 4 ? past.size(2) : 0;
  return b.concat({b.requireShape(past, shape, "the past"), fresh}, 2);
}

std::array<Tensor, 2> pastInputs(Node &node, size_t number) {
  if (!node.optionalInput(number) && !node.optionalInput(number + 1))
    return {};
  return {node.floatInput(number, 4), node.floatInput(number + 1, 4)};
}

Dim rotatedPairs(Node &node, GraphBuilder &b, Tensor x) {
  int64_t given = integerIn(node, "rotary_embedding_dim", 0, INT32_MAX, 0);
  Dim rotated = given > 0 ? Dim(given) : x.size(3);
  b.require(nn::isEqual(nn::mod(rotated, 2), 0),
            "{} elements cannot be rotated in pairs", {rotated});
  return nn::floorDiv(rotated, 2);
}

Tensor rotate(GraphBuilder &b, Tensor x, Tensor cosines, Tensor sines,
              bool isInterleaved) {
  b.require(cosines.rank() == 3 ? nn::isLess(2 * cosines.size(2), x.size(3) + 1)
                                : 0,
            "cosines of shape {} do not fit heads of shape {}",
            {cosines.shape(), x.shape()});
  cosines = b.requireSize(cosines, 1, x.size(2), "the tensor of cosines");
  Dim pairs = cosines.size(2);
  auto part = [&](int64_t which) {
    return b.widen(b.slice(x, 3, isInterleaved ? which : which * pairs, pairs,
                           isInterleaved ? 2 : 1));
  };
  Tensor first = part(0), second = part(1);
  sines = b.requireShape(sines, cosines.shape(), "the sines");
  cosines = b.broadcastOnto(b.insertAxis(b.widen(cosines), 1), first.shape(),
                            "the cosines");
  sines = b.broadcast(b.insertAxis(b.widen(sines), 1), first.shape());
  Tensors parts{b.sub(b.mul(first, cosines), b.mul(second, sines)),
                b.add(b.mul(first, sines), b.mul(second, cosines))};
  if (isInterleaved)
    parts = {b.reshape(
        b.concat({b.insertAxis(parts[0], 4), b.insertAxis(parts[1], 4)}, 4),
        {x.size(0), x.size(1), x.size(2), 2 * pairs})};
  parts.push_back(b.widen(b.slice(x, 3, 2 * pairs, x.size(3) - 2 * pairs)));
  return b.cast(b.concat(parts, 3), x.elementType());
}

Tensor rotateAt(GraphBuilder &b, Tensor x, Tensor positions, Tensor cosines,
                Tensor sines, bool isInterleaved) {
  b.require(cosines.rank() == 2,
            "the table of cosines has shape {}, but must be a matrix",
            {cosines.shape()});
  sines = b.requireShape(sines, cosines.shape(), "the table of sines");
  requireBelow(b, positions, cosines.size(0), "a position");
  return rotate(b, x, b.gather(cosines, positions, 0),
                b.gather(sines, positions, 0), isInterleaved);
}

static void convertRotaryEmbedding(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0), cosines = node.floatInput(1, 2),
         sines = node.floatInput(2), positions = node.optionalInput(3);
  int64_t heads = integerIn(node, "num_heads", 0, INT32_MAX, 0);
  Tensor y = x.rank() == 4 ? x : splitHeads(b, x, heads);
  cosines = b.requireSize(cosines, cosines.rank() - 1, rotatedPairs(node, b, y),
                          "cos_cache");
  bool isInterleaved = node.strictFlag("interleaved");
  y = positions ? rotateAt(b, y, positions, cosines, sines, isInterleaved)
                : rotate(b, y, cosines, sines, isInterleaved);
  node.setOutput(x.rank() == 4 ? y : mergeHeads(b, y));
}

AttentionBias::AttentionBias(GraphBuilder &b, Tensor query, Tensor key)
    : shape{query.size(0), query.size(1), query.size(2), key.size(2)}, b(b),
      type(nn::computeType(query.elementType())) {}

void AttentionBias::add(Tensor bias) {
  b.broadcastOnto(bias, shape, "the mask");
  bias = b.cast(bias, type);
  sum = sum ? b.add(sum, bias) : bias;
}

void AttentionBias::allowOnly(Tensor isAllowed, double penalty) {
  add(b.select(isAllowed, b.full({}, type, 0), penalty));
}

Tensor AttentionBias::isBlind(double masked) {
  Tensor sums = sum.rank() ? sum : b.flatten(sum);
  return b.lessEqual(b.reduce(nn::Reduction::Max, sums, sums.rank() - 1),
                     masked);
}

Attended attend(GraphBuilder &b, Tensor query, Tensor key, Tensor value,
                const AttentionBias &bias, std::optional<double> scale,
                double softcap) {
  GraphBuilder::requireSameType(query, key);
  Dim batch = query.size(0), heads = key.size(1), size = query.size(3);
  key = b.requireShape(key, {batch, heads, key.size(2), size}, "the key");
  value = b.requireShape(value, {batch, heads, key.size(2), value.size(3)},
                         "the value");
  Dim sharing = nn::floorDiv(query.size(1), heads);
  b.require(nn::isEqual(sharing * heads, query.size(1)),
            "{} query heads cannot share {} key heads", {query.size(1), heads});
  auto grouped = [&](Tensor x) {
    return b.reshape(x, {batch, heads, sharing * x.size(2), x.size(3)});
  };
  auto ungrouped = [&](Tensor x) {
    return b.reshape(x, {batch, query.size(1), query.size(2), x.size(3)});
  };

  Tensor scores = b.create<nn::MatMulOp>(
      grouped(b.widen(query)), b.transpose(b.widen(key), {0, 1, 3, 2}));
  if (!scale && size.isConstant())
    scale = 1 / std::sqrt(static_cast<double>(size.getOffset()));
  scores =
      scale ? b.mul(scores, *scale)
            : b.div(scores,
                    b.create<nn::SqrtOp>(b.scalar(size, scores.elementType())));
  Tensor capped =
      softcap > 0 ? b.mul(b.create<nn::TanhOp>(b.div(scores, softcap)), softcap)
                  : scores;
  Tensor biased =
      bias.sum ? b.add(capped, grouped(b.broadcast(bias.sum, bias.shape)))
               : capped;
  Tensor weights = b.create<nn::SoftmaxOp>(biased, Axes{3});
  Tensor output =
      b.create<nn::MatMulOp>(weights, b.cast(value, weights.elementType()));
  return {ungrouped(scores), ungrouped(capped), ungrouped(biased),
          ungrouped(weights), ungrouped(output)};
}

/// A mask that is too short excludes the remaining keys.
static void addMask(GraphBuilder &b, AttentionBias &bias, Tensor mask) {
  bool isBoolean = mask.elementType() == b.boolType();
  if (mask.rank() > 0 && mask.size(-1) != bias.shape[3]) {
    b.require(1 - nn::isLess(bias.shape[3], mask.size(-1)),
              "the mask has shape {}, but there are only {} keys",
              {mask.shape(), bias.shape[3]});
    Tensor excluded = isBoolean ? b.full({}, b.boolType(), 0)
                                : b.full({}, mask.elementType(), -HUGE_VAL);
    mask = b.pad(mask, mask.rank() - 1, 0,
                 nn::max(bias.shape[3] - mask.size(-1), 0), excluded);
    mask = b.slice(mask, mask.rank() - 1, 0, bias.shape[3]);
  }
  isBoolean ? bias.allowOnly(mask) : bias.add(mask);
}

/// Allows each query the keys around its own position, which starts at `first`.
/// Returns whether the node has a window, which may hold no key.
static bool addWindow(Node &node, GraphBuilder &b, AttentionBias &bias,
                      Tensor first) {
  auto reach = [&](StringRef name) {
    return node.opset() < 25 ? -1 : integerIn(node, name, -1, INT32_MAX, -1);
  };
  int64_t left = reach("left_window_size"), right = reach("right_window_size");
  if (node.strictFlag("is_causal"))
    right = 0;
  auto shifted = [&](int64_t shift) {
    return b.add(bias.queries(), b.add(first, b.index(shift)));
  };
  if (left >= 0)
    bias.allowOnly(b.lessEqual(shifted(-left), bias.keys()));
  if (right >= 0)
    bias.allowOnly(b.lessEqual(bias.keys(), shifted(right)));
  return left >= 0;
}

/// Whether `softmax_precision` asks for more than all types are computed in.
static bool needsDoubles(Node &node) {
  using onnx::TensorProto;
  int64_t code = node.integer("softmax_precision", 0);
  if (!llvm::is_contained({TensorProto::UNDEFINED, TensorProto::FLOAT,
                           TensorProto::FLOAT16, TensorProto::BFLOAT16,
                           TensorProto::DOUBLE},
                          code))
    refuse("softmax_precision {0} is no floating-point type", code);
  return code == TensorProto::DOUBLE;
}

/// The largest bias that excludes a key. Before opset 25, ONNX Runtime takes
/// the lowest number for minus infinity.
static double maskedBias(Node &node, Type type) {
  if (node.opset() >= 25)
    return -HUGE_VAL;
  return -FloatAttr::getValueAsDouble(
      APFloat::getLargest(cast<FloatType>(type).getFloatSemantics()));
}

static void convertAttention(Node &node, GraphBuilder &b) {
  bool hasHeads = node.floatInput(0).rank() == 4;
  auto operand = [&](size_t number, StringRef headsAttribute) {
    Tensor x = node.floatInput(number);
    if (!hasHeads)
      return splitHeads(b, x, node.integer(headsAttribute));
    b.require(x.rank() == 4, "shape {} lacks the query's four axes",
              {x.shape()});
    return node.has(headsAttribute)
               ? b.requireSize(x, 1, node.integer(headsAttribute), "an input")
               : x;
  };
  Tensor query = operand(0, "q_num_heads"), fresh = operand(1, "kv_num_heads");
  auto [pastKey, pastValue] = pastInputs(node, 4);
  Tensor key = appendToPast(b, pastKey, fresh),
         value = appendToPast(b, pastValue, operand(2, "kv_num_heads"));
  node.setOutput(key, 1);
  node.setOutput(value, 2);

  Type type = query.elementType();
  if (needsDoubles(node)) {
    query = b.cast(query, b.doubleType());
    key = b.cast(key, b.doubleType());
  }
  AttentionBias bias(b, query, key);
  if (Tensor mask = node.optionalInput(3))
    addMask(b, bias,
            mask.elementType() == b.boolType()
                ? mask
                : b.cast(mask, query.elementType()));
  // The queries are the last of the keys that count.
  Tensor lengths = node.optionalInput(6),
         past = b.index(key.size(2) - fresh.size(2));
  if (lengths) {
    if (pastKey)
      refuse("nonpad_kv_seqlen cannot be combined with a past");
    lengths = requireBelow(b, lengths, key.size(2) + 1, "nonpad_kv_seqlen");
    lengths = b.alongAxis(
        b.requireLength(lengths, query.size(0), "nonpad_kv_seqlen"), 0, 4);
    bias.allowOnly(b.less(bias.keys(), lengths));
    past = b.sub(lengths, b.index(query.size(2)));
  }
  bool hasWindow = addWindow(node, b, bias, past);

  auto scale = node.has("scale") ? std::optional<double>(node.real("scale"))
                                 : std::nullopt;
  if (scale && *scale < 0)
    refuse("scale is {0}, but must not be negative", *scale);
  Attended result =
      attend(b, query, key, value, bias, scale, node.real("softcap", 0));
  // A query that may attend to no key gives zeros.
  if (lengths || hasWindow || node.optionalInput(3)) {
    Tensor isBlind = bias.isBlind(maskedBias(node, type));
    for (Tensor *x : {&result.output, &result.weights})
      *x = b.select(isBlind, 0.0, *x);
  }
  node.setOutput(
      b.cast(hasHeads ? result.output : mergeHeads(b, result.output), type));
  Tensor stages[] = {result.scores, result.cappedScores, result.biasedScores,
                     result.weights};
  int64_t mode = node.integer("qk_matmul_output_mode", 0);
  if (mode < 0 || mode >= std::ssize(stages))
    refuse("qk_matmul_output_mode {0} is unknown", mode);
  node.setOutput(b.cast(stages[mode], type), 3);
}

void registerAttention(Registry &registry) {
  registry.add("Attention", 23, convertAttention);
  registry.add("RotaryEmbedding", 23, convertRotaryEmbedding);
  registry.addDefined("ai.onnx.preview.FlexAttention", 1);
}

} // namespace oc::frontend
