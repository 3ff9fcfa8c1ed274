// ONNX Runtime's attention for decoders: query heads share the heads of a
// cache, which the operator also extends.

#include "dialects/nn/AttentionParts.h"
#include "frontend/graph/Registry.h"
#include "frontend/ops/Attention.h"
#include "frontend/ops/Bounds.h"

namespace oc::frontend {

/// Puts each sample's `fresh` rows after its `used` rows of the past.
static Tensor extendCache(GraphBuilder &b, Tensor past, Tensor fresh,
                          Tensor used, const Dim &length) {
  Shape shape = fresh.shape();
  shape[2] = past ? past.size(2) : 0;
  past = past ? b.requireShape(past, shape, "the past")
              : b.full(shape, fresh.elementType(), 0);
  GraphBuilder::requireSameType(past, fresh);
  shape[2] = length;
  return b.create<nn::AppendOp>(nn::tensorType(shape, fresh.elementType()),
                                past, fresh, used, /*drops=*/Value(),
                                /*axis=*/2);
}

/// The query, key and value, with their heads.
static std::array<Tensor, 3> groupedHeads(Node &node, GraphBuilder &b) {
  int64_t heads = integerIn(node, "num_heads", 1, INT32_MAX),
          keyHeads = integerIn(node, "kv_num_heads", 1, INT32_MAX);
  if (node.optionalInput(1) || node.optionalInput(2))
    return {splitHeads(b, node.floatInput(0), heads),
            splitHeads(b, node.floatInput(1), keyHeads),
            splitHeads(b, node.floatInput(2), keyHeads)};
  Tensor all = splitHeads(b, node.floatInput(0), heads + 2 * keyHeads);
  return {b.slice(all, 1, 0, heads), b.slice(all, 1, heads, keyHeads),
          b.slice(all, 1, heads + keyHeads, keyHeads)};
}

/// The positions by which to rotate, if not `places`, those in the cache. In a
/// first prompt, all samples count up from the very first of `position_ids`.
static Tensor rotaryPositions(Node &node, GraphBuilder &b, Tensor places,
                              Tensor isPrompt) {
  Tensor given = node.optionalInput(9);
  if (!given)
    return places;
  given = b.requireShape(given, places.shape(), "position_ids");
  Tensor first = b.gather(b.flatten(given), b.fullLike(places, 0), 0);
  return b.select(isPrompt, b.add(first, places), given);
}

namespace {
/// For each query of `[batch, count]`, a range of keys.
struct Sight {
  Tensor firsts, ends;
  /// Its greatest length, or -1.
  int64_t window;
};
} // namespace

/// Each query sees the keys up to its place, but none after `last`. With
/// `stopsWindow`, neither does its window slide on through a prompt's padding.
static Sight findSight(Node &node, GraphBuilder &b, Tensor places, Tensor last,
                       bool stopsWindow) {
  bool isCausal = node.strictFlag("causal", true);
  int64_t window = integerIn(node, "local_window_size", -1, INT32_MAX, -1);
  if (window == 0 || (window > 0 && !isCausal))
    refuse("local_window_size is {0}, but must be -1, or positive and causal",
           window);
  last = b.broadcast(b.insertAxis(last, 1), places.shape());
  Tensor newest = isCausal ? b.min(places, last) : last;
  return {window < 0
              ? b.fullLike(places, 0)
              : b.sub(stopsWindow ? newest : places, b.index(window - 1)),
          b.add(newest, 1.0), window};
}

static void convertGroupQueryAttention(Node &node, GraphBuilder &b) {
  for (StringRef name : {"smooth_softmax", "qk_output", "sliding_window_cache",
                         "kv_cache_bit_width"})
    refuseFlag(node, name);
  for (StringRef name : {"k_quant_type", "v_quant_type"})
    node.choice(name, {"NONE"});
  node.ignore("qk_norm_epsilon"); // the weights that it goes with are refused
  auto [query, key, value] = groupedHeads(node, b);
  auto [pastKey, pastValue] = pastInputs(node, 3);
  Dim batch = query.size(0), count = query.size(2), fresh = key.size(2),
      room = pastKey ? pastKey.size(2) : 0,
      total = b.readInteger(node.input(6), "total_sequence_length"),
      length = nn::max(total, room);
  b.require(nn::isLess(0, count) * nn::isLess(count, total + 1),
            "{} new tokens do not fit a total of {}", {count, total});

  // A layer that shares another's cache has no keys, and finds them in the
  // past.
  b.require(nn::max(nn::isEqual(fresh, count), nn::isEqual(fresh, 0)),
            "{} queries need as many keys or none, but have {}",
            {count, fresh});
  key = b.requireShape(key, {batch, key.size(1), fresh, query.size(3)},
                       "the key");
  value = b.requireShape(value, {batch, key.size(1), fresh, value.size(3)},
                         "the value");
  if (pastKey)
    pastValue = b.requireSize(pastValue, 2, room, "past_value");

  // In a first prompt, the lengths tell only where the padding starts.
  Tensor last = b.requireLength(b.flatten(node.input(5)), batch, "seqlens_k"),
         addend = node.optionalInput(10);
  last = requireWithin(b, last, nn::isLess(count, total) * (count - 1),
                       nn::min(addend ? total : length, room + fresh),
                       "seqlens_k");
  Tensor isPrompt = b.equal(b.index(count), b.index(total)),
         used = b.select(isPrompt, 0.0, b.sub(last, b.index(count - 1))),
         places = b.add(b.insertAxis(used, 1), b.iota(count));
  if (bool isInterleaved = node.strictFlag("rotary_interleaved");
      node.strictFlag("do_rotary")) {
    Tensor positions = rotaryPositions(node, b, places, isPrompt);
    for (Tensor *x : {&query, &key})
      *x = rotateAt(b, *x, b.slice(positions, 1, 0, x->size(2)),
                    node.floatInput(7), node.floatInput(8), isInterleaved);
  }
  if (fresh != count)
    used = b.select(b.equal(b.index(fresh), 0.0), b.add(last, 1.0), used);
  node.setOutput(key = extendCache(b, pastKey, key, used, length), 1);
  node.setOutput(value = extendCache(b, pastValue, value, used, length), 2);

  // ONNX Runtime has one kernel for causal float32 without a cap, and one for
  // the rest. They differ for a query in the padding, and for one whose keys
  // are all masked.
  float softcap = node.real("softcap", 0);
  bool isPlain =
      query.elementType().isF32() && softcap == 0 && node.flag("causal", true);
  Sight sight = findSight(node, b, places, last, /*stopsWindow=*/!isPlain);

  // The queries of the heads that share keys are the rows of one matrix.
  Dim heads = query.size(1), sharing = nn::floorDiv(heads, key.size(1)),
      size = query.size(3);
  b.require(nn::isEqual(sharing * key.size(1), heads),
            "{} query heads cannot share {} key heads", {heads, key.size(1)});
  GraphBuilder::requireSameType(query, key);
  Shape queries{batch, heads, count}, rows{batch, key.size(1), sharing * count};
  auto grouped = [&](Tensor x, ArrayRef<Dim> inner = {}) {
    return b.reshape(b.broadcast(x, nn::join(queries, inner)),
                     nn::join(rows, inner));
  };
  nn::AttentionOperands operands{
      .query = grouped(b.widen(query), size),
      .key = b.transpose(b.widen(key), {0, 1, 3, 2}),
      .value = b.cast(value, nn::computeType(query.elementType())),
      .firsts = grouped(b.insertAxis(sight.firsts, 1)),
      .ends = grouped(b.insertAxis(sight.ends, 1)),
      .cap = softcap};
  if (float scale = node.real("scale", 0); scale != 0)
    operands.scale = scale;
  else if (size.isConstant())
    operands.scale = 1 / std::sqrt(static_cast<double>(size.getOffset()));
  else
    operands.query = b.div(
        operands.query, b.sqrt(b.scalar(size, operands.query.elementType())));
  if (addend) {
    b.require(addend.rank() == 4 ? 1 - nn::isLess(addend.size(3), total) : 0,
              "attention_bias has shape {}, but needs four axes and {} keys",
              {addend.shape(), total});
    addend = b.pad(b.slice(addend, 3, 0, total), 3, 0, length - total);
    operands.bias =
        grouped(b.broadcastOnto(b.cast(addend, operands.query.elementType()),
                                nn::join(queries, length), "the mask"),
                length);
  }
  Dim span = sight.window < 0 ? total : nn::min(total, sight.window + count);
  auto [y, peak, weight] = joinParts(b, attendInParts(b, operands, span));
  if (isPlain && (addend || sight.window > 0))
    y = b.select(b.lessEqual(peak, nn::lowestPeak(peak.elementType())), 0.0, y);
  y = b.reshape(y, nn::join(queries, y.size(-1)));
  node.setOutput(b.cast(mergeHeads(b, y), query.elementType()));
}

void registerGroupQueryAttention(Registry &registry) {
  registry.add(
      "com.microsoft.GroupQueryAttention", 1, convertGroupQueryAttention,
      "Smooth softmax, head sinks, norms of the query and key, query_seqlens, "
      "a quantized or windowed cache and the scores as an output are refused.");
}

} // namespace oc::frontend
