// The loops around register tiles.
//
// From the outside in, they are over: the batch; blocks of rows that fit the L2
// cache; blocks of columns, a tile wide; the row block's tasks; passes over the
// depth, each with a slab of the right operand that fits the L2 cache; and a
// task's tiles. The sums go through scratch memory, so that the epilogue is
// generated once however many shapes of tile there are.

#include "passes/codegen/RegisterTile.h"
#include "passes/codegen/Schedules.h"

namespace oc::codegen {

using namespace nn;

/// Steps of a tile's inner loop that outweigh finding a task's place.
constexpr int64_t taskSteps = 512;
/// Tiles that share a slab, if the sum takes several passes.
constexpr int64_t tilesPerSlab = 12;
/// What a depth that is not known is taken to be.
constexpr int64_t typicalDepth = 256;

namespace {

class Product {
public:
  Product(Kernel &kernel, Factors &factors);
  void emit();

private:
  /// Where a tile is.
  struct Place {
    Dim batch, firstRow, firstVector;
    /// The part of the depth, and the tile's number among those that share it.
    Dim pass, turn;
  };

  void emitTask(const Dim &batch, const Dim &columnBlock, const Dim &firstTile, const Dim &firstTurn);
  void accumulate(RegisterTile &tile, const Place &place);
  Dim upcomingWeights(const Place &place);
  void finishRows(const Dim &batch, const Dim &firstRow, const Dim &firstColumn);

