#include "passes/codegen/kernels/DirectAttention.h"

#include "dialects/nn/AttentionParts.h"
#include "dialects/nn/Queries.h"
#include "passes/schedule/AccessAnalysis.h"
#include "passes/target/Tuning.h"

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
      strip{0, head.query.size(-2)} {
  // The schedule's tile, but wider and lower.
  Dim vectors = ceilDiv(head.value.size(-1), lanes);
  shape.vectors = std::clamp<int64_t>(vectors.bounds().high, 1,
                                      2 * kernel.schedule.getVectors());
  shape.rows = std::max<int64_t>(kernel.schedule.getRows() / 2, 1);

  keys.pitch = head.queries.pitch;
  keys.buffer = kernel.allocateScratch(head.type, lanes * keys.pitch);
  scores.pitch = (ceilDiv(head.key.size(-1), head.parts * lanes) + 1) * lanes;
  sums.pitch = ceilDiv(vectors, shape.vectors) * shape.vectors * lanes;
  for (ScratchRows *rows : {&scores, &sums})
    rows->buffer = kernel.allocateScratch(head.type, suits(head) * strip.count *
                                                         rows->pitch);
}

/// Asks for a key or a value. Any position is allowed.
void DirectAttention::prefetch(Tensor matrix, const Index &matrixIndex,
                               const Dim &key) {
  bool isKey = matrix == head.key;
  int64_t step = tuning::cacheLineBytes / byteWidth(head.type);
  space.loop(ceilDiv(matrix.size(isKey ? -2 : -1), step), {},
             [&](const Dim &line) {
               kernel.elements.prefetch(
                   matrix, join(matrixIndex, isKey ? Index{line * step, key}
                                                   : Index{key, line * step}));
             });
}

/// The vector whose lane `i` is the sum of the lanes of `vectors[i]`.
static Lanes sumEach(MutableArrayRef<Lanes> vectors) {
  int64_t lanes = std::ssize(vectors);
  for (int64_t half = lanes / 2; half > 0; half /= 2)
    for (int64_t i : llvm::seq(half)) {
      auto picked = [&](int64_t flip) {
        return shuffle(vectors[i], vectors[i + half], [&](int64_t lane) {
          return (lane ^ flip) + (lane & half ? lanes : 0);
        });
      };
      vectors[i] = picked(0) + picked(half);
    }
  return vectors.front();
}

void DirectAttention::scoreRun(const Dim &offset, KeyReader readKey) {
  space.loop(strip.count, {}, [&](const Dim &row) {
    SmallVector<Lanes> dots(lanes, splat(Lanes::of(kernel.code, head.type, 0)));
    space.vectorLoop(head.query.size(-1), dots, [&](const Dim &i, Mask mask) {
      Lanes query = head.queries.buffer.load(row * head.queries.pitch + i);
      for (int64_t key : llvm::seq(lanes)) {
        Lanes x = readKey(key, i, mask);
        dots[key] =
            multiplyAdd(query, mask ? select(mask, x, 0) : x, dots[key]);
      }
      kernel.code.keepOrder();
    });
    scores.buffer.store(row * scores.pitch + offset + space.lane(),
                        sumEach(dots));
  });
}

/// Keys that take work to read are copied first, as are those of a short run.
void DirectAttention::scoreKeys(const KeySpan &span) {
  Dim inPlace = isa<BlockArgument>(stripViews(head.key))
                    ? floorDiv(span.length(), lanes)
                    : 0;
  auto prefetchRun = [&](const Dim &first) {
    space.loop(lanes, {}, [&](const Dim &key) {
      prefetch(head.value, head.index, first + key);
    });
  };
  space.loop(inPlace, {}, [&](const Dim &run) {
    Dim first = span.first + run * lanes;
    prefetchRun(first);
    scoreRun(run * lanes, [&](int64_t key, const Dim &column, Mask mask) {
      return head.read(head.key, column, first + key, mask);
    });
  });
  space.loop(ceilDiv(span.length(), lanes) - inPlace, {}, [&](const Dim &run) {
    Dim offset = (inPlace + run) * lanes;
    prefetchRun(span.first + offset);
    space.loop(lanes, {}, [&](const Dim &key) {
      Dim source = space.pin(min(span.first + offset + key, span.end - 1),
                             head.key.size(-1));
      space.vectorLoop(head.query.size(-1), {}, [&](const Dim &i, Mask mask) {
        keys.buffer.store(key * keys.pitch + i,
                          head.read(head.key, i, source, mask));
      });
    });
    scoreRun(offset, [&](int64_t key, const Dim &column, Mask) {
      return keys.buffer.load(key * keys.pitch + column);
    });
  });
}

void DirectAttention::sumValues(const KeySpan &span,
                                function_ref<void(Dim)> onKey) {
  Dim size = head.value.size(-1), width = shape.vectors * lanes;
  auto emitTile = [&](const Dim &firstRow, int64_t rows, const Dim &block) {
    RegisterTile tile(space, {rows, shape.vectors}, head.type);
    Index columns = shape.columnsFrom(space, block * shape.vectors, size);
    auto masks = llvm::map_to_vector(columns, [&](const Dim &column) {
      return mod(size, lanes) == 0 ? Mask() : space.below(column, size);
    });
    space.loop(span.length(), tile.sums, [&](const Dim &key) {
      onKey(block * span.length() + key);
      tile.accumulate(
          [&](int64_t row) {
            return scores.buffer.load((firstRow + row) * scores.pitch + key);
          },
          [&](int64_t vector) {
            return Prepared{head.read(head.value, span.first + key,
                                      columns[vector], masks[vector])};
          });
    });
    tile.store(sums.buffer, firstRow * sums.pitch + block * width, sums.pitch);
  };
  space.loop(ceilDiv(strip.count, shape.rows), {}, [&](const Dim &number) {
    coverRows(space, number * shape.rows, strip.count, shape.rows,
              [&](const Dim &first, int64_t rows) {
                space.loop(ceilDiv(size, width), {}, [&](const Dim &block) {
                  emitTile(number * shape.rows + first, rows, block);
                });
              });
  });
}

void DirectAttention::emitTask(const Dim &task) {
  Dim heads = product(head.batch), limit = head.key.size(-1) + 1,
      part = space.pin(floorDiv(task, heads), head.parts),
      number = space.pin(task - part * heads, heads);
  head.moveTo(number);
  KeySpan all = head.findAllKeys();
  Dim length =
          space.pin(ceilDiv(all.length(), head.parts * lanes), limit) * lanes,
      first = space.pin(min(all.first + part * length, all.end), limit);
  KeySpan span =
      head.begin(strip, {first, space.pin(min(first + length, all.end), limit)},
                 /*readsBias=*/false);

  scoreKeys(span);
  head.weigh(strip, span, scores, span.first);
  // The next task's keys arrive meanwhile.
  Dim wraps = isEqual(number + 1, heads),
      blocks = floorDiv(sums.pitch, shape.vectors * lanes);
  Index next =
      delinearize(space.pin((number + 1) * (1 - wraps), heads), head.batch);
  Dim nextFirst = space.pin(first + wraps * length, 2 * limit + lanes);
  sumValues(span, [&](const Dim &step) {
    prefetch(head.key, next, nextFirst + floorDiv(step, blocks));
  });
  head.finish(strip, sums, part);
}

} // namespace oc::codegen
