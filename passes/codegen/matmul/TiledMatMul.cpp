// The loops around register tiles.
//
// A task is a tile. From the outside in, the loops are over: the batch; blocks
// of rows that fit the L2 cache; blocks of columns, a tile wide; runs of the
// row block's tiles; passes over the depth, each with a slab of the right
// operand that stays in a cache; and the run's tiles. The sums go through
// scratch memory, so that the epilogue is generated once however many shapes of
// tile there are, unless both they and it are short.
//
// The emitter `sparse` has the same loops, around tiles of one row.

#include "passes/codegen/builder/TruePositions.h"
#include "passes/codegen/matmul/ByteProducts.h"
#include "passes/codegen/matmul/HalfProducts.h"
#include "passes/codegen/matmul/LongSums.h"
#include "passes/codegen/matmul/MatMul.h"
#include "passes/codegen/matmul/RegisterTile.h"
#include "passes/codegen/matmul/SaturationRepair.h"
#include "passes/codegen/matmul/TallMatMul.h"
#include "passes/codegen/matmul/ThinMatMul.h"
#include "passes/target/Tuning.h"

namespace oc::codegen {

using namespace nn;

namespace {

class TiledMatMul {
public:
  TiledMatMul(KernelEmitter &kernel, MatMulOperands &factors);
  Dim countTasks() const { return factors.batches * tiles * columnBlocks; }
  /// Takes up to `most` tasks from `task` on, and returns how many.
  Dim emitTasks(const Dim &task, const Dim &most);

private:
  /// Where a tile is.
  struct Place {
    Dim batch, firstRow, firstVector;
    /// The part of the depth, and the tile's number among those that share it.
    Dim pass, turn;
    /// If set, the tile's products may saturate and are then repaired.
    bool saturates = false;
  };

  /// Tiles below one another. `firstTurn` counts from the start of their block.
  struct Run {
    Dim batch, columnBlock, firstTile, firstTurn, tiles;
  };

  /// The tile's columns, and which lanes of them may be read.
  struct Columns {
    Index positions;
    SmallVector<Mask> masks;
  };

  Index inDepth(const Dim &pass, Index step) const;
  Dim stepsIn(const Dim &pass);
  Columns findColumns(const Place &place);
  SaturationRepair::Rows readRows(const Place &place, int64_t height,
                                  const Index &outer);
  Prepared readRight(const Place &place, const Columns &at, const Index &step,
                     int64_t vector);
  Dim stagedOffset(const Index &step, int64_t vector, int64_t part) const;
  void stageSlab(const Place &place);
  void stageTransposed(const Place &place);
  void emitTile(const Place &place, int64_t height, const Dim &offset);
  Dim emitSaturatingTiles(Place start, const Dim &tiles);
  void emitRun(const Run &run);
  void prefetchResults(const Place &place, int64_t height);
  void accumulate(RegisterTile &tile, const Place &place, const Dim &offset);
  bool hasPanelsInMemory() const {
    return factors.packed && factors.packed.getAxis() == 0 &&
           isa<BlockArgument>(factors.packed.getInput());
  }
  Dim nextSlab(const Place &place, const Dim &panel);
  Dim upcomingWeights(const Place &place);
  void prefetchForRow(const Place &place);
  void prefetchRows(const Place &place, int64_t ahead, int64_t count);
  void finishRows(const Run &run);

