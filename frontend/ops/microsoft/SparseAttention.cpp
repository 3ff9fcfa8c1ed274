// Phi-3-small's attention, in which a block of queries sees only some blocks of
// the keys before it.

#include "frontend/builder/SmallTypes.h"
#include "frontend/graph/Registry.h"
#include "frontend/ops/Attention.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/microsoft/Cache.h"
#include "frontend/ops/microsoft/GroupedHeads.h"

namespace oc::frontend {

/// `[layouts, blocks, blocks]` of booleans, from the node's compressed rows.
static Tensor readBlockMasks(Node &node, GraphBuilder &b) {
  Tensor starts = convertType(b, node.input(5), b.int64Type()),
         columns = convertType(b, node.input(6), b.int64Type());
  b.require(starts.rank() == 2 && columns.rank() == 2
                ? nn::isLess(0, starts.size(0)) * nn::isLess(1, starts.size(1))
                : 0,
            "the block indices have shapes {} and {}, but must be matrices "
            "with some blocks",
            {starts.shape(), columns.shape()});
  Dim layouts = starts.size(0), blocks = starts.size(1) - 1,
      entries = columns.size(1);
  columns = b.requireSize(columns, 0, layouts, "block_col_indices");
  Tensor layout = b.positions(columns.shape(), 0);
  auto count = [&](Tensor places, Tensor isValid, const Dim &size, Type type,
                   nn::Reduction kind) {
    places = b.flatten(
        b.select(isValid, b.add(b.mul(layout, b.index(size)), places), -1.0));
    return b.scatter(b.full({layouts * size, 1}, type, 0), places,
                     b.full({places.size(0), 1}, type, 1), kind);
  };

  // An entry's row is the number of rows that have ended before it.
  Tensor ends = b.slice(starts, 1, 1, blocks),
         marks = count(ends, b.isInside(ends, entries), entries, b.int64Type(),
                       nn::Reduction::Sum),
         rows = b.reshape(
             b.create<nn::ScanOp>(nn::Reduction::Sum,
                                  b.reshape(marks, {layouts, entries, 1})),
             columns.shape());
  Tensor masks =
      count(b.add(b.mul(rows, b.index(blocks)), columns),
            b.both(b.isInside(rows, blocks), b.isInside(columns, blocks)),
            blocks * blocks, b.uint8Type(), nn::Reduction::Max);
  return b.cast(b.reshape(masks, {layouts, blocks, blocks}), b.boolType());
}

static void convertSparseAttention(Node &node, GraphBuilder &b) {
  auto [query, key, value] = readGroupedHeads(node, b);
  Tensor pastKey = node.floatInput(3, /*minRank=*/4),
         masks = readBlockMasks(node, b);
  int64_t block = integerIn(node, "sparse_block_size", 1, INT32_MAX);
  Dim batch = query.size(0), heads = query.size(1), count = query.size(2),
      room = pastKey.size(2), layouts = masks.size(0),
      total = b.readInteger(node.input(7), "total_sequence_length"),
      length = nn::max(total, room);
  key = b.requireSize(key, 2, count, "the key");
  value = b.requireSize(value, 2, count, "the value");
  b.require(
      nn::isLess(count, total + 1) *
          nn::isLess(total, masks.size(1) * block + 1),
      "the total is {}, but must be from {} new tokens to {} blocks of {}",
      {total, count, masks.size(1), Dim(block)});
  b.require(nn::isEqual(nn::mod(heads, layouts), 0),
            "{} heads cannot take turns at {} layouts", {heads, layouts});
  StringRef what = "key_total_sequence_lengths";
  Tensor ends = requireWithin(
             b, b.requireLength(b.flatten(node.input(8)), batch, what),
             nn::max(nn::isLess(count, total) * count, 1),
             nn::min(total, room + count) + 1, what),
         used = b.max(b.sub(ends, b.index(count)), 0.0),
         places = b.add(b.insertAxis(used, 1), b.iota(count));
  rotateIfAsked(node, b, query, key, /*tables=*/9, [&] { return places; });

  auto extend = [&](Tensor fresh, size_t which) {
    Cache cache(
        b, b.requireSize(node.floatInput(3 + which, 4), 2, room, "past_value"),
        fresh);
    Tensor present = cache.extend(length, used);
    node.setOutput(present, 1 + which);
    return b.slice(cache.read(present), 2, 0, total);
  };
  Tensor isSeen = b.gather(masks,
                           {b.insertAxis(b.div(places, b.index(block)), 2),
                            b.div(b.iota(total), b.index(block))},
                           1),
         bias = b.select(b.moveAxis(isSeen, 0, 1), b.full({}, b.floatType(), 0),
                         nn::lowestPeak(b.floatType()));
  bias =
      b.broadcast(b.insertAxis(bias, 1),
                  {batch, nn::floorDiv(heads, layouts), layouts, count, total});
  KeyRun run{.key = extend(key, 0),
             .value = extend(value, 1),
             .firsts = b.fullLike(places, 0),
             .ends = b.min(b.add(places, 1.0), b.insertAxis(ends, 1)),
             .bias = b.reshape(bias, {batch, heads, count, total}),
             .span = total};
  GroupedQueries queries(node, b, query, key.size(1));
  Tensor y = queries.ungroup(queries.attend(run).output);
  node.setOutput(b.cast(mergeHeads(b, y), query.elementType()));
}

void registerSparseAttention(Registry &registry) {
  registry.add("com.microsoft.SparseAttention", 1, convertSparseAttention,
               "The blocks that a query does not see are masked, not skipped.");
}

} // namespace oc::frontend
