// Finds the tiles that Winograd's form would spoil, and computes them directly.
//
// The form mixes all of a tile's input into each of its results, and relies on
// what lies outside a result's window to cancel. That leaves an error in
// proportion to the tile's largest magnitude. So a tile takes the form only if
// each of its windows has a magnitude that is not much smaller.

#pragma once

#include "passes/codegen/kernels/WinogradTiles.h"

namespace oc::codegen {

class WinogradFallback {
public:
  using Tile = WinogradTiles::Tile;

  /// It judges a block of up to `slots` tiles at a time.
  WinogradFallback(const WinogradTiles &tiles, int64_t slots);

  /// The largest magnitudes so far in a tile's input, to be carried through the
  /// loop that reads it.
  using Peaks = SmallVector<Lanes, 5>;
  Peaks startPeaks() const;
  /// Takes note of a vector of channels from one of the tile's pixels.
  void observe(Peaks &peaks, int64_t y, int64_t x, Lanes value,
               Mask mask) const;
  /// Decides on a tile whose input has all been observed.
  void judge(const Tile &tile, const Peaks &peaks, const Dim &slot);
  Lanes isNeeded(const Dim &slot) const;

  /// Must come before `compute`, for the first `count` slots and these
  /// features.
  void prepare(const Dim &count, const Dim &firstVector);
  /// Puts the tile's results in `square`, each `tiles.width` features wide.
  void compute(const Tile &tile, const Buffer &square);

private:
  Lanes allWindowsReach(const Tile &tile, Lanes least);
  Dim weightOffset(const Dim &y, const Dim &x, const Dim &channel,
                   const Dim &vector) const;

  const WinogradTiles &tiles;
  IndexSpace &space;
  /// Every window has one of the pixels whose row and column are among these.
  SmallVector<int64_t, 2> middle;
  Buffer verdicts, weights;
};

} // namespace oc::codegen
