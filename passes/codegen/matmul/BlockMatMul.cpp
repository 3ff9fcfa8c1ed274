// The loops of a product with weights that are quantized in blocks.
//
// A task is a few panels, for a block of rows that the thread has prepared.
// With few rows, memory is the limit. If a core fetches several streams faster
// than one, the panels then lie far apart and are read side by side. With
// more rows they are neighbours, and each is unpacked once, a slab at a time,
// for all the tiles.

#include "passes/codegen/matmul/BlockMultiplier.h"
#include "passes/codegen/matmul/MatMul.h"
#include "passes/schedule/BlockForm.h"
#include "passes/target/Tuning.h"

namespace oc::codegen {

using namespace nn;

namespace {
class BlockMatMul {
public:
  BlockMatMul(KernelEmitter &kernel, BlockMatMulOp op);
  void emit();

private:
  static constexpr int64_t width = BlockMatMulOp::panelWidth;

  struct Task {
    Dim firstRow, rows;
    /// The tiles that multiply unpacked panels. The others come after them.
    Dim stagedTiles;
    Dim firstPanel, panelStep, panels;
  };

  Dim panelOf(const Task &task, const Dim &number) {
    return space.pin(task.firstPanel + number * task.panelStep, panels);
  }
  BlockMultiplier::Tile tileAt(const Dim &tile, int64_t height,
                               const Dim &panel, const Dim &number) const {
    return {tile,
            panel,
            height,
            totals,
            (tile * tileRows * taskPanels + number) * width,
            taskPanels * width};
  }
  void prepareRows(const Task &task);
  Dim heightFor(const Dim &rows) const;
  void multiplyDirectly(const Task &task, const Dim &tile, int64_t height);
  void multiplyStaged(const Task &task);
  void finishRows(const Task &task);
  void emitTask(const Dim &rowBlock, const Dim &turn);

