#include "passes/codegen/kernels/WinogradTiles.h"

#include "dialects/nn/Winograd.h"

namespace oc::codegen {

using namespace nn;

/// `sum + factor * x`
static Lanes addScaled(Lanes sum, double factor, Lanes x) {
  if (std::abs(factor) == 1)
    return factor > 0 ? sum + x : sum - x;
  return multiplyAdd(x, factor, sum);
}

/// Multiplies by `x^2 - p^2` the polynomial whose `x^i` stands for `line[i]`.
static Line withRoots(const Line &line, double p) {
  Line result;
  for (size_t i = 0; i + 2 < line.size(); ++i)
    result.push_back(addScaled(line[i + 2], -p * p, line[i]));
  return result;
}

/// A point's row is the polynomial whose roots are the other points.
Line transformInput(const Line &line) {
  ArrayRef<double> points = winogradPoints(std::ssize(line) - 2);
  Line result(1), ends;
  for (double p : points) {
    Line others = line;
    for (double q : points)
      if (q != p)
        others = withRoots(others, q);
    result.append({addScaled(others[2], p, others[1]),
                   addScaled(others[2], -p, others[1])});
    if (ends.empty())
      ends = withRoots(others, p);
  }
  result.front() = ends[0];
  result.push_back(ends[1]);
  return result;
}

/// Result `i` is the sum of each point's value times its `i`th power.
Line transformOutput(const Line &line) {
  int64_t size = std::ssize(line) - 2;
  Line result(size);
  result.front() = line.front();
  result.back() = line.back();
  for (auto [pair, p] : llvm::enumerate(winogradPoints(size))) {
    Lanes a = line[2 * pair + 1], b = line[2 * pair + 2],
          parts[] = {a + b, a - b};
    double power = 1;
    for (auto [i, sum] : llvm::enumerate(result)) {
      sum = sum ? addScaled(sum, power, parts[i % 2]) : parts[i % 2] * power;
      power *= p;
    }
  }
  return result;
}

/// The points 0 and infinity see only the outer weights, and a point differs
/// from its negative only by the middle one.
Line recoverFilter(const Line &line) {
  std::vector<double> matrix = winogradFilterMatrix(std::ssize(line) - 2);
  auto entry = [&](size_t point, size_t tap) {
    return matrix[3 * point + tap];
  };
  return {line.front() * (1 / entry(0, 0)),
          (line[1] - line[2]) * (0.5 / entry(1, 1)), line.back()};
}

void transformSquare(int64_t side, Line (*transform)(const Line &),
                     function_ref<Lanes(int64_t, int64_t)> load,
                     function_ref<void(int64_t, int64_t, Lanes)> store) {
  SmallVector<Line, 6> columns;
  for (int64_t x = 0; x < side; ++x)
    columns.push_back(transform(llvm::map_to_vector<6>(
        llvm::seq(side), [&](int64_t y) { return load(y, x); })));
  for (int64_t y = 0; y < std::ssize(columns[0]); ++y) {
    Line row = transform(llvm::map_to_vector<6>(
        columns, [&](const Line &column) { return column[y]; }));
    for (int64_t x = 0; x < std::ssize(row); ++x)
      store(y, x, row[x]);
  }
}

WinogradTiles::WinogradTiles(KernelEmitter &kernel, WinogradOp op)
    : kernel(kernel), input(op.getInput()), filter(op.getFilter()),
      type(input.elementType()), size(op.getTile()), side(size + 2),
      resultShape(kernel.domain().shape()),
      grid{resultShape[0], ceilDiv(resultShape[1], size),
           ceilDiv(resultShape[2], size)},
      count(product(grid)), channels(input.size(3)), features(resultShape[3]),
      shape{kernel.schedule.getRows(), kernel.schedule.getVectors()},
      width(shape.vectors * kernel.code.lanes), pads(op.getPads().getValues()),
      zeros(kernel.allocateFilled(type, channels,
                                  Lanes::of(kernel.code, type, 0))) {}

WinogradTiles::Tile WinogradTiles::find(const Dim &number) const {
  Index place = delinearize(number, grid);
  Dim top = kernel.space.pin(place[1], grid[1]) * size,
      left = kernel.space.pin(place[2], grid[2]) * size;
  return {place[0], top, left, min(resultShape[1] - top, size),
          min(resultShape[2] - left, size)};
}

Address WinogradTiles::pixel(const Tile &tile, const Dim &y,
                             const Dim &x) const {
  Dim row = tile.top + y - pads[0], column = tile.left + x - pads[1];
  return kernel.elements.locate(input, {tile.image, row, column, 0})
      .orElse(kernel.space.isInside(row, input.size(1)) &
                  kernel.space.isInside(column, input.size(2)),
              zeros);
}

Lanes WinogradTiles::weights(ArrayRef<Dim> plane, const Dim &channel,
                             const Dim &feature) const {
  bool isWhole =
      filter.getDefiningOp<UnpackOp>() || mod(features, kernel.code.lanes) == 0;
  return kernel.elements.get(filter, join(plane, {channel, feature}),
                             isWhole ? Mask()
                                     : kernel.space.below(feature, features));
}

} // namespace oc::codegen
