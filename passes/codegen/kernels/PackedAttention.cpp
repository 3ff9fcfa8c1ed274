#include "passes/codegen/kernels/PackedAttention.h"

#include "passes/codegen/kernels/Transposition.h"
#include "passes/codegen/matmul/LongSums.h"
#include "passes/schedule/AccessAnalysis.h"

namespace oc::codegen {

using namespace nn;

PackedAttention::PackedAttention(KernelEmitter &kernel, AttentionHead &head,
                                 const Dim &isUsed)
    : kernel(kernel), space(kernel.space), head(head),
      shape{kernel.schedule.getRows(), kernel.schedule.getVectors()},
      lanes(kernel.code.lanes), width(shape.vectors * lanes),
      keys(allocatePanels(head.key, isUsed)),
      values(allocatePanels(head.value, isUsed)),
      square(kernel.allocateScratch(head.type, lanes * lanes)) {
  scores.pitch = (keys.count + 1) * width;
  sums.pitch = values.count * width;
  for (ScratchRows *rows : {&scores, &sums})
    rows->buffer =
        kernel.allocateScratch(head.type, isUsed * shape.rows * rows->pitch);
}

PackedAttention::Panels PackedAttention::allocatePanels(Tensor matrix,
                                                        const Dim &isUsed) {
  Dim rows = matrix.size(-2), count = ceilDiv(matrix.size(-1), width);
  return {kernel.allocateScratch(head.type, isUsed * rows * count * width),
          rows, count};
}

Dim PackedAttention::offsetIn(const Panels &panels, const Dim &row,
                              const Dim &column) const {
  return linearize({floorDiv(column, width), row, mod(column, width)},
                   {panels.count, panels.rows, width});
}

PackedAttention::Part PackedAttention::keysIn(const KeySpan &span) {
  return {{0, keys.rows},
          {floorDiv(span.first, width), ceilDiv(span.end, width)}};
}

void PackedAttention::packRows(Tensor matrix, const Panels &panels,
                               const Part &part) {
  Dim start = part.panels.first * width,
      columns = part.panels.end == panels.count
                    ? matrix.size(-1) - start
                    : min(matrix.size(-1), part.panels.end * width) - start;
  space.loop(part.rows.length(), {}, [&](const Dim &number) {
    Dim row = part.rows.first + number;
    space.vectorLoop(columns, {}, [&](const Dim &column, Mask mask) {
      Lanes x = head.read(matrix, row, start + column, mask);
      panels.buffer.store(offsetIn(panels, row, start + column),
                          mask ? select(mask, x, 0) : x);
    });
    Dim used = ceilDiv(columns, lanes);
    space.loop(part.panels.length() * shape.vectors - used, {},
               [&](const Dim &unused) {
                 panels.buffer.store(
                     offsetIn(panels, row,
                              start + (used + unused) * lanes + space.lane()),
                     Lanes::of(kernel.code, head.type, 0));
               });
  });
}

/// For a matrix whose columns are contiguous: reads squares of it by columns.
void PackedAttention::packColumns(Tensor matrix, const Panels &panels,
                                  const Part &part) {
  space.loop(part.panels.length() * shape.vectors, {}, [&](const Dim &vector) {
    Dim start = part.panels.first * width + vector * lanes;
    space.vectorLoop(part.rows.length(), {}, [&](const Dim &number, Mask mask) {
      Dim row = part.rows.first + number;
      auto block = readTransposed(space, square, [&](const Dim &i) {
        Lanes x = splat(Lanes::of(kernel.code, head.type, 0));
        space.when(isLess(start + i, matrix.size(-1)), x,
                   [&] { x = head.read(matrix, row, start + i, mask); });
        return x;
      });
      for (auto [i, x] : llvm::enumerate(block)) {
        Dim target = row - space.lane() + static_cast<int64_t>(i);
        space.when(mask ? isLess(target, part.rows.end) : 1, {}, [&] {
          panels.buffer.store(offsetIn(panels, target, start + space.lane()),
                              x);
        });
      }
    });
  });
}

void PackedAttention::pack(Tensor matrix, const Panels &panels,
                           const Part &part) {
  int64_t last = matrix.rank() - 1;
  if (!isEvenAlong(matrix, last, last + 1, 1) &&
      isEvenAlong(matrix, last - 1, last, 1))
    packColumns(matrix, panels, part);
  else
    packRows(matrix, panels, part);
}

void PackedAttention::multiply(const Strip &strip, const ScratchRows &left,
                               const Panels &panels, const Part &part,
                               const ScratchRows &result) {
  LongSums longSums(kernel, head.type, shape.rows * shape.vectors,
                    part.rows.length());
  auto emitTile = [&](const Dim &first, int64_t rows, const Dim &panel) {
    RegisterTile tile(space, {rows, shape.vectors}, head.type);
    auto emitStep = [&](const Dim &k) {
      tile.accumulate(
          [&](int64_t row) {
            return left.buffer.load((first + row) * left.pitch + k);
          },
          [&](int64_t vector) {
            return Prepared{panels.buffer.load(offsetIn(
                panels, k, panel * width + vector * lanes + space.lane()))};
          });
    };
    longSums.add(tile.sums, 0, 0, part.rows.length(),
                 [&](const Dim &start, const Dim &count) {
                   tile.steps(count, [&](const Dim &i) {
                     emitStep(part.rows.first + start + i);
                   });
                 });
    longSums.finish(tile.sums, 0);
    tile.store(result.buffer, first * result.pitch + panel * width,
               result.pitch);
  };
  coverRows(space, strip.first, head.query.size(-2), shape.rows,
            [&](const Dim &first, int64_t rows) {
              space.loop(part.panels.length(), {}, [&](const Dim &panel) {
                emitTile(first, rows, part.panels.first + panel);
              });
            });
}

void PackedAttention::emitTask(const Dim &task) {
  Dim strips = countTasks(), heads = product(head.batch),
      number = space.pin(floorDiv(task, strips), heads);
  head.moveTo(number);
  kernel.whenChanged(number, [&] {
    KeySpan all = head.findAllKeys();
    pack(head.key, keys, keysIn(all));
    pack(head.value, values, valuesIn(all));
  });

  Dim first = space.pin(task - number * strips, strips) * shape.rows;
  Strip strip{first, space.pin(min(head.query.size(-2) - first, shape.rows),
                               shape.rows + 1)};
  KeySpan span = head.begin(strip, {0, head.key.size(-1)}, /*readsBias=*/true);
  multiply(strip, head.queries, keys, keysIn(span), scores);
  head.weigh(strip, span, scores, 0);
  multiply(strip, scores, values, valuesIn(span), sums);
  space.loop(head.parts, {}, [&](const Dim &part) {
    head.finish(strip, sums, part, isLess(0, part));
  });
}

} // namespace oc::codegen