  KernelEmitter &kernel;
  IndexSpace &space;
  BlockMatMulOp op;
  Shape rowShape;
  Dim columns, rows, panels;
  int64_t tileRows, blockRows, taskPanels;
  /// The tasks of a block of rows.
  Dim turns;
  bool hasStreams;
  /// The heights of the tiles that read the weights where they lie.
  SmallVector<int64_t> heights;
  std::unique_ptr<BlockMultiplier> multiplier;
  Buffer totals;
};
} // namespace

BlockMatMul::BlockMatMul(KernelEmitter &kernel, BlockMatMulOp op)
    : kernel(kernel), space(kernel.space), op(op),
      rowShape(shapeOf(op.getType())), columns(rowShape.pop_back_val()),
      rows(product(rowShape)), panels(ceilDiv(columns, width)),
      tileRows(kernel.schedule.getRows()),
      blockRows(tileRows * kernel.schedule.getBlock()),
      taskPanels(kernel.schedule.getGrain()),
      turns(ceilDiv(panels, taskPanels)),
      hasStreams(kernel.code.target.streams > 1) {
  for (int64_t height : tuning::shortTileRows)
    if (height < tileRows)
      heights.push_back(height);
  heights.push_back(tileRows);
  Dim tiles = ceilDiv(min(rows, blockRows), tileRows);
  multiplier = BlockMultiplier::of(kernel, tiles);
  totals = kernel.allocateScratch(kernel.code.getF32Type(),
                                  tiles * tileRows * taskPanels * width);
}

/// That of the lowest tile that has room for `rows`, or else of a whole one.
Dim BlockMatMul::heightFor(const Dim &rows) const {
  Dim height = heights.front();
  for (auto [lower, taller] : llvm::zip(heights, llvm::drop_begin(heights)))
    height += isLess(lower, rows) * (taller - lower);
  return height;
}

/// The last tile is filled up with copies of the last row.
void BlockMatMul::prepareRows(const Task &task) {
  Dim before = floorDiv(task.rows - 1, tileRows) * tileRows;
  space.loop(before + heightFor(task.rows - before), {}, [&](const Dim &row) {
    Dim source = space.pin(task.firstRow + min(row, task.rows - 1), rows);
    multiplier->prepareRow(delinearize(source, rowShape),
                           floorDiv(row, tileRows), mod(row, tileRows));
  });
}

void BlockMatMul::multiplyDirectly(const Task &task, const Dim &tile,
                                   int64_t height) {
  int64_t words = multiplier->groupWords,
          ahead = kernel.code.target.streamAheadBytes / tuning::cacheLineBytes;
  Shape steps{multiplier->groups, task.panels};
  if (!hasStreams)
    std::swap(steps[0], steps[1]);
  space.loops(steps, {}, [&](const Index &at) {
    Dim group = at[!hasStreams], number = at[hasStreams],
        panel = panelOf(task, number);
    for (int64_t word : llvm::seq(words))
      multiplier->prefetchWord(panel, group * words + word + ahead);
    multiplier->prefetchBlock(
        panel, floorDiv(group + ahead / words, multiplier->blockGroups) + 1);
    multiplier->addGroup(tileAt(tile, height, panel, number), group);
  });
}

void BlockMatMul::multiplyStaged(const Task &task) {
  int64_t groups = multiplier->groups, slabGroups = multiplier->slabGroups,
          words = multiplier->groupWords;
  Dim passes = ceilDiv(groups, slabGroups);
  space.loops({task.panels, passes}, {}, [&](const Index &at) {
    Dim panel = panelOf(task, at[0]), first = at[1] * slabGroups;
    BlockMultiplier::Slab slab{first, mod(groups, slabGroups) == 0
                                          ? slabGroups
                                          : min(groups - first, slabGroups)};
    multiplier->stage(panel, slab);
    space.loop(task.stagedTiles, {}, [&](const Dim &tile) {
      // The first tiles each fetch a part of the next slab.
      Dim next = first + slab.count,
          start = next * words + min(tile, words - 1) * slabGroups;
      multiplier->addStaged(tileAt(tile, tileRows, panel, at[0]), slab,
                            [&](const Dim &position) {
                              multiplier->prefetchWord(panel, start + position);
                            });
    });
  });
}

void BlockMatMul::finishRows(const Task &task) {
  space.loops({task.rows, task.panels}, {}, [&](const Index &at) {
    Index row = delinearize(space.pin(task.firstRow + at[0], rows), rowShape);
    Dim first = panelOf(task, at[1]) * width,
        offset = (at[0] * taskPanels + at[1]) * width;
    space.vectorLoop(space.blockLength(columns, first, width), {},
                     [&](const Dim &column, Mask mask) {
                       kernel.finish(join(row, first + column),
                                     totals.load(offset + column), mask);
                     });
  });
}

void BlockMatMul::emitTask(const Dim &rowBlock, const Dim &turn) {
  auto count = [&](const Dim &value, int64_t most) {
    return value.isConstant() ? value : space.pin(value, most + 1);
  };
  Task task;
  task.firstRow = rowBlock * blockRows;
  task.rows = count(min(rows - task.firstRow, blockRows), blockRows);
  Dim isFew = isLess(task.rows, tuning::minStagedTiles * tileRows);
  task.stagedTiles = (1 - isFew) * floorDiv(task.rows, tileRows);
  Dim areApart = hasStreams ? isFew : 0;
  task.firstPanel = choose(areApart, turn, turn * taskPanels);
  task.panelStep = choose(areApart, turns, 1);
  task.panels = mod(panels, taskPanels) == 0
                    ? taskPanels
                    : count(choose(areApart, ceilDiv(panels - turn, turns),
                                   min(panels - turn * taskPanels, taskPanels)),
                            taskPanels);

  kernel.whenChanged(rowBlock, [&] { prepareRows(task); });
  Dim tiles = ceilDiv(task.rows, tileRows);
  space.vectorLoop(
      tiles * heightFor(task.rows) * taskPanels * width, {},
      [&](const Dim &i, Mask) {
        totals.store(i, Lanes::of(kernel.code, kernel.code.getF32Type(), 0));
      });
  if (rows.bounds().high >= tuning::minStagedTiles * tileRows)
    space.when(1 - isFew, {}, [&] { multiplyStaged(task); });
  space.loop(tiles - task.stagedTiles, {}, [&](const Dim &number) {
    Dim tile = task.stagedTiles + number,
        needed = heightFor(task.rows - tile * tileRows);
    for (int64_t height : heights)
      space.when(isEqual(needed, height), {},
                 [&] { multiplyDirectly(task, tile, height); });
  });
  finishRows(task);
}

void BlockMatMul::emit() {
  bool inBytes = multipliesBytes(op, kernel.code.target, kernel.code.lanes);
  Dim products = rows * columns * op.getTerms(),
      rowBlocks = ceilDiv(rows, blockRows);
  kernel.countProducts(products, inBytes ? Type(kernel.code.getI8Type())
                                         : kernel.code.getF32Type());
  // Reading the weights takes about as long as three rows of bytes.
  Dim work = floorDiv((rows + 3) * columns * op.getTerms(),
                      kernel.code.lanes * (inBytes ? 6 : 2));
  kernel.forEachTask(rowBlocks * turns, work, [&](const Dim &task) {
    emitTask(rowBlocks == 1 ? 0 : space.pin(floorDiv(task, turns), rowBlocks),
             space.pin(mod(task, turns), turns));
  });
}

void emitBlockMatMul(KernelEmitter &kernel, BlockMatMulOp op) {
  BlockMatMul(kernel, op).emit();
}

} // namespace oc::codegen