  Kernel &kernel;
  IndexSpace &space;
  Factors &factors;
  const Dim &rows, &columns;
  TileShape shape;
  int64_t lanes, width;
  /// The depth is summed in this many passes, each over a part of one axis.
  int64_t passes = 1;
  size_t splitAxis = 0;
  Shape passDepth;
  int64_t tilesPerTask = 1, tasksPerBlock = 1;
  Buffer sums;
};

} // namespace

Product::Product(Kernel &kernel, Factors &factors)
    : kernel(kernel), space(kernel.space), factors(factors), rows(factors.rows),
      columns(factors.columns), shape(TileShape::choose(kernel.code, rows, columns, factors.inWords)),
      lanes(kernel.code.lanes), width(shape.vectors * lanes), passDepth(factors.depth) {
  const Shape &depth = factors.depth;
  int64_t steps = std::max<int64_t>(product(depth).asConstant().value_or(typicalDepth), 1);
  int64_t bytes = factors.inWords ? Target::wordBytes : byteWidth(factors.right.elementType());
  int64_t resident = kernel.code.target.residentBytes;

  while (splitAxis + 1 < depth.size() && depth[splitAxis] == 1)
    ++splitAxis;
  int64_t wanted = llvm::divideCeilSigned(steps * width * bytes, resident);
  if (auto size = depth[splitAxis].asConstant(); size && rows.bounds().high > shape.rows)
    for (int64_t parts = 2; parts <= 2 * wanted && passes < wanted; ++parts)
      if (*size % parts == 0)
        passes = parts;
  passDepth[splitAxis] = floorDiv(depth[splitAxis], passes);

  tilesPerTask = passes > 1 ? tilesPerSlab : llvm::divideCeilSigned(taskSteps, steps);
  tilesPerTask = std::min(tilesPerTask, tilesPerSlab);
  // The taps of a window mostly read the same rows again.
  int64_t rowBytes = std::max<int64_t>(depth.back().asConstant().value_or(typicalDepth), 1) * bytes;
  tasksPerBlock = llvm::divideCeilSigned(resident, tilesPerTask * shape.rows * rowBytes);
  // Weights that do not stay in the cache are read again for each block.
  tasksPerBlock = std::max(tasksPerBlock, llvm::divideCeilSigned(2 * tilesPerSlab, tilesPerTask));
  sums = kernel.allocateScratch(factors.sumType, tilesPerTask * shape.rows * width);
}

/// The step, in half rows of a panel, at which a tile starts to prefetch the
/// next slab of packed weights. Each tile takes half a panel, so that the slab
/// arrives at a steady pace.
Dim Product::upcomingWeights(const Place &place) {
  int64_t panels = llvm::divideCeilSigned(width, Target::panelWidth);
  Dim share = min(place.turn, 2 * panels - 1);
  Dim nextPass = place.pass + 1, wraps = floorDiv(nextPass, passes);
  Dim column = place.batch * columns + place.firstVector * lanes + wraps * width;
  Dim panel = floorDiv(column, Target::panelWidth) + floorDiv(share, 2);
  Dim halves = (panel * passes + mod(nextPass, passes)) * 2 + mod(share, 2);
  return space.pin(halves, maxAxisSize) * product(passDepth);
}

void Product::accumulate(RegisterTile &tile, const Place &place) {
  UnpackOp packed = factors.packed;
  // The last panel is whole, but the scales of quantized weights end early.
  bool isWhole = mod(columns, lanes) == 0 ||
                 (packed && packed.getWidth() % lanes == 0 && !factors.right.getDefiningOp<DequantizeOp>());
  Index tileColumns = tile.columnsFrom(place.firstVector, columns);
  auto masks = llvm::map_to_vector(tileColumns, [&](const Dim &column) {
    return isWhole ? Mask() : space.below(column, columns);
  });

  bool prefetches = packed && packed.getAxis() == 0 && tile.shape.rows == shape.rows &&
                    shape.rows > 1 && isa<BlockArgument>(packed.getInput());
  Dim upcoming = prefetches ? upcomingWeights(place) : 0;
  int64_t halfRow = Target::panelWidth / 2 * (factors.inWords ? Target::wordBytes : 1);
  auto inDepth = [&](Index step) {
    if (splitAxis < step.size())
      step[splitAxis] += place.pass * passDepth[splitAxis];
    return step;
  };
  tile.loops(ArrayRef(passDepth).drop_back(), [&](const Index &outer) {
    SmallVector<Factors::RowReader> readers;
    for (int64_t row = 0; row < tile.shape.rows; ++row)
      readers.push_back(factors.readRow(place.batch, place.firstRow + row, inDepth(outer)));
    tile.loops(passDepth.back(), [&](const Index &inner) {
      Index step = join(outer, inner), position = inDepth(step);
      if (prefetches)
        kernel.elements.bufferOf(packed.getInput()).prefetch((upcoming + linearize(step, passDepth)) * halfRow);
      tile.accumulate([&](int64_t row) { return readers[row](position.back(), {}); },
                      [&](int64_t i) { return factors.readRight(place.batch, position, tileColumns[i], masks[i]); });
    });
  });
}

void Product::finishRows(const Dim &batch, const Dim &firstRow, const Dim &firstColumn) {
  space.loop(min(rows - firstRow, tilesPerTask * shape.rows), {}, [&](const Dim &i) {
    Dim row = space.pin(firstRow + i, rows);
    space.vectorLoop(space.blockLength(columns, firstColumn, width), {}, [&](const Dim &column, Mask mask) {
      factors.finish(batch, row, firstColumn + column, sums.load(i * width + column), mask);
    });
  });
}

void Product::emitTask(const Dim &batch, const Dim &columnBlock, const Dim &firstTile, const Dim &firstTurn) {
  Dim tiles = tilesPerTask == 1 ? 1 : min(ceilDiv(rows, shape.rows) - firstTile, tilesPerTask);
  kernel.code.flushingDenormals(factors.sumType, [&] {
    space.loops({passes, tiles}, {}, [&](const Index &step) {
      const Dim &pass = step[0], &number = step[1];
      Dim firstRow = (firstTile + number) * shape.rows;
      coverRows(space, firstRow, rows, shape.rows, [&](const Dim &first, int64_t height) {
        RegisterTile tile(space, {height, shape.vectors}, factors.sumType, factors.inWords);
        Dim offset = (number * shape.rows + first) * width;
        space.when(isLess(0, pass), tile.sums, [&] { tile.load(sums, offset, width); });
        accumulate(tile, {batch, firstRow + first, columnBlock * shape.vectors, pass,
                          passes > 1 ? number : firstTurn + number});
        tile.store(sums, offset, width);
      });
    });
  });
  finishRows(batch, firstTile * shape.rows, columnBlock * width);
}

void Product::emit() {
  const Dim &batches = factors.batches;
  Dim rowTasks = ceilDiv(rows, tilesPerTask * shape.rows);
  Dim columnBlocks = ceilDiv(columns, width);
  Dim work = batches * rows * columnBlocks * shape.vectors * (floorDiv(product(factors.depth), 2) + 4);
  kernel.forEachTask(batches * rowTasks * columnBlocks, work, [&](const Dim &task) {
    Dim perBatch = rowTasks * columnBlocks;
    Dim batch = batches == 1 ? 0 : space.pin(floorDiv(task, perBatch), batches);
    Dim rest = space.pin(task - batch * perBatch, perBatch);
    // The last block of rows may be short.
    Dim first = floorDiv(rest, columnBlocks * tasksPerBlock) * tasksPerBlock;
    Dim height = space.pin(min(rowTasks - first, tasksPerBlock), tasksPerBlock + 1);
    Dim inBlock = space.pin(rest - first * columnBlocks, perBatch);
    Dim columnBlock = columnBlocks == 1 ? 0 : space.pin(floorDiv(inBlock, height), columnBlocks);
    Dim turn = space.pin(inBlock - columnBlock * height, tasksPerBlock);
    emitTask(batch, columnBlock, space.pin(first + turn, rowTasks) * tilesPerTask, turn * tilesPerTask);
  });
}

void emitTiles(Kernel &kernel, Factors &factors) { Product(kernel, factors).emit(); }

} // namespace oc::codegen
