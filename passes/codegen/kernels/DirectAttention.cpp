#include "passes/codegen/kernels/DirectAttention.h"

#include "dialects/nn/AttentionParts.h"
#include "dialects/nn/Queries.h"
#include "passes/schedule/AccessAnalysis.h"

namespace oc::codegen {

using namespace nn;

Dim DirectAttention::suits(const AttentionHead &head) {
  int64_t last = head.key.rank() - 1;
  return head.isPartial && isEvenAlong(head.key, last - 1, last, 1) &&
                 isEvenAlong(head.value, last, last + 1, 1)
             ? isLess(head.query.size(-2), fewQueries + 1)
             : 0;
}

DirectAttention::DirectAttention(KernelEmitter &kernel, AttentionHead &head)
    : kernel(kernel), space(kernel.space), head(head), lanes(kernel.code.lanes),
      streams(std::min(lanes, kernel.code.target.streams)),
      steps(lanes / streams), strip{0, head.query.size(-2)} {
  // The schedule's tile, but twice as wide and half as high, or else a lower
  // one that divides the queries.
  shape.rows = llvm::divideCeilSigned(kernel.schedule.getRows(), 2);
  for (int64_t rows = 2, most = shape.rows; rows <= most; ++rows)
    if (mod(strip.count, rows) == 0)
      shape.rows = rows;
  Dim vectors = ceilDiv(head.value.size(-1), lanes);
  shape.vectors = std::clamp<int64_t>(vectors.bounds().high, 1,
                                      2 * kernel.schedule.getVectors());

  keys.pitch = head.queries.pitch;
  keys.buffer = kernel.allocateScratch(head.type, lanes * keys.pitch);
  scores.pitch = (ceilDiv(head.key.size(-1), head.parts * lanes) + 1) * lanes;
  sums.pitch = ceilDiv(vectors, shape.vectors) * shape.vectors * lanes;
  for (ScratchRows *rows : {&scores, &sums})
    rows->buffer = kernel.allocateScratch(head.type, suits(head) * strip.count *
                                                         rows->pitch);
}

Dim DirectAttention::keyAt(const Dim &place) {
  return space.pin(span.first + min(place, span.length() - 1),
                   head.key.size(-1));
}

/// The type of the elements in memory, of which `x` may be a cast.
static Type storedType(Tensor x) {
  x = stripViews(x);
  auto cast = x.getDefiningOp<CastOp>();
  return (cast ? Tensor(cast.getInput()) : x).elementType();
}

void DirectAttention::prefetch(Tensor cache, const Dim &row,
                               const Dim &column) {
  if (kernel.code.target.streams > 1)
    return;
  Index index = join(head.index, {row, column});
  for (Dim &position : index)
    position = space.split(position).uniform;
  kernel.elements.prefetch(cache, index,
                           kernel.code.target.streamAheadBytes /
                               byteWidth(storedType(cache)));
}

/// Keys that take work to read are copied first, once for all the queries.
void DirectAttention::scoreRound(const Dim &round) {
  Dim size = head.query.size(-1);
  auto sources = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
    return keyAt(placeOf(round, lane / steps, lane % steps));
  });
  bool isCopied = !isa<BlockArgument>(stripViews(head.key));
  if (isCopied)
    space.vectorLoop(size, {}, [&](const Dim &i, Mask mask) {
      for (int64_t lane : llvm::seq(lanes)) {
        prefetch(head.key, i, sources[lane]);
        keys.buffer.store(lane * keys.pitch + i,
                          head.read(head.key, i, sources[lane], mask));
      }
    });

  space.loop(strip.count, {}, [&](const Dim &row) {
    SmallVector<Lanes> dots(lanes, splat(Lanes::of(kernel.code, head.type, 0)));
    space.vectorLoop(size, dots, [&](const Dim &i, Mask mask) {
      Lanes query = head.queries.buffer.load(row * head.queries.pitch + i);
      for (int64_t lane : llvm::seq(lanes)) {
        if (!isCopied)
          prefetch(head.key, i, sources[lane]);
        Lanes x = isCopied ? keys.buffer.load(lane * keys.pitch + i)
                           : head.read(head.key, i, sources[lane], mask);
        dots[lane] =
            multiplyAdd(query, mask ? select(mask, x, 0) : x, dots[lane]);
      }
      kernel.code.keepOrder();
    });
    Lanes products = sumEach(dots);
    for (int64_t stream : llvm::seq(streams))
      scores.buffer.storeSome(row * scores.pitch + placeOf(round, stream, 0),
                              products, stream * steps, steps);
  });
}

void DirectAttention::sumTile(const Dim &round, const Dim &firstRow,
                              int64_t rows, const Dim &block) {
  Dim size = head.value.size(-1),
      offset = firstRow * sums.pitch + block * shape.vectors * lanes;
  Index columns = shape.columnsFrom(space, block * shape.vectors, size);
  auto masks = llvm::map_to_vector(columns, [&](const Dim &column) {
    return mod(size, lanes) == 0 ? Mask() : space.below(column, size);
  });
  RegisterTile tile(space, {rows, shape.vectors}, head.type);
  tile.load(sums.buffer, offset, sums.pitch);
  space.loop(streams, tile.sums, [&](const Dim &stream) {
    for (int64_t step : llvm::seq(steps)) {
      Dim place = placeOf(round, stream, step), key = keyAt(place);
      tile.accumulate(
          [&](int64_t row) {
            return scores.buffer.load((firstRow + row) * scores.pitch + place);
          },
          [&](int64_t vector) {
            prefetch(head.value, key, columns[vector]);
            return Prepared{
                head.read(head.value, key, columns[vector], masks[vector])};
          });
    }
  });
  tile.store(sums.buffer, offset, sums.pitch);
}

void DirectAttention::sumValues() {
  Lanes zero = Lanes::of(kernel.code, head.type, 0);
  space.loop(strip.count, {}, [&](const Dim &row) {
    scores.buffer.store(row * scores.pitch + span.length() + space.lane(),
                        zero);
    space.vectorLoop(sums.pitch, {}, [&](const Dim &i, Mask) {
      sums.buffer.store(row * sums.pitch + i, zero);
    });
  });
  Dim blocks = floorDiv(sums.pitch, shape.vectors * lanes);
  space.loop(rounds, {}, [&](const Dim &round) {
    space.loop(ceilDiv(strip.count, shape.rows), {}, [&](const Dim &number) {
      Dim start = number * shape.rows;
      coverRows(space, start, strip.count, shape.rows,
                [&](const Dim &first, int64_t rows) {
                  space.loop(blocks, {}, [&](const Dim &block) {
                    sumTile(round, start + first, rows, block);
                  });
                });
    });
  });
}

void DirectAttention::emitTask(const Dim &task) {
  Dim limit = head.key.size(-1) + 1,
      number = space.pin(floorDiv(task, head.parts), product(head.batch)),
      part = space.pin(task - number * head.parts, head.parts);
  head.moveTo(number);
  KeySpan all = head.findAllKeys();
  auto startOf = [&](const Dim &turn) {
    return space.pin(all.first + floorDiv(turn * all.length(), head.parts),
                     limit);
  };
  span = head.begin(strip, {startOf(part), startOf(part + 1)},
                    /*readsBias=*/false);
  rounds = space.pin(ceilDiv(span.length(), lanes), limit);

  space.loop(rounds, {}, [&](const Dim &round) { scoreRound(round); });
  head.weigh(strip, span, scores, span.first);
  sumValues();
  head.finish(strip, sums, part);
}

} // namespace oc::codegen
