// A task is a strip of queries of one head. A thread packs a head's keys and
// values into panels when it comes to that head. For each strip it computes the
// scores, turns them into weights in place, and multiplies those by the values.
// The division by the weights' sum is left until then, when there is less to
// do.

#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/elements/MathFunctions.h"
#include "passes/codegen/elements/Reduction.h"
#include "passes/codegen/kernels/Emitters.h"
#include "passes/codegen/kernels/Transposition.h"
#include "passes/codegen/matmul/LongSums.h"
#include "passes/codegen/matmul/RegisterTile.h"
#include "passes/schedule/AccessAnalysis.h"

namespace oc::codegen {

using namespace nn;

namespace {
/// A matrix in scratch memory, in panels that are a tile wide. The columns that
/// fill up the last panel are zero.
struct Panels {
  Buffer buffer;
  Dim rows, count;
};

class Attention {
public:
  Attention(KernelEmitter &kernel, AttentionOp op);
  void emit();

private:
  Panels allocatePanels(Tensor matrix);
  Dim offsetIn(const Panels &panels, const Dim &row, const Dim &column) const {
    return linearize({floorDiv(column, width), row, mod(column, width)},
                     {panels.count, panels.rows, width});
  }
  Lanes read(Tensor matrix, const Dim &row, const Dim &column, Mask mask) {
    return kernel.elements.get(matrix, join(head, {row, column}), mask);
  }
  void pack(Tensor matrix, const Panels &panels);
  void packTransposed(Tensor matrix, const Panels &panels);
  /// Multiplies the strip's rows in `left`, `pitch` apart, by `panels`.
  void multiply(const Buffer &left, const Dim &pitch, const Dim &firstRow,
                const Panels &panels, const Buffer &result);
  void computeWeights(const Dim &firstRow, const Dim &count);
  void emitStrip(const Dim &firstRow);

