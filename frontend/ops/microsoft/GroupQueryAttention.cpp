// ONNX Runtime's attention for decoders: query heads share the heads of a
// cache, which the operator also extends.

#include "frontend/graph/Registry.h"
#include "frontend/ops/Attention.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/microsoft/Cache.h"
#include "frontend/ops/microsoft/Fused.h"
#include "frontend/ops/microsoft/GroupedHeads.h"

namespace oc::frontend {

/// A sliding cache that starts from an empty past has this many rows beyond its
/// window, and so moves its rows once in as many steps.
constexpr int64_t slidingSlack = 64;

namespace {
class GroupQueryAttention {
public:
  GroupQueryAttention(Node &node, GraphBuilder &b);
  void convert();

private:
  enum Input : uint8_t {
    PastKey = 3,
    SeqlensK = 5,
    TotalLength,
    CosCache,
    PositionIds = 9,
    AttentionBias,
    HeadSink,
    KeyScale,
    QueryNorm = 14,
    QuerySeqlens = 16
  };

  void readSizes();
  void readLengths();
  void readChunkLengths();
  void normalizeHeads();
  Tensor rotaryPositions();
  Cache readCache(size_t which, Tensor rows);
  Tensor readSinks();
  /// The keys that each query sees, by their positions in the whole sequence.
  KeyRun findSight(bool stopsWindow);
  /// Sets the presents, and gives the run that they are.
  SmallVector<KeyRun, 2> extendCaches(Cache &keys, Cache &values, KeyRun run);
  SmallVector<KeyRun, 2> slidingRuns(Cache &keys, Cache &values,
                                     const KeyRun &sight);
  void slideCaches(Cache &keys, Cache &values);

