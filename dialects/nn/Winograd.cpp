#include "dialects/nn/Winograd.h"

namespace oc::nn {

ArrayRef<double> winogradPoints(int64_t tile) {
  // Points on both sides of 1 keep the transforms' coefficients, and so the
  // rounding error, smaller than 1 and 2 do. Their powers are exact in f32.
  static constexpr double forTwo[] = {1}, forFour[] = {0.625, 1.5};
  return tile == 2 ? ArrayRef(forTwo) : ArrayRef(forFour);
}

std::vector<double> winogradFilterMatrix(int64_t tile) {
  std::vector<double> points{0}, matrix;
  for (double point : winogradPoints(tile))
    points.insert(points.end(), {point, -point});
  for (double point : points) {
    double weight = 1;
    for (double other : points)
      weight /= other == point ? 1 : point - other;
    matrix.insert(matrix.end(),
                  {weight, weight * point, weight * point * point});
  }
  matrix.insert(matrix.end(), {0, 0, 1});
  return matrix;
}

} // namespace oc::nn
