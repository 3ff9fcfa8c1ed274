// From the outside in, the loops are over: the batch; blocks of rows that fit
// the L2 cache; blocks of columns, a tile wide; the row block's tasks; passes
// over the depth, each with a slab of the right operand that fits the L2 cache;
// and a task's tiles. A tile's sums go through scratch memory, so that the
// epilogue is generated once however many shapes of tile there are.

#include "passes/codegen/Product.h"

#include "passes/codegen/Conversions.h"

namespace oc::codegen {

using namespace nn;

/// Steps of a tile's inner loop that outweigh finding a task's place.
constexpr int64_t taskSteps = 512;
/// Tiles that share a slab, if the sum takes several passes.
constexpr int64_t tilesPerSlab = 12;
/// What a depth that is not known is taken to be.
constexpr int64_t typicalDepth = 256;

void Product::plan() {
  shape = TileShape::choose(kernel.code, rows, columns);
  packed = right.getDefiningOp<UnpackOp>();
  passDepth = depth;
  int64_t steps =
      std::max<int64_t>(product(depth).asConstant().value_or(typicalDepth), 1);
  int64_t bytes = byteWidth(right.elementType());
  int64_t resident = kernel.code.target.residentBytes;

  while (splitAxis + 1 < depth.size() && depth[splitAxis] == 1)
    ++splitAxis;
  int64_t slabBytes = steps * shape.vectors * kernel.code.lanes * bytes;
  int64_t wanted = llvm::divideCeilSigned(slabBytes, resident);
  if (auto size = depth[splitAxis].asConstant();
      size && rows.bounds().high > shape.rows)
    for (int64_t parts = 2; parts <= 2 * wanted && passes < wanted; ++parts)
      if (*size % parts == 0)
        passes = parts;
  passDepth[splitAxis] = floorDiv(depth[splitAxis], passes);

  tilesPerTask =
      passes > 1 ? tilesPerSlab : llvm::divideCeilSigned(taskSteps, steps);
  tilesPerTask = std::min(tilesPerTask, tilesPerSlab);
  // The taps of a window mostly read the same rows again.
  int64_t rowBytes =
      std::max<int64_t>(depth.back().asConstant().value_or(typicalDepth), 1) *
      bytes;
  int64_t taskBytes = tilesPerTask * shape.rows * rowBytes;
  tasksPerBlock = llvm::divideCeilSigned(resident, taskBytes);
  // Weights that do not stay in the cache are read again for each block.
  tasksPerBlock = std::max(
      tasksPerBlock, llvm::divideCeilSigned(2 * tilesPerSlab, tilesPerTask));
}

/// Where a tile starts to prefetch the next slab of packed weights. Each tile
/// takes half a panel, so that the slab arrives at a steady pace.
Dim Product::upcomingWeights(const Place &place) {
  int64_t width = shape.vectors * kernel.code.lanes;
  int64_t panels = llvm::divideCeilSigned(width, Target::panelWidth);
  Dim share = min(place.turn, 2 * panels - 1);
  Dim nextPass = place.pass + 1, wraps = floorDiv(nextPass, passes);
  Dim column = place.batch * columns + place.firstVector * kernel.code.lanes +
               wraps * width;
  Dim panel = floorDiv(column, Target::panelWidth) + floorDiv(share, 2);
  Dim halves = (panel * passes + mod(nextPass, passes)) * 2 + mod(share, 2);
  return space.pin(halves, maxAxisSize) * product(passDepth) *
         (Target::panelWidth / 2);
}

void Product::accumulate(RegisterTile &tile, const Place &place) {
  int64_t lanes = kernel.code.lanes;
  Dim vectorCount = ceilDiv(columns, lanes);
  Index tileColumns;
  SmallVector<Mask> masks;
  for (int64_t i = 0; i < shape.vectors; ++i) {
    // A tile that reaches past the last vector computes that one again.
    Dim vector = place.firstVector + i;
    if (mod(vectorCount, shape.vectors) != 0)
      vector = space.pin(min(vector, vectorCount - 1), vectorCount);
    tileColumns.push_back(vector * lanes + space.lane());
    bool isWhole = packed || mod(columns, lanes) == 0;
    masks.push_back(isWhole ? Mask()
                            : space.below(tileColumns.back(), columns));
  }
  bool prefetches = packed && packed.getAxis() == 0 &&
                    tile.shape.rows == shape.rows && shape.rows > 1 &&
                    isa<BlockArgument>(packed.getInput());
  Dim upcoming = prefetches ? upcomingWeights(place) : 0;

  auto inDepth = [&](Index step) {
    if (splitAxis < step.size())
      step[splitAxis] += place.pass * passDepth[splitAxis];
    return step;
  };
  tile.loops(ArrayRef(passDepth).drop_back(), [&](const Index &outer) {
    SmallVector<RowReader> readers;
    for (int64_t row = 0; row < tile.shape.rows; ++row)
      readers.push_back(
          readRow(place.batch, place.firstRow + row, inDepth(outer)));
    tile.loops(passDepth.back(), [&](const Index &inner) {
      Index step = join(outer, inner), position = inDepth(step);
      if (prefetches)
        kernel.elements.bufferOf(packed.getInput())
            .prefetch(upcoming +
                      linearize(step, passDepth) * (Target::panelWidth / 2));
      tile.accumulate(
          [&](int64_t row) { return readers[row](position.back()); },
          [&](int64_t i) {
            return kernel.elements.get(
                right, rightIndex(place.batch, position, tileColumns[i]),
                masks[i]);
          });
    });
  });
}

void Product::finishRows(const Place &place, const Dim &count,
                         const Dim &offset) {
  int64_t lanes = kernel.code.lanes, width = shape.vectors * lanes;
  Dim first = place.firstVector * lanes;
  space.loop(count, {}, [&](const Dim &i) {
    Dim row = space.pin(place.firstRow + i, rows);
    auto finish = [&](const Dim &column, Mask mask) {
      Number sum = sums.load(offset + i * width + column);
      kernel.finish(resultIndex(place.batch, row, first + column),
                    roundTo(sum, right.elementType()), mask);
    };
    if (mod(columns, width) == 0)
      space.vectorLoop(width, {}, finish);
    else if (mod(columns, lanes) == 0)
      space.vectorLoop(min(floorDiv(columns - first, lanes), shape.vectors) *
                           lanes,
                       {}, finish);
    else
      space.vectorLoop(min(columns - first, width), {}, finish);
  });
}

void Product::emitTask(const Dim &batch, const Dim &columnBlock,
                       const Dim &firstTile, const Dim &firstTurn) {
  int64_t width = shape.vectors * kernel.code.lanes;
  Dim tiles = tilesPerTask == 1
                  ? 1
                  : min(ceilDiv(rows, shape.rows) - firstTile, tilesPerTask);
  space.loops({passes, tiles}, {}, [&](const Index &step) {
    const Dim &pass = step[0], &number = step[1];
    Place place{batch, (firstTile + number) * shape.rows,
                columnBlock * shape.vectors, pass,
                passes > 1 ? number : firstTurn + number};
    Dim count =
        mod(rows, shape.rows) == 0
            ? shape.rows
            : space.pin(min(rows - place.firstRow, shape.rows), shape.rows + 1);
    Dim offset = passes > 1 ? number * shape.rows * width : 0;
    coverRows(
        space, count, shape.rows, rows, [&](const Dim &first, int64_t height) {
          RegisterTile tile(space, {height, shape.vectors},
                            right.elementType());
          space.when(isLess(0, pass), tile.sums,
                     [&] { tile.load(sums, offset + first * width, width); });
          Place part = place;
          part.firstRow += first;
          accumulate(tile, part);
          tile.store(sums, offset + first * width, width);
        });
    space.when(isLess(passes - 2, pass), {},
               [&] { finishRows(place, count, offset); });
  });
}

void Product::emit() {
  plan();
  int64_t width = shape.vectors * kernel.code.lanes;
  sums = kernel.allocateScratch(computeType(right.elementType()),
                                (passes > 1 ? tilesPerTask : 1) * shape.rows *
                                    width);
  Dim rowTasks = ceilDiv(rows, tilesPerTask * shape.rows);
  Dim columnBlocks = ceilDiv(columns, width);
  Dim work = batches * rows * columnBlocks * shape.vectors *
             (floorDiv(product(depth), 2) + 4);

  kernel.forEachTask(
      batches * rowTasks * columnBlocks, work, [&](const Dim &task) {
        Dim perBatch = rowTasks * columnBlocks;
        Dim batch =
            batches == 1 ? 0 : space.pin(floorDiv(task, perBatch), batches);
        Dim rest = space.pin(task - batch * perBatch, perBatch);
        // The last block of rows may be short.
        Dim first =
            floorDiv(rest, columnBlocks * tasksPerBlock) * tasksPerBlock;
        Dim height =
            space.pin(min(rowTasks - first, tasksPerBlock), tasksPerBlock + 1);
        Dim inBlock = space.pin(rest - first * columnBlocks, perBatch);
        Dim columnBlock =
            columnBlocks == 1
                ? 0
                : space.pin(floorDiv(inBlock, height), columnBlocks);
        Dim turn = space.pin(inBlock - columnBlock * height, tasksPerBlock);
        emitTask(batch, columnBlock,
                 space.pin(first + turn, rowTasks) * tilesPerTask,
                 turn * tilesPerTask);
      });
}

} // namespace oc::codegen