  Node &node;
  GraphBuilder &b;
  bool isCausal, slides;
  /// The most keys that a query sees, or -1.
  int64_t window;
  Tensor query, key, value, chunks, bias;
  /// The new queries and keys, and the rows of the past and the present.
  Dim count, fresh, room, length;
  Dim total;
  /// For each sample, the position of its last token, and how many came before
  /// this call's.
  Tensor last, used;
  /// `[batch, count]`: the position of each query.
  Tensor places;
  Tensor isPrompt;
};
} // namespace

GroupQueryAttention::GroupQueryAttention(Node &node, GraphBuilder &b)
    : node(node), b(b), isCausal(node.strictFlag("causal", true)),
      slides(node.strictFlag("sliding_window_cache")),
      window(integerIn(node, "local_window_size", -1, INT32_MAX, -1)),
      chunks(node.optionalInput(QuerySeqlens)),
      bias(node.optionalInput(AttentionBias)) {
  if (window == 0 || (window > 0 && !isCausal))
    refuse("local_window_size is {0}, but must be -1, or positive and causal",
           window);
  if (slides && window < 0)
    refuse("sliding_window_cache needs a local_window_size");
  if (chunks && !isCausal)
    refuse("query_seqlens needs causal attention");
  std::tie(query, key, value) = std::tuple_cat(readGroupedHeads(node, b));
}

void GroupQueryAttention::readSizes() {
  count = query.size(2);
  if (node.optionalInput(PastKey) || node.optionalInput(PastKey + 1))
    for (size_t which : {1, 0}) {
      Tensor past = node.input(PastKey + which);
      b.require(past.rank() == 4, "the past has shape {}, but needs four axes",
                {past.shape()});
      room = past.size(2);
    }
  total = b.readInteger(node.input(TotalLength), "total_sequence_length");
  length = slides ? room + nn::isEqual(room, 0) * (window + slidingSlack)
                  : nn::max(total, room);
  b.require(nn::isLess(0, count) *
                (slides && chunks ? 1 : nn::isLess(count, total + 1)),
            "{} new tokens do not fit a total of {}", {count, total});
  if (slides)
    b.require(nn::isLess(window, length + 1),
              "a sliding cache of {} rows cannot hold a window of {}",
              {length, Dim(window)});

  if (slides || chunks) {
    key = b.requireSize(key, 2, count, "the key");
    value = b.requireSize(value, 2, count, "the value");
  }
  // A layer that shares another's cache has no keys, and finds them in the
  // past.
  fresh = key.size(2);
  b.require(nn::max(nn::isEqual(fresh, count), nn::isEqual(fresh, 0)),
            "{} queries need as many keys or none, but have {}",
            {count, fresh});
  if (bias)
    b.require(bias.rank() == 4 ? 1 - nn::isLess(bias.size(3), total) : 0,
              "attention_bias has shape {}, but needs four axes and {} keys",
              {bias.shape(), total});
}

/// In a first prompt, the lengths tell only where the padding starts.
void GroupQueryAttention::readLengths() {
  Dim end = nn::min(bias ? total : length, room + fresh);
  if (slides) {
    end = count + nn::isLess(0, room) * INT32_MAX;
    end = bias ? nn::min(end, total) : end;
  }
  last = requireWithin(b, last, nn::isLess(count, total) * (count - 1), end,
                       "seqlens_k");
  isPrompt = b.equal(b.index(count), b.index(total));
  used = b.sub(last, b.index(count - 1));
  used = slides ? b.max(used, 0.0) : b.select(isPrompt, 0.0, used);
}

/// query_seqlens tells where each sample's padding starts, in any call.
void GroupQueryAttention::readChunkLengths() {
  chunks =
      requireBelow(b, b.requireLength(chunks, query.size(0), "query_seqlens"),
                   count + 1, "query_seqlens");
  last = requireBelow(b, last, total, "seqlens_k");
  used = requireBelow(b, b.sub(b.add(last, 1.0), chunks),
                      (slides ? nn::isLess(0, room) * INT32_MAX : room) + 1,
                      "seqlens_k + 1 - query_seqlens");
}

void GroupQueryAttention::normalizeHeads() {
  float usual = node.real("qk_norm_epsilon", 1e-6F);
  bool hasNorms =
      node.optionalInput(QueryNorm) || node.optionalInput(QueryNorm + 1);
  for (auto [which, x] : llvm::enumerate(std::array{&query, &key})) {
    StringRef name = which ? "k_norm_epsilon" : "q_norm_epsilon";
    float epsilon = node.real(name, usual);
    if (!hasNorms)
      continue;
    if (!(epsilon > 0))
      refuse("{0} is {1:e}, but must be positive", name, epsilon);
    *x = b.mul(normalizeByRms(b, *x, epsilon),
               b.requireLength(node.floatInput(QueryNorm + which), x->size(3),
                               "a norm's weight"));
  }
}

/// In a first prompt, all samples count up from the very first of position_ids.
Tensor GroupQueryAttention::rotaryPositions() {
  Tensor given = node.optionalInput(PositionIds);
  if (!given)
    return chunks ? b.min(places, b.insertAxis(last, 1)) : places;
  given = b.requireShape(given, places.shape(), "position_ids");
  if (chunks)
    return given;
  Tensor first = b.gather(b.flatten(given), b.fullLike(places, 0), 0);
  return b.select(isPrompt, b.add(first, places), given);
}

Cache GroupQueryAttention::readCache(size_t which, Tensor rows) {
  StringRef name = which ? "v_quant_type" : "k_quant_type",
            kind = node.choice(name, {"NONE", "PER_TENSOR", "PER_CHANNEL"});
  int64_t bits = node.integer("kv_cache_bit_width", 0);
  Tensor past = node.optionalInput(PastKey + which), scale;
  if (kind != "NONE")
    scale = node.floatInput(KeyScale + which);
  else if (node.optionalInput(KeyScale + which))
    refuse("the cache has a scale, but {0} is NONE", name);
  if (kind == "PER_TENSOR")
    scale = b.requireScalar(scale, "a cache's scale");
  // A reshape, unlike a slice, lets the cache be updated where it lies.
  if (past)
    past = b.requireShape(
        past, {past.size(0), past.size(1), room, past.size(3)}, "past_value");
  if (chunks) {
    Tensor isPadding =
        b.lessEqual(b.alongAxis(chunks, 0, 4), b.positions(rows.shape(), 2));
    rows = b.select(isPadding, 0.0, rows);
  }
  return {b, past, rows, scale, bits};
}

/// A smooth softmax has a sink of zero.
Tensor GroupQueryAttention::readSinks() {
  bool isSmooth = node.integer("smooth_softmax", 0) == 1;
  if (node.optionalInput(HeadSink))
    return b.requireLength(node.floatInput(HeadSink), query.size(1),
                           "head_sink");
  return isSmooth ? b.full(query.size(1), b.floatType(), 0) : Tensor();
}

/// Each query sees the keys up to its place, but none after the last. With
/// `stopsWindow`, neither does its window slide on through a prompt's padding.
KeyRun GroupQueryAttention::findSight(bool stopsWindow) {
  Tensor newest = b.broadcast(b.insertAxis(last, 1), places.shape());
  newest = isCausal ? b.min(places, newest) : newest;
  return {.firsts = window < 0 ? b.fullLike(places, 0)
                               : b.sub(stopsWindow ? newest : places,
                                       b.index(window - 1)),
          .ends = b.add(newest, 1.0),
          .span = window < 0 ? total : nn::min(total, window + count)};
}

SmallVector<KeyRun, 2>
GroupQueryAttention::extendCaches(Cache &keys, Cache &values, KeyRun run) {
  Tensor starts = fresh == count ? used
                                 : b.select(b.equal(b.index(fresh), 0.0),
                                            b.add(last, 1.0), used);
  auto extend = [&](Cache &cache, size_t output) {
    Tensor present = cache.extend(length, starts);
    node.setOutput(cache.output(present), output);
    return cache.read(present);
  };
  run.key = extend(keys, 1);
  run.value = extend(values, 2);
  if (bias)
    run.bias = b.pad(b.slice(bias, 3, 0, total), 3, 0, length - total);
  return {run};
}

/// A step may evict rows that its first queries see. So they attend to the past
/// and to the fresh rows where those are.
SmallVector<KeyRun, 2> GroupQueryAttention::slidingRuns(Cache &keys,
                                                        Cache &values,
                                                        const KeyRun &sight) {
  auto runOf = [&](Tensor Cache::*rows, Tensor start, Tensor ends) {
    start = b.insertAxis(start, 1);
    Dim size = (keys.*rows).size(2);
    KeyRun run{.key = keys.read(keys.*rows),
               .value = values.read(values.*rows),
               .firsts = b.sub(sight.firsts, start),
               .ends = b.sub(ends, start),
               .span = nn::min(sight.span, size)};
    if (bias) {
      Shape shape{query.size(0), bias.size(1), count, bias.size(3)};
      Tensor all = b.moveAxis(b.broadcastOnto(bias, shape, "the mask"), 3, 1),
             columns = b.add(start, b.iota(size));
      run.bias = b.moveAxis(
          b.gather(all, {b.positions(columns.shape(), 0), columns}, 0), 1, 3);
    }
    return run;
  };
  Tensor oldest = b.sub(used, countResidentRows(b, used, length, window));
  return {runOf(&Cache::past, oldest, b.min(sight.ends, b.insertAxis(used, 1))),
          runOf(&Cache::fresh, used, sight.ends)};
}

/// It comes after the attention, so that the past may be overwritten.
void GroupQueryAttention::slideCaches(Cache &keys, Cache &values) {
  Tensor tokens = b.add(last, 1.0),
         before = countResidentRows(b, used, length, window),
         after = countResidentRows(b, tokens, length, window),
         drops = b.sub(b.add(before, b.sub(tokens, used)), after);
  node.setOutput(keys.output(keys.extend(length, before, drops)), 1);
  node.setOutput(values.output(values.extend(length, before, drops)), 2);
}

void GroupQueryAttention::convert() {
  readSizes();
  last = b.requireLength(b.flatten(node.input(SeqlensK)), query.size(0),
                         "seqlens_k");
  chunks ? readChunkLengths() : readLengths();
  places = b.add(b.insertAxis(used, 1), b.iota(count));
  normalizeHeads();
  rotateIfAsked(node, b, query, key, CosCache,
                [&] { return rotaryPositions(); });
  Cache keys = readCache(0, key), values = readCache(1, value);

  // ONNX Runtime has one kernel for plain causal float32, and one for the rest.
  // They differ for a query in the padding, and for one whose keys are all
  // masked.
  float softcap = node.real("softcap", 0);
  int64_t scoresOutput = integerIn(node, "qk_output", 0, 2, 0);
  Tensor sinks = readSinks();
  bool isPlain = query.elementType().isF32() && isCausal && softcap == 0 &&
                 !sinks && !scoresOutput;
  KeyRun sight = findSight(/*stopsWindow=*/!isPlain);
  SmallVector<KeyRun, 2> runs = slides ? slidingRuns(keys, values, sight)
                                       : extendCaches(keys, values, sight);
  GroupedQueries queries(node, b, query, key.size(1), softcap, keys.scale);
  nn::JoinedParts joined = queries.attend(runs, sinks);
  if (slides)
    slideCaches(keys, values);

  Tensor y = values.scale ? b.mul(joined.output, values.scale) : joined.output;
  if (isPlain && (bias || window > 0))
    y = b.select(b.lessEqual(joined.peak, nn::lowestPeak(y.elementType())), 0.0,
                 y);
  node.setOutput(
      b.cast(mergeHeads(b, queries.ungroup(y)), query.elementType()));
  if (!scoresOutput || !node.wantsOutput(3))
    return;
  if (slides)
    refuse("a sliding cache no longer has the keys for the output of scores");
  Tensor scores =
      queries.score(runs.front(), scoresOutput == 2 ? &joined : nullptr);
  node.setOutput(b.cast(b.slice(queries.ungroup(scores), 3, 0, total),
                        query.elementType()),
                 3);
}

void registerGroupQueryAttention(Registry &registry) {
  registry.add(
      "com.microsoft.GroupQueryAttention", 1,
      [](Node &node, GraphBuilder &b) {
        GroupQueryAttention(node, b).convert();
      },
      "A sliding cache may also start from an empty past, and then gets 64 "
      "rows more than its window.");
}

} // namespace oc::frontend
