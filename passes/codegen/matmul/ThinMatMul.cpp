#include "passes/codegen/matmul/ThinMatMul.h"

#include "passes/codegen/matmul/RegisterTile.h"
#include "passes/target/Tuning.h"

namespace oc::codegen {

using namespace nn;

ThinMatMul::ThinMatMul(KernelEmitter &kernel, MatMulOperands &factors)
    : kernel(kernel), space(kernel.space), factors(factors),
      lanes(kernel.code.lanes),
      width(factors.packed || factors.isTransposed ? tuning::singleRowColumns
                                                   : tuning::streamedTask),
      blocks(ceilDiv(factors.columns, width)) {}

void ThinMatMul::readPanels(const Block &block) {
  constexpr int64_t mostSums = 8; // These fit the registers of every CPU.
  TileShape shape{1, std::min(width / lanes, mostSums)};
  int64_t step = shape.vectors * lanes,
          ahead =
              kernel.code.target.streamAheadBytes / byteWidth(factors.sumType);
  Buffer sums = kernel.allocateScratch(factors.sumType, step);
  space.loop(ceilDiv(block.count, step), {}, [&](const Dim &number) {
    Dim first = block.first + number * step;
    Index columns =
        shape.columnsFrom(space, floorDiv(first, lanes), factors.columns);
    RegisterTile tile(space, shape, factors.sumType);
    auto read = factors.readRow(block.batch, 0, {});
    tile.loops(factors.depth, [&](const Index &k) {
      tile.accumulate([&](int64_t) { return read(k[0], {}); },
                      [&](int64_t vector) {
                        if (vector * lanes % tuning::panelWidth == 0)
                          factors.prefetchRight(block.batch, k,
                                                columns[vector] - space.lane(),
                                                ahead);
                        return Prepared{factors.readRight(block.batch, k,
                                                          columns[vector], {})};
                      });
    });
    tile.store(sums, 0, step);
    space.vectorLoop(space.blockLength(factors.columns, first, step), {},
                     [&](const Dim &i, Mask mask) {
                       factors.finish(block.batch, 0, first + i, sums.load(i),
                                      mask);
                     });
  });
}

void ThinMatMul::addRows(const Block &block) {
  constexpr int64_t pitch = tuning::streamedColumns;
  Buffer sums = kernel.allocateScratch(factors.sumType,
                                       kernel.schedule.getRows() * pitch);
  auto forEachRow = [&](function_ref<void(Dim)> body) {
    space.loop(factors.rows, {}, body);
  };
  forEachRow([&](const Dim &row) {
    space.vectorLoop(block.count, {}, [&](const Dim &i, Mask) {
      sums.store(row * pitch + i, Lanes::of(kernel.code, factors.sumType, 0));
    });
  });
  auto add = [&](const Dim &first, int64_t count) {
    forEachRow([&](const Dim &row) {
      auto read = factors.readRow(block.batch, row, {});
      auto left = llvm::map_to_vector(llvm::seq(count), [&](int64_t k) {
        return splat(read(first + k, {}));
      });
      space.vectorLoop(block.count, {}, [&](const Dim &i, Mask mask) {
        Lanes sum;
        for (int64_t k : llvm::seq(count)) {
          Lanes x =
              factors.readRight(block.batch, first + k, block.first + i, mask);
          sum = sum ? multiplyAdd(left[k], x, sum) : left[k] * x;
        }
        sums.store(row * pitch + i, sums.load(row * pitch + i) + sum);
      });
    });
  };
  Dim depth = factors.depth.back(),
      rounds = floorDiv(depth, tuning::streamedRows),
      done = rounds * tuning::streamedRows;
  space.loop(rounds, {}, [&](const Dim &round) {
    add(round * tuning::streamedRows, tuning::streamedRows);
  });
  space.loop(depth - done, {}, [&](const Dim &k) { add(done + k, 1); });
  forEachRow([&](const Dim &row) {
    space.vectorLoop(block.count, {}, [&](const Dim &i, Mask mask) {
      factors.finish(block.batch, row, block.first + i,
                     sums.load(row * pitch + i), mask);
    });
  });
}

void ThinMatMul::takeDots(const Block &block) {
  Dim depth = factors.depth.back();
  space.loops(
      {ceilDiv(block.count, lanes), factors.rows}, {}, [&](const Index &at) {
        Dim first = block.first + at[0] * lanes;
        // Lanes past the last column repeat it.
        auto columns = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
          return mod(factors.columns, lanes) == 0
                     ? first + lane
                     : space.pin(min(first + lane, factors.columns - 1),
                                 factors.columns);
        });
        auto read = factors.readRow(block.batch, at[1], {});
        SmallVector<Lanes> dots(
            lanes, splat(Lanes::of(kernel.code, factors.sumType, 0)));
        space.vectorLoop(depth, dots, [&](const Dim &k, Mask mask) {
          Lanes left = read(k, mask);
          for (auto [dot, column] : llvm::zip_equal(dots, columns)) {
            Lanes sum = multiplyAdd(
                left, factors.readRight(block.batch, k, column, mask), dot);
            dot = mask ? select(mask, sum, dot) : sum;
          }
          if (!mask)
            for (int64_t part = 0; part < lanes * lanes;
                 part += tuning::panelWidth)
              factors.prefetchRight(block.batch, Dim(0), first,
                                    lanes * depth + (k - space.lane()) * lanes +
                                        part);
        });
        Dim column = first + space.lane();
        factors.finish(block.batch, at[1], column, sumEach(dots),
                       mod(factors.columns, lanes) == 0
                           ? Mask()
                           : space.below(column, factors.columns));
      });
}

Dim ThinMatMul::emitTasks(const Dim &task, const Dim &most) {
  Index place = delinearize(task, {factors.batches, blocks});
  int64_t joined = tuning::streamedColumns / width;
  Dim number = space.pin(place[1], blocks), first = number * width,
      taken = space.pin(min(min(blocks - number, most), joined), joined + 1);
  // In this form it shows if the columns are whole vectors.
  int64_t unit = mod(factors.columns, lanes) == 0 ? lanes : 1;
  Block block{
      space.pin(place[0], factors.batches), first,
      min(floorDiv(factors.columns - first, unit), taken * (width / unit)) *
          unit};
  if (factors.packed)
    readPanels(block);
  else
    factors.isTransposed ? takeDots(block) : addRows(block);
  return taken;
}

} // namespace oc::codegen
