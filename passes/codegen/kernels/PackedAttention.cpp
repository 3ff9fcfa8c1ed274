#include "passes/codegen/kernels/PackedAttention.h"

#include "passes/schedule/AccessAnalysis.h"
#include "passes/target/Tuning.h"

namespace oc::codegen {

using namespace nn;

PackedAttention::PackedAttention(KernelEmitter &kernel, AttentionHead &head,
                                 const Dim &isUsed)
    : kernel(kernel), space(kernel.space), head(head),
      shape{kernel.schedule.getRows(), kernel.schedule.getVectors()},
      lanes(kernel.code.lanes), width(shape.vectors * lanes),
      square(kernel.allocateScratch(head.type, lanes * lanes)) {
  Dim length = head.key.size(-1), depth = head.key.size(-2),
      size = head.value.size(-1);
  isLong = max(isLess(3 * kernel.code.target.residentBytes,
                      length * (depth + size) * byteWidth(head.type)),
               isLess(tuning::longSumLength, length));
  stripRows = max(isLong * tuning::stripsPerBlock, 1) * shape.rows;
  // Blocks are whole panels, and never so long that their sums drift.
  Dim blockPanels = max((1 - isLong) * ceilDiv(length, width),
                        llvm::divideCeilSigned(tuning::keysPerBlock, width));
  blockKeys = blockPanels * width;
  keys = {.rows = depth, .count = min(blockPanels, ceilDiv(length, width))};
  values = {.rows = min(blockKeys, length), .count = ceilDiv(size, width)};
  for (Panels *panels : {&keys, &values})
    panels->buffer = kernel.allocateScratch(
        head.type, isUsed * panels->rows * panels->count * width);
  scores.pitch = (keys.count + 1) * width;
  sums.pitch = values.count * width;
  for (ScratchRows *rows : {&scores, &sums})
    rows->buffer =
        kernel.allocateScratch(head.type, isUsed * stripRows * rows->pitch);
}

Dim PackedAttention::offsetIn(const Panels &panels, const Dim &row,
                              const Dim &column) const {
  return linearize({floorDiv(column - panels.firstColumn, width),
                    row - panels.firstRow, mod(column, width)},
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
  if (isTransposedInMemory(matrix))
    packColumns(matrix, panels, part);
  else
    packRows(matrix, panels, part);
}

void PackedAttention::packBlock(const Dim &number, const KeySpan &span) {
  Dim limit = head.key.size(-1) + 1;
  keys.firstColumn = values.firstRow =
      space.pin(isLong * floorDiv(span.first, width), limit) * width;
  kernel.whenChanged(number, [&] {
    KeySpan packed = span;
    if (isLong != 1) {
      KeySpan all = head.findAllKeys();
      Dim first = space.pin(choose(isLong, span.first, all.first), limit);
      packed = {first,
                first + space.pin(choose(isLong, span.length(), all.length()),
                                  limit)};
    }
    pack(head.key, keys, keysIn(packed));
    pack(head.value, values, valuesIn(packed));
  });
}

void PackedAttention::multiply(
    const Strip &strip, const ScratchRows &left, const Dim &origin,
    const Panels &panels, const Part &part,
    function_ref<void(RegisterTile &, Dim, Dim)> finish) {
  auto emitTile = [&](const Dim &first, int64_t rows, const Dim &panel) {
    RegisterTile tile(space, {rows, shape.vectors}, head.type);
    tile.steps(part.rows.length(), [&](const Dim &i) {
      Dim k = part.rows.first + i;
      tile.accumulate(
          [&](int64_t row) {
            return left.buffer.load((first + row) * left.pitch + k - origin);
          },
          [&](int64_t vector) {
            return Prepared{panels.buffer.load(offsetIn(
                panels, k, panel * width + vector * lanes + space.lane()))};
          });
    });
    finish(tile, first, panel * width);
  };
  space.loop(ceilDiv(strip.count, shape.rows), {}, [&](const Dim &number) {
    Dim top = number * shape.rows;
    coverRows(space, strip.first + top, head.query.size(-2), shape.rows,
              [&](const Dim &first, int64_t rows) {
                space.loop(part.panels.length(), {}, [&](const Dim &panel) {
                  emitTile(top + first, rows, part.panels.first + panel);
                });
              });
  });
}

void PackedAttention::attend(const Strip &strip, const KeySpan &span,
                             const Dim &isLater) {
  Dim origin = floorDiv(span.first, width) * width;
  multiply(strip, head.queries, 0, keys, keysIn(span),
           [&](RegisterTile &tile, const Dim &row, const Dim &column) {
             tile.store(scores.buffer, row * scores.pitch + column - origin,
                        scores.pitch);
           });
  head.weigh(strip, span, scores, origin);
  multiply(strip, scores, origin, values, valuesIn(span),
           [&](RegisterTile &tile, const Dim &row, const Dim &column) {
             Dim offset = row * sums.pitch + column;
             space.when(isLater, tile.sums, [&] {
               RegisterTile earlier(space, tile.shape, head.type);
               earlier.load(sums.buffer, offset, sums.pitch);
               for (auto [i, sum, before] :
                    llvm::enumerate(tile.sums, earlier.sums))
                 sum = multiplyAdd(
                     before,
                     head.correctionOf(row + int64_t(i) / shape.vectors), sum);
             });
             tile.store(sums.buffer, offset, sums.pitch);
           });
}

void PackedAttention::emitTask(const Dim &task) {
  Dim strips = countTasks(), heads = product(head.batch),
      number = space.pin(floorDiv(task, strips), heads);
  head.moveTo(number);
  Dim first = space.pin(task - number * strips, strips) * stripRows;
  Strip strip{first, space.pin(min(head.query.size(-2) - first, stripRows),
                               stripRows + 1)};
  KeySpan span = head.begin(strip, {0, head.key.size(-1)}, /*readsBias=*/true);
  Dim limit = head.key.size(-1) + 1,
      origin = floorDiv(span.first, width) * width;
  Dim blocks = provablyAtMost(head.key.size(-1), blockKeys)
                   ? 1
                   : max(ceilDiv(span.end - origin, blockKeys), 1);
  space.loop(blocks, {}, [&](const Dim &block) {
    Dim start = space.pin(max(origin + block * blockKeys, span.first), limit),
        end = min(origin + (block + 1) * blockKeys, span.end);
    KeySpan part = blocks == 1
                       ? span
                       : KeySpan{start, start + space.pin(end - start, limit)};
    packBlock(choose(isLong, block * heads * strips + task, number), part);
    attend(strip, part, isLess(0, block));
  });
  space.loop(head.parts, {}, [&](const Dim &part) {
    head.finish(strip, sums, part, isLess(0, part));
  });
}

} // namespace oc::codegen
