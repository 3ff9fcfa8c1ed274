// The result is cut into square tiles, and a task is a block of tiles times a
// register tile's width of features. A thread transforms a block's input when
// it comes to that block. Each position in the transformed square, a plane, is
// then a matrix product of its own, and the planes are transformed back. All
// but the filter stays in the L2 cache throughout.

#include "passes/codegen/kernels/Emitters.h"
#include "passes/codegen/kernels/WinogradFallback.h"
#include "passes/schedule/AccessAnalysis.h"
#include "passes/target/Tuning.h"

namespace oc::codegen {

using namespace nn;

namespace {

class Winograd : WinogradTiles {
public:
  Winograd(KernelEmitter &kernel, WinogradOp op);
  void emit();

private:
  void transformTile(const Tile &tile, const Dim &slot);
  void multiply(const Dim &plane, const Dim &pass, const Dim &firstTile,
                const Dim &strip, const Dim &firstVector);
  void transformBack(const Dim &slot, const Dim &length);
  void finishTile(const Tile &tile, const Dim &slot, const Dim &firstFeature);

  IndexSpace &space;
  int64_t lanes;
  /// A block's tiles are taken in strips, a register tile high.
  int64_t maxStrips;
  WinogradFallback fallback;
  /// The channels that all strips take before any goes on to the next ones.
  Dim slab;
  /// The distances between a block's tiles and its planes, before and after the
  /// products. An odd number of cache lines puts the planes in different sets.
  Dim inputPitch, inputPlane, productPlane;
  Buffer inputs, products, square;
};

} // namespace

Winograd::Winograd(KernelEmitter &kernel, WinogradOp op)
    : WinogradTiles(kernel, op), space(kernel.space), lanes(kernel.code.lanes),
      maxStrips(kernel.schedule.getBlock()),
      fallback(*this, maxStrips * shape.rows),
      slab(kernel.schedule.getDepth() ? kernel.schedule.getDepth() : channels) {
  int64_t blockTiles = std::min(maxStrips * shape.rows, count.bounds().high);
  auto oddLines = [](const Dim &elements) {
    return (ceilDiv(elements, 2 * tuning::panelWidth) * 2 + 1) *
           tuning::panelWidth;
  };
  inputPitch = ceilDiv(channels, lanes) * lanes;
  inputPlane = oddLines(blockTiles * inputPitch);
  productPlane = oddLines(blockTiles * width);
  inputs = kernel.allocateScratch(type, side * side * inputPlane);
  products = kernel.allocateScratch(type, side * side * productPlane);
  square = kernel.allocateScratch(type, size * size * width);
}

void Winograd::transformTile(const Tile &tile, const Dim &slot) {
  SmallVector<Address> pixels;
  for (int64_t y = 0; y < side; ++y)
    for (int64_t x = 0; x < side; ++x)
      pixels.push_back(pixel(tile, y, x));
  WinogradFallback::Peaks peaks = fallback.startPeaks();
  space.vectorLoop(channels, peaks, [&](const Dim &channel, Mask mask) {
    transformSquare(
        side, transformInput,
        [&](int64_t y, int64_t x) {
          const auto &[buffer, offset] = pixels[y * side + x];
          Lanes value = buffer.load(offset + channel, mask);
          fallback.observe(peaks, y, x, value, mask);
          return value;
        },
        [&](int64_t y, int64_t x, Lanes value) {
          inputs.store(
              (y * side + x) * inputPlane + slot * inputPitch + channel, value);
        });
  });
  fallback.judge(tile, peaks, slot);
}

void Winograd::multiply(const Dim &plane, const Dim &pass, const Dim &firstTile,
                        const Dim &strip, const Dim &firstVector) {
  auto packed = filter.getDefiningOp<UnpackOp>();
  int64_t panels = llvm::divideCeilSigned(width, tuning::panelWidth);
  int64_t fetched = packed && outgrowsCache(filter, kernel.code.target)
                        ? std::min<int64_t>(panels, 2)
                        : 0;
  Dim slot = strip * shape.rows;
  coverRows(space, firstTile + slot, count, shape.rows,
            [&](const Dim &first, int64_t height) {
              RegisterTile tile(space, {height, shape.vectors}, type);
              Index columns = shape.columnsFrom(space, firstVector, features);
              Index position = delinearize(plane, {side, side});
              Dim offset = plane * productPlane + (slot + first) * width;
              space.when(isLess(0, pass), tile.sums,
                         [&] { tile.load(products, offset, width); });
              tile.steps(slab, [&](const Dim &step) {
                Dim k = pass * slab + step;
                // A small picture has few strips, so each fetches two panels of
                // the slab after the next.
                for (int64_t i : llvm::seq(fetched)) {
                  Dim panel =
                      floorDiv(firstVector * lanes, tuning::panelWidth) +
                      min(fetched * strip + i, panels - 1);
                  kernel.elements.bufferOf(packed.getInput())
                      .prefetch(((panel * side * side + plane) * channels +
                                 2 * slab + k) *
                                tuning::panelWidth);
                }
                tile.accumulate(
                    [&](int64_t row) {
                      return inputs.load(plane * inputPlane +
                                         (slot + first + row) * inputPitch + k);
                    },
                    [&](int64_t i) {
                      return Prepared{weights(position, k, columns[i])};
                    });
              });
              tile.store(products, offset, width);
            });
}

void Winograd::transformBack(const Dim &slot, const Dim &length) {
  space.vectorLoop(
      ceilDiv(length, lanes) * lanes, {}, [&](const Dim &feature, Mask) {
        transformSquare(
            side, transformOutput,
            [&](int64_t y, int64_t x) {
              return products.load((y * side + x) * productPlane +
                                   slot * width + feature);
            },
            [&](int64_t y, int64_t x, Lanes value) {
              square.store((y * size + x) * width + feature, value);
            });
      });
}

void Winograd::finishTile(const Tile &tile, const Dim &slot,
                          const Dim &firstFeature) {
  Dim length = space.blockLength(features, firstFeature, width);
  transformBack(slot, length);
  kernel.code.when(fallback.isNeeded(slot), {},
                   [&] { fallback.compute(tile, square); });
  space.loops({tile.rows, tile.columns}, {}, [&](const Index &i) {
    space.vectorLoop(length, {}, [&](const Dim &feature, Mask mask) {
      kernel.finish({tile.image, tile.top + i[0], tile.left + i[1],
                     firstFeature + feature},
                    square.load((i[0] * size + i[1]) * width + feature), mask);
    });
  });
}

void Winograd::emit() {
  // Blocks are about equal, so that none reads the filter for a few tiles only.
  Dim strips = ceilDiv(count, shape.rows), blocks = ceilDiv(strips, maxStrips);
  Shape tasks{blocks, ceilDiv(features, width)};
  Dim products = count * side * side * channels * features;
  kernel.forEachTask(
      product(tasks), floorDiv(products, lanes), [&](const Dim &task) {
        Index place = delinearize(task, tasks);
        Dim firstStrip = space.pin(floorDiv(place[0] * strips, blocks), strips);
        Dim stripCount =
            space.pin(floorDiv((place[0] + 1) * strips, blocks) - firstStrip,
                      maxStrips + 1);
        Dim firstTile = firstStrip * shape.rows,
            slots = min(count - firstTile, stripCount * shape.rows),
            firstVector = space.pin(place[1], tasks[1]) * shape.vectors;
        auto forEachTile = [&](function_ref<void(Tile, Dim)> body) {
          space.loop(slots, {}, [&](const Dim &slot) {
            body(find(space.pin(firstTile + slot, count)), slot);
          });
        };
        kernel.whenChanged(place[0], [&] {
          forEachTile(std::bind_front(&Winograd::transformTile, this));
        });
        space.loops({side * side, floorDiv(channels, slab), stripCount}, {},
                    [&](const Index &i) {
                      multiply(i[0], i[1], firstTile, i[2], firstVector);
                    });
        fallback.prepare(slots, firstVector);
        forEachTile([&](const Tile &tile, const Dim &slot) {
          finishTile(tile, slot, firstVector * lanes);
        });
      });
}

void emitWinograd(KernelEmitter &kernel, WinogradOp op) {
  Winograd(kernel, op).emit();
}

} // namespace oc::codegen
