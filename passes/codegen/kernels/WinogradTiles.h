// The square tiles of a convolution in Winograd's form: where their elements
// are, and the transforms that `dialects/nn/Winograd.h` describes.

#pragma once

#include "passes/codegen/elements/KernelEmitter.h"
#include "passes/codegen/matmul/RegisterTile.h"

namespace oc::codegen {

/// A row or column of a square.
using Line = SmallVector<Lanes, 6>;

Line transformInput(const Line &line);
Line transformOutput(const Line &line);
/// The three weights that a line of the filter was transformed from.
Line recoverFilter(const Line &line);

/// Applies `transform` along both axes of a square.
void transformSquare(int64_t side, Line (*transform)(const Line &),
                     function_ref<Lanes(int64_t y, int64_t x)> load,
                     function_ref<void(int64_t y, int64_t x, Lanes)> store);

class WinogradTiles {
public:
  WinogradTiles(KernelEmitter &kernel, nn::WinogradOp op);

  /// A tile's first result, and how many rows and columns of results it has.
  struct Tile {
    Dim image, top, left, rows, columns;
  };
  Tile find(const Dim &number) const;
  /// The channels of a pixel in a tile's input, which may be padding.
  Address pixel(const Tile &tile, const Dim &y, const Dim &x) const;
  /// A vector of the transformed filter.
  Lanes weights(ArrayRef<Dim> plane, const Dim &channel,
                const Dim &feature) const;

  KernelEmitter &kernel;
  const Tensor input, filter;
  const Type type;
  /// The side of a tile's results, and that of its input.
  const int64_t size, side;
  const Shape resultShape, grid;
  const Dim count, channels, features;
  /// The register tile of the products, and the features in its rows.
  const TileShape shape;
  const int64_t width;

private:
  ArrayRef<Dim> pads;
  Buffer zeros;
};

} // namespace oc::codegen