  KernelEmitter &kernel;
  IndexSpace &space;
  MatMulOperands &factors;
  const Dim &rows, &columns;
  bool skipsZeros;
  TileShape shape;
  int64_t lanes, width, panels;
  Dim tiles, columnBlocks;
  Passes passes;
  int64_t tilesPerRun, tilesPerBlock;
  Buffer sums;
  /// If set, the sums go from their registers through the epilogue.
  bool finishesTiles = false;
  std::optional<LongSums> longSums;
  int64_t stagedParts;
  Buffer staged;
  /// Where it pays, this takes the place of splitting and staging words.
  std::optional<SaturationRepair> saturation;
};

} // namespace

TiledMatMul::TiledMatMul(KernelEmitter &kernel, MatMulOperands &factors)
    : kernel(kernel), space(kernel.space), factors(factors), rows(factors.rows),
      columns(factors.columns),
      skipsZeros(kernel.schedule.getEmitter() == Emitter::Sparse),
      shape{skipsZeros ? 1 : kernel.schedule.getRows(),
            kernel.schedule.getVectors()},
      lanes(kernel.code.lanes), width(shape.vectors * lanes),
      panels(llvm::divideCeilSigned(width, tuning::panelWidth)),
      tiles(ceilDiv(rows, shape.rows)), columnBlocks(ceilDiv(columns, width)),
      passes(factors.splitDepth(kernel.schedule.getDepth())),
      tilesPerRun(kernel.schedule.getGrain()),
      tilesPerBlock(kernel.schedule.getBlock()),
      stagedParts(factors.countStagedParts(shape.rows)) {
  if (stagedParts)
    staged = kernel.allocateScratch(
        factors.sumType, (product(passes.depth) + lanes) * stagedParts * width);
  if (stagedParts && factors.splitsWords && !factors.left.isFloat() &&
      kernel.code.target.repairsSaturation &&
      product(passes.depth).isConstant() &&
      passes.depth.back().getOffset() >= lanes)
    saturation.emplace(kernel, passes.depth, shape);
  sums =
      kernel.allocateScratch(factors.sumType, tilesPerRun * shape.rows * width);
  finishesTiles =
      passes.count == 1 && mod(columns, width) == 0 &&
      product(factors.depth).bounds().high <= tuning::shallowSteps &&
      kernel.hasShortEpilogue();
  longSums.emplace(kernel, factors.sumType,
                   tilesPerRun * shape.rows * shape.vectors,
                   product(factors.depth));
}

/// The row of the packed weights at which one of the next slab's panels starts.
Dim TiledMatMul::nextSlab(const Place &place, const Dim &panel) {
  Dim nextPass = place.pass + 1,
      column = place.batch * columns + place.firstVector * lanes +
               floorDiv(nextPass, passes.count) * width;
  return space.pin((floorDiv(column, tuning::panelWidth) + panel) *
                           passes.count +
                       mod(nextPass, passes.count),
                   maxAxisSize) *
         product(passes.depth);
}

/// The step, in half rows of a panel, at which a tile starts to prefetch the
/// next slab. Each tile takes half a panel, so that the slab arrives at a
/// steady pace.
Dim TiledMatMul::upcomingWeights(const Place &place) {
  Dim share = min(place.turn, 2 * panels - 1);
  return space.pin(2 * nextSlab(place, floorDiv(share, 2)) +
                       mod(share, 2) * product(passes.depth),
                   maxAxisSize);
}

/// Where zeros are left out, no stream is steady enough for the CPU to follow.
/// A row fetches its share of the next slab, and the row after the next.
void TiledMatMul::prefetchForRow(const Place &place) {
  Dim steps = product(passes.depth);
  if (hasPanelsInMemory()) {
    Dim share =
            ceilDiv(steps, max(min(rows, tilesPerRun), tuning::minSparseRows)),
        first = space.pin(min(place.turn * share, steps), steps + 1),
        start = nextSlab(place, 0) + first;
    space.loop(min(share, steps - first), {}, [&](const Dim &i) {
      for (int64_t panel : llvm::seq(panels))
        kernel.elements.bufferOf(factors.packed.getInput())
            .prefetch((start + i + panel * passes.count * steps) *
                      tuning::panelWidth);
    });
  }
  prefetchRows(place, 2, 1);
}

/// Asks for this pass's part of `count` rows of the left operand, which start
/// `ahead` of the tile's. The parts are too short for the CPU to follow.
void TiledMatMul::prefetchRows(const Place &place, int64_t ahead,
                               int64_t count) {
  space.loop(ceilDiv(passes.depth.back(), tuning::panelWidth), {},
             [&](const Dim &line) {
               Index step(passes.depth.size(), 0);
               step.back() = line * tuning::panelWidth;
               for (int64_t row : llvm::seq(ahead, ahead + count))
                 factors.prefetchLeft(place.batch, place.firstRow + row,
                                      inDepth(place.pass, step));
             });
}

/// The position in the whole depth of a step in a pass, or of its outer axes.
Index TiledMatMul::inDepth(const Dim &pass, Index step) const {
  for (auto [position, part, length] :
       llvm::zip(step, delinearize(pass, passes.grid), passes.depth))
    position += part * length;
  return step;
}

/// Along the last summed axis.
Dim TiledMatMul::stepsIn(const Dim &pass) {
  const Dim &steps = passes.depth.back();
  if (passes.count.isConstant())
    return steps;
  return space.pin(min(factors.depth.back() - pass * steps, steps), steps + 1);
}

TiledMatMul::Columns TiledMatMul::findColumns(const Place &place) {
  bool isWhole = mod(columns, lanes) == 0 || factors.hasWholeVectors;
  Columns found{shape.columnsFrom(space, place.firstVector, columns), {}};
  for (const Dim &column : found.positions)
    found.masks.push_back(isWhole ? Mask() : space.below(column, columns));
  return found;
}

SaturationRepair::Rows TiledMatMul::readRows(const Place &place, int64_t height,
                                             const Index &outer) {
  Dim first = inDepth(place.pass, join(outer, Dim(0))).back();
  SaturationRepair::Rows readers;
  for (int64_t row = 0; row < height; ++row)
    readers.emplace_back(
        [first, read = factors.readRow(place.batch, place.firstRow + row,
                                       inDepth(place.pass, outer))](
            const Dim &step, Mask mask) { return read(first + step, mask); });
  return readers;
}

Prepared TiledMatMul::readRight(const Place &place, const Columns &at,
                                const Index &step, int64_t vector) {
  Lanes x = factors.readRight(place.batch, inDepth(place.pass, step),
                              at.positions[vector], at.masks[vector]);
  if (!factors.splitsWords || place.saturates)
    return {factors.inWords ? splat(x) : x};
  return factors.left.isFloat() ? splitHalves(splat(x))
                                : splitPairs(splat(x), /*isUnsigned=*/false);
}

Dim TiledMatMul::stagedOffset(const Index &step, int64_t vector,
                              int64_t part) const {
  return ((linearize(step, passes.depth) * shape.vectors + vector) *
              stagedParts +
          part) *
             lanes +
         space.lane();
}

/// Reads squares down the columns. Those past the last one repeat it.
void TiledMatMul::stageTransposed(const Place &place) {
  Buffer square = kernel.allocateScratch(factors.sumType, lanes * lanes);
  Dim depth = stepsIn(place.pass);
  space.loop(shape.vectors, {}, [&](const Dim &vector) {
    space.vectorLoop(depth, {}, [&](const Dim &step, Mask mask) {
      auto rows = readTransposed(space, square, [&](const Dim &i) {
        Dim column = min((place.firstVector + vector) * lanes + i, columns - 1);
        return factors.readRight(place.batch, inDepth(place.pass, {step}),
                                 space.pin(column, columns), mask);
      });
      // The slab has room for a last square that is not whole.
      for (auto [i, x] : llvm::enumerate(rows))
        staged.store(stagedOffset({step - space.lane() + int64_t(i)}, 0, 0) +
                         vector * lanes,
                     x);
    });
  });
}

void TiledMatMul::stageSlab(const Place &place) {
  if (factors.isTransposed)
    return stageTransposed(place);
  Columns at = findColumns(place);
  space.loops(ArrayRef(passes.depth).drop_back(), {}, [&](const Index &outer) {
    space.unrolledLoop(
        stepsIn(place.pass), factors.fieldsPerWord, {}, [&](const Dim &inner) {
          Index step = join(outer, inner);
          for (int64_t vector = 0; vector < shape.vectors; ++vector)
            for (auto [part, x] :
                 llvm::enumerate(readRight(place, at, step, vector)))
              staged.store(
                  stagedOffset(step, vector, static_cast<int64_t>(part)), x);
        });
  });
}

void TiledMatMul::accumulate(RegisterTile &tile, const Place &place,
                             const Dim &offset) {
  Columns at = findColumns(place);
  // A short tile may be the only one, and then staging would not pay.
  bool isStaged = stagedParts &&
                  (tile.shape.rows == shape.rows || factors.isStreamed) &&
                  !place.saturates;
  bool prefetches =
      hasPanelsInMemory() && tile.shape.rows == shape.rows && shape.rows > 1;
  Dim upcoming = prefetches ? upcomingWeights(place) : 0;
  int64_t halfRow = tuning::panelWidth / 2 * factors.elementsPerStep;

  tile.loops(ArrayRef(passes.depth).drop_back(), [&](const Index &outer) {
    SaturationRepair::Rows readers = readRows(place, tile.shape.rows, outer);
    auto emitStep = [&](const Dim &inner) {
      Index step = join(outer, inner);
      if (prefetches && mod(inner, 2) != 1)
        kernel.elements.bufferOf(factors.packed.getInput())
            .prefetch(
                floorDiv((upcoming + linearize(step, passes.depth)) * halfRow,
                         factors.fieldsPerWord));
      tile.accumulate([&](int64_t row) { return readers[row](inner, {}); },
                      [&](int64_t vector) {
                        if (!isStaged)
                          return readRight(place, at, step, vector);
                        return llvm::map_to_vector<2>(
                            llvm::seq(stagedParts), [&](int64_t part) {
                              return staged.load(
                                  stagedOffset(step, vector, part));
                            });
                      });
    };
    auto emitSteps = [&](const Dim &first, const Dim &count) {
      auto emitNext = [&](const Dim &i) { emitStep(first + i); };
      // Unrolled, a word is loaded once and its shifts are constants.
      if (skipsZeros)
        forEachTrue(
            space, count,
            [&](const Dim &i, Mask mask) {
              return readers[0](first + i, mask) != 0;
            },
            tile.sums, emitNext);
      else if (factors.fieldsPerWord > 1 && !isStaged)
        space.unrolledLoop(count, factors.fieldsPerWord, tile.sums, emitNext);
      else
        tile.steps(count, emitNext);
    };
    auto emitNeededSteps = [&](const Dim &first, const Dim &count) {
      Lanes isNeeded;
      for (int64_t row : llvm::seq(tile.shape.rows))
        if (Lanes reads = factors.readsInput(place.firstRow + row,
                                             inDepth(place.pass, outer)))
          isNeeded = isNeeded ? isNeeded | reads : reads;
      if (!isNeeded)
        return emitSteps(first, count);
      kernel.code.when(isNeeded, tile.sums, [&] { emitSteps(first, count); });
    };
    longSums->add(tile.sums, offset,
                  place.pass * product(passes.depth) +
                      linearize(join(outer, Dim(0)), passes.depth),
                  stepsIn(place.pass), emitNeededSteps);
    if (saturation && place.saturates)
      saturation->repair(tile, outer, readers,
                         [&](const Index &step, int64_t vector) {
                           return readRight(place, at, step, vector).front();
                         });
  });
}

/// A tile's rows lie far apart, so the CPU does not fetch them by itself.
void TiledMatMul::prefetchResults(const Place &place, int64_t height) {
  int64_t lineElements =
      tuning::cacheLineBytes / byteWidth(kernel.op.getType().getElementType());
  for (int64_t row = 0; row < height; ++row)
    for (int64_t column = 0; column < width; column += lineElements)
      factors.prefetchFinish(place.batch, place.firstRow + row,
                             place.firstVector * lanes + column);
}

void TiledMatMul::finishRows(const Run &run) {
  const Dim &batch = run.batch;
  Dim firstRow = run.firstTile * shape.rows,
      firstColumn = run.columnBlock * width;
  space.loop(
      min(rows - firstRow, run.tiles * shape.rows), {}, [&](const Dim &i) {
        Dim row = space.pin(firstRow + i, rows);
        space.vectorLoop(space.blockLength(columns, firstColumn, width), {},
                         [&](const Dim &column, Mask mask) {
                           factors.finish(batch, row, firstColumn + column,
                                          sums.load(i * width + column), mask);
                         });
      });
}

/// The tile's sums are at `offset` before and after.
void TiledMatMul::emitTile(const Place &place, int64_t height,
                           const Dim &offset) {
  RegisterTile tile(space, {height, shape.vectors}, factors.sumType,
                    factors.inWords);
  if (height == shape.rows && height > 1)
    space.when(isEqual(place.pass, passes.count - 1), {},
               [&] { prefetchResults(place, height); });
  if (skipsZeros)
    prefetchForRow(place);
  else if (height == shape.rows && !factors.packed && passes.count != 1)
    prefetchRows(place, height, height);
  space.when(isLess(0, place.pass), tile.sums,
             [&] { tile.load(sums, offset, width); });
  accumulate(tile, place, offset);
  longSums->finish(tile.sums, offset, isEqual(place.pass, passes.count - 1));
  if (!finishesTiles)
    return tile.store(sums, offset, width);
  for (auto [i, sum] : llvm::enumerate(tile.sums)) {
    auto [row, vector] = std::div(static_cast<int64_t>(i), shape.vectors);
    factors.finish(place.batch, place.firstRow + row,
                   (place.firstVector + vector) * lanes + space.lane(), sum,
                   {});
  }
}

/// Takes the whole tiles from `start` on, unless the first one would need too
/// many repairs. Returns how many it took.
Dim TiledMatMul::emitSaturatingTiles(Place start, const Dim &tiles) {
  if (!saturation)
    return 0;
  start.saturates = true;
  Dim whole = min(floorDiv(rows - start.firstRow, shape.rows), tiles);
  Lanes count = space.evaluate(0);
  space.when(isLess(0, whole), count, [&] {
    Columns at = findColumns(start);
    saturation->survey([&](const Index &step, int64_t vector) {
      return readRight(start, at, step, vector).front();
    });
    Lanes pays = saturation->isRare(
        [&](const Index &outer) { return readRows(start, shape.rows, outer); });
    count = select(pays, space.evaluate(whole), 0);
  });
  Dim taken = space.name(count, tilesPerRun + 1);
  space.loop(taken, {}, [&](const Dim &number) {
    Place place = start;
    place.firstRow += number * shape.rows;
    place.turn += number;
    emitTile(place, shape.rows, number * shape.rows * width);
  });
  return taken;
}

void TiledMatMul::emitRun(const Run &run) {
  auto emitPass = [&](const Dim &pass) {
    Place start{run.batch, run.firstTile * shape.rows,
                run.columnBlock * shape.vectors, pass,
                passes.count == 1 ? run.firstTurn : 0};
    Dim done = emitSaturatingTiles(start, run.tiles);
    Dim isRead =
        factors.isStreamed
            ? 1
            : isLess(start.firstRow + shape.rows - 1, rows) * isEqual(done, 0);
    // The slab of a single pass serves all the runs of a block.
    space.when(stagedParts ? isRead : 0, {}, [&] {
      if (passes.count != 1)
        return stageSlab(start);
      kernel.whenChanged(run.batch * columnBlocks + run.columnBlock,
                         [&] { stageSlab(start); });
    });
    space.loop(run.tiles - done, {}, [&](const Dim &next) {
      Dim number = space.pin(done + next, run.tiles);
      coverRows(space, start.firstRow + number * shape.rows, rows, shape.rows,
                [&](const Dim &first, int64_t height) {
                  Place place = start;
                  place.firstRow += number * shape.rows + first;
                  place.turn += number;
                  emitTile(place, height,
                           (number * shape.rows + first) * width);
                });
    });
  };
  space.loop(passes.count, {}, emitPass);
  if (!finishesTiles)
    finishRows(run);
}

Dim TiledMatMul::emitTasks(const Dim &task, const Dim &most) {
  const Dim &batches = factors.batches;
  Dim perBatch = tiles * columnBlocks;
  Run run;
  run.batch = batches == 1 ? 0 : space.pin(floorDiv(task, perBatch), batches);
  Dim rest = space.pin(task - run.batch * perBatch, perBatch);
  // The last block of rows may be short.
  Dim first = floorDiv(rest, columnBlocks * tilesPerBlock) * tilesPerBlock;
  Dim height = space.pin(min(tiles - first, tilesPerBlock), tilesPerBlock + 1);
  Dim inBlock = space.pin(rest - first * columnBlocks, perBatch);
  run.columnBlock = columnBlocks == 1
                        ? 0
                        : space.pin(floorDiv(inBlock, height), columnBlocks);
  run.firstTurn = space.pin(inBlock - run.columnBlock * height, tilesPerBlock);
  run.firstTile = space.pin(first + run.firstTurn, tiles);
  run.tiles =
      tilesPerRun == 1 || tiles == 1
          ? 1
          : space.pin(min(min(height - run.firstTurn, most), tilesPerRun),
                      tilesPerRun + 1);
  emitRun(run);
  return run.tiles;
}

void emitTiledMatMul(KernelEmitter &kernel) {
  std::unique_ptr<MatMulOperands> factors = MatMulOperands::of(kernel);
  IndexSpace &space = kernel.space;
  TiledMatMul tiled(kernel, *factors);
  ThinMatMul thin(kernel, *factors);
  TallMatMul tall(kernel, *factors);
  int64_t vectors = kernel.schedule.getVectors();
  Dim isTall = tall.isUsed(),
      isThin = (1 - isTall) * factors->isThin(kernel.schedule.getRows(),
                                              vectors * kernel.code.lanes);
  Dim work = factors->batches * factors->rows *
             ceilDiv(factors->columns, vectors * kernel.code.lanes) * vectors *
             (floorDiv(product(factors->depth), 2) + 4);
  Dim isTiled = 1 - isThin - isTall;
  Dim tasks = isThin * thin.countTasks() + isTall * tall.countTasks() +
              isTiled * tiled.countTasks();
  kernel.forEachRun(tasks, work, [&](const Dim &task, const Dim &most) {
    if (isTiled == 1)
      return tiled.emitTasks(task, most);
    Lanes taken = space.evaluate(1);
    space.when(isThin, taken,
               [&] { taken = space.evaluate(thin.emitTasks(task, most)); });
    space.when(isTall, {}, [&] { tall.emitTask(task); });
    space.when(isTiled, taken,
               [&] { taken = space.evaluate(tiled.emitTasks(task, most)); });
    return space.name(taken, most + 1);
  });
}

} // namespace oc::codegen