  KernelEmitter &kernel;
  IndexSpace &space;
  AttentionOp op;
  Tensor query, key, value;
  Type type;
  int64_t lanes, width;
  TileShape shape;
  Index head;
  Panels keys, values;
  Buffer square, queries, scores, results, statistics;
};
} // namespace

Attention::Attention(KernelEmitter &kernel, AttentionOp op)
    : kernel(kernel), space(kernel.space), op(op), query(op.getQuery()),
      key(op.getKey()), value(op.getValue()),
      type(computeType(query.elementType())), lanes(kernel.code.lanes),
      shape{kernel.schedule.getRows(), kernel.schedule.getVectors()} {
  width = shape.vectors * lanes;
  keys = allocatePanels(key);
  values = allocatePanels(value);
  square = kernel.allocateScratch(type, lanes * lanes);
  queries = kernel.allocateScratch(type, shape.rows * keys.rows);
  scores = kernel.allocateScratch(type, shape.rows * keys.count * width);
  results = kernel.allocateScratch(type, shape.rows * values.count * width);
  statistics = kernel.allocateScratch(type, shape.rows);
}

Panels Attention::allocatePanels(Tensor matrix) {
  Dim rows = matrix.size(-2), count = ceilDiv(matrix.size(-1), width);
  return {kernel.allocateScratch(type, rows * count * width), rows, count};
}

void Attention::pack(Tensor matrix, const Panels &panels) {
  Dim columns = matrix.size(-1);
  space.loop(panels.rows, {}, [&](const Dim &row) {
    space.vectorLoop(columns, {}, [&](const Dim &column, Mask mask) {
      Lanes x = read(matrix, row, column, mask);
      panels.buffer.store(offsetIn(panels, row, column),
                          mask ? select(mask, x, 0) : x);
    });
    Dim used = ceilDiv(columns, lanes);
    space.loop(panels.count * shape.vectors - used, {}, [&](const Dim &unused) {
      panels.buffer.store(
          offsetIn(panels, row, (used + unused) * lanes + space.lane()),
          Lanes::of(kernel.code, type, 0));
    });
  });
}

/// For a matrix whose columns are contiguous: reads squares of it by columns.
void Attention::packTransposed(Tensor matrix, const Panels &panels) {
  Dim columns = matrix.size(-1);
  space.loop(panels.count * shape.vectors, {}, [&](const Dim &vector) {
    space.vectorLoop(panels.rows, {}, [&](const Dim &row, Mask mask) {
      auto block = readTransposed(space, square, [&](const Dim &i) {
        Dim column = vector * lanes + i;
        Lanes x = splat(Lanes::of(kernel.code, type, 0));
        space.when(isLess(column, columns), x,
                   [&] { x = read(matrix, row, column, mask); });
        return x;
      });
      for (auto [i, x] : llvm::enumerate(block)) {
        Dim target = row - space.lane() + static_cast<int64_t>(i);
        space.when(mask ? isLess(target, panels.rows) : 1, {}, [&] {
          panels.buffer.store(
              offsetIn(panels, target, vector * lanes + space.lane()), x);
        });
      }
    });
  });
}

void Attention::multiply(const Buffer &left, const Dim &pitch,
                         const Dim &firstRow, const Panels &panels,
                         const Buffer &result) {
  Dim resultPitch = panels.count * width;
  LongSums longSums(kernel, type, shape.rows * shape.vectors, panels.rows);
  auto emitTile = [&](const Dim &first, int64_t rows, const Dim &panel) {
    RegisterTile tile(space, {rows, shape.vectors}, type);
    auto emitStep = [&](const Dim &k) {
      tile.accumulate(
          [&](int64_t row) { return left.load((first + row) * pitch + k); },
          [&](int64_t vector) {
            return Prepared{panels.buffer.load(offsetIn(
                panels, k, panel * width + vector * lanes + space.lane()))};
          });
    };
    longSums.add(
        tile.sums, 0, 0, panels.rows, [&](const Dim &start, const Dim &count) {
          tile.steps(count, [&](const Dim &i) { emitStep(start + i); });
        });
    longSums.finish(tile.sums, 0);
    tile.store(result, first * resultPitch + panel * width, resultPitch);
  };
  coverRows(space, firstRow, query.size(-2), shape.rows,
            [&](const Dim &first, int64_t rows) {
              space.loop(panels.count, {}, [&](const Dim &panel) {
                emitTile(first, rows, panel);
              });
            });
}

/// Leaves the weights in `scores`, and each row's factor in `statistics`.
void Attention::computeWeights(const Dim &firstRow, const Dim &count) {
  Dim length = key.size(-1), pitch = keys.count * width;
  // Two loops over the rows, so that one row's latency overlaps the next's
  // work.
  space.loop(count, {}, [&](const Dim &row) {
    Lanes peak = splat(identityOf(kernel.code, Reduction::Max, type));
    space.vectorLoop(length, peak, [&](const Dim &i, Mask mask) {
      Lanes score =
          scores.load(row * pitch + i) * op.getScale().convertToDouble();
      if (op.getBias())
        score = score + read(op.getBias(), firstRow + row, i, mask);
      scores.store(row * pitch + i, score);
      // A NaN need not win here, since it spreads through the sum.
      peak = atLeast(peak, mask ? select(mask, score, peak) : score);
    });
    statistics.store(row, combineLanes(peak, atLeast));
  });
  space.loop(count, {}, [&](const Dim &row) {
    Lanes peak = statistics.load(row);
    Lanes total =
        reduceRow(space, Reduction::Sum, type, length, [&](const Dim &i, Mask) {
          Lanes weight = expOfNonPositive(scores.load(row * pitch + i) - peak);
          scores.store(row * pitch + i, weight);
          return weight;
        });
    if (op.getZeroNans())
      kernel.code.when(isNan(total), total, [&] {
        total = total.literal(0);
        space.vectorLoop(pitch, {}, [&](const Dim &i, Mask) {
          scores.store(row * pitch + i, total);
        });
      });
    statistics.store(row, select(total == 0, 0, 1 / total));
  });
}

void Attention::emitStrip(const Dim &firstRow) {
  Dim count =
      space.pin(min(query.size(-2) - firstRow, shape.rows), shape.rows + 1);
  space.loop(count, {}, [&](const Dim &row) {
    space.vectorLoop(keys.rows, {}, [&](const Dim &i, Mask mask) {
      queries.store(row * keys.rows + i, read(query, firstRow + row, i, mask),
                    mask);
    });
  });
  multiply(queries, keys.rows, firstRow, keys, scores);
  computeWeights(firstRow, count);
  multiply(scores, keys.count * width, firstRow, values, results);
  space.loop(count, {}, [&](const Dim &row) {
    Lanes factor = statistics.load(row);
    space.vectorLoop(value.size(-1), {}, [&](const Dim &i, Mask mask) {
      Lanes result = results.load(row * values.count * width + i) * factor;
      kernel.finish(join(head, {firstRow + row, i}),
                    roundTo(result, query.elementType()), mask);
    });
  });
}

void Attention::emit() {
  Shape heads = query.shape();
  heads.pop_back_n(2);
  Dim strips = ceilDiv(query.size(-2), shape.rows);
  Dim work = product(heads) * query.size(-2) * keys.count *
             (keys.rows + value.size(-1) + 16 * shape.vectors);
  kernel.countProducts(product(heads) * query.size(-2) * key.size(-1) *
                           (keys.rows + value.size(-1)),
                       type);
  kernel.forEachTask(product(heads) * strips, work, [&](const Dim &task) {
    Dim number = space.pin(floorDiv(task, strips), product(heads));
    Dim strip = space.pin(task - number * strips, strips);
    head = delinearize(number, heads);
    kernel.whenChanged(number, [&] {
      for (const auto &[matrix, panels] :
           {std::pair(key, keys), {value, values}}) {
        int64_t last = matrix.rank() - 1;
        if (!isEvenAlong(matrix, last, last + 1, 1) &&
            isEvenAlong(matrix, last - 1, last, 1))
          packTransposed(matrix, panels);
        else
          pack(matrix, panels);
      }
    });
    emitStrip(strip * shape.rows);
  });
}

void emitAttention(KernelEmitter &kernel, AttentionOp op) {
  Attention(kernel, op).emit();
}

} // namespace oc::codegen
