#include "passes/codegen/kernels/WinogradFallback.h"

namespace oc::codegen {

using namespace nn;

/// How much larger than the largest in a window a magnitude in its tile may be.
/// The activations of trained networks are seldom so uneven.
constexpr double maxUnevenness = 16;
/// Beyond this, or below its inverse, the transforms might overflow or reach
/// the denormals.
constexpr double maxPeak = 0x1p100;

/// As integers, magnitudes keep their order, and NaN is the largest.
static Lanes magnitudeBits(Lanes x, Mask mask) {
  Lanes bits = bitsOf(abs(x));
  return mask ? select(mask, bits, 0) : bits;
}

WinogradFallback::WinogradFallback(const WinogradTiles &tiles, int64_t slots)
    : tiles(tiles), space(tiles.kernel.space),
      middle(llvm::to_vector(llvm::seq(tiles.size / 2, tiles.size))),
      verdicts(tiles.kernel.allocateScratch(space.code.getI1Type(), slots)),
      weights(tiles.kernel.allocateScratch(tiles.type,
                                           9 * tiles.channels * tiles.width)) {}

/// There is one for each pixel in the middle, and a last one for all others.
WinogradFallback::Peaks WinogradFallback::startPeaks() const {
  return Peaks(middle.size() * middle.size() + 1,
               splat(bitsOf(Lanes::of(space.code, tiles.type, 0))));
}

void WinogradFallback::observe(Peaks &peaks, int64_t y, int64_t x, Lanes value,
                               Mask mask) const {
  Lanes &peak =
      llvm::is_contained(middle, y) && llvm::is_contained(middle, x)
          ? peaks[(y - middle.front()) * middle.size() + x - middle.front()]
          : peaks.back();
  peak = maximum(peak, magnitudeBits(value, mask));
}

void WinogradFallback::judge(const Tile &tile, const Peaks &peaks,
                             const Dim &slot) {
  Lanes all = peaks.back();
  for (Lanes part : llvm::drop_end(peaks))
    all = maximum(all, part);
  Lanes peak = floatFromBits(combineLanes(all, maximum));
  Lanes least = bitsOf(peak * (1 / maxUnevenness));

  // The middle alone mostly settles it. Only a tile's last row or column of
  // windows depends on the second one of `middle`.
  Lanes isEven = Lanes::of(space.code, space.code.getI1Type(), 1);
  const Lanes *part = peaks.begin();
  for (int64_t y : middle) {
    for (int64_t x : middle) {
      Dim matters = (y == middle.front() ? 1 : isLess(y, tile.rows)) *
                    (x == middle.front() ? 1 : isLess(x, tile.columns));
      isEven = isEven & (anyLane(*part++ >= least) | ~space.isTrue(matters));
    }
  }
  space.code.when(~isEven, isEven,
                  [&] { isEven = allWindowsReach(tile, least); });
  Lanes isOrdinary = (peak == 0) | ((peak < maxPeak) & (peak > 1 / maxPeak));
  verdicts.store(slot, ~(isEven & isOrdinary));
}

/// Works on a word with a bit for each of the tile's pixels, in row-major
/// order.
Lanes WinogradFallback::allWindowsReach(const Tile &tile, Lanes least) {
  int64_t side = tiles.side;
  auto bitAt = [&](const Dim &place) {
    return space.evaluate(1) << space.evaluate(place);
  };
  Lanes reaching = space.evaluate(0);
  space.loops({side, side}, reaching, [&](const Index &i) {
    Address pixel = tiles.pixel(tile, i[0], i[1]);
    Lanes peak = startPeaks().front();
    space.vectorLoop(tiles.channels, peak, [&](const Dim &channel, Mask mask) {
      Lanes x = pixel.buffer.load(pixel.offset + channel, mask);
      peak = maximum(peak, magnitudeBits(x, mask));
    });
    reaching =
        reaching | select(anyLane(peak >= least), bitAt(i[0] * side + i[1]), 0);
  });
  // Now a bit stands for the window that starts at its pixel.
  for (int64_t step : {int64_t(1), side})
    reaching = reaching | (reaching >> step) | (reaching >> 2 * step);
  Lanes wanted = space.evaluate(0);
  space.loop(tile.rows, wanted, [&](const Dim &y) {
    wanted = wanted | (bitAt(y * side + tile.columns) - bitAt(y * side));
  });
  return (reaching & wanted) == wanted;
}

Lanes WinogradFallback::isNeeded(const Dim &slot) const {
  return verdicts.load(slot);
}

Dim WinogradFallback::weightOffset(const Dim &y, const Dim &x,
                                   const Dim &channel,
                                   const Dim &vector) const {
  return ((y * 3 + x) * tiles.channels + channel) * tiles.width +
         vector * space.code.lanes + space.lane();
}

/// The library holds only the transformed filter, so the plain one is
/// recovered.
void WinogradFallback::prepare(const Dim &count, const Dim &firstVector) {
  Lanes isWanted = Lanes::of(space.code, space.code.getI1Type(), 0);
  space.loop(count, isWanted,
             [&](const Dim &slot) { isWanted = isWanted | isNeeded(slot); });
  int64_t lanes = space.code.lanes;
  Dim vectors = ceilDiv(tiles.features, lanes);
  space.code.when(isWanted, {}, [&] {
    space.loops({tiles.shape.vectors, tiles.channels}, {}, [&](const Index &i) {
      // Past the last vector of features, that one is taken again.
      Dim vector = space.pin(min(firstVector + i[0], vectors - 1), vectors);
      transformSquare(
          tiles.side, recoverFilter,
          [&](int64_t y, int64_t x) {
            return tiles.weights({y, x}, i[1], vector * lanes + space.lane());
          },
          [&](int64_t y, int64_t x, Lanes weight) {
            weights.store(weightOffset(y, x, i[1], i[0]), weight);
          });
    });
  });
}

void WinogradFallback::compute(const Tile &tile, const Buffer &square) {
  space.loop(tile.rows, {}, [&](const Dim &row) {
    RegisterTile sums(space, {tiles.size, tiles.shape.vectors}, tiles.type);
    sums.loops({3, 3}, [&](const Index &tap) {
      auto pixels = llvm::map_to_vector(llvm::seq(tiles.size), [&](int64_t x) {
        return tiles.pixel(tile, row + tap[0], x + tap[1]);
      });
      sums.loops(tiles.channels, [&](const Index &channel) {
        sums.accumulate(
            [&](int64_t x) {
              return pixels[x].buffer.load(pixels[x].offset + channel[0]);
            },
            [&](int64_t vector) {
              return Prepared{weights.load(
                  weightOffset(tap[0], tap[1], channel[0], vector))};
            });
      });
    });
    sums.store(square, row * tiles.size * tiles.width, tiles.width);
  });
}

} // namespace oc::codegen
