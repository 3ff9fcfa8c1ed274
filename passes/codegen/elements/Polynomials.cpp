#include "passes/codegen/elements/Polynomials.h"

#include <cmath>
#include <numbers>

namespace oc::codegen {

Lanes polynomial(Lanes x, ArrayRef<double> coefficients) {
  Lanes sum = coefficients.back();
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = multiplyAdd(sum, x, coefficient);
  return sum;
}

Lanes pairedPolynomial(Lanes x, ArrayRef<double> coefficients) {
  Lanes square = x * x, sum;
  for (size_t i = llvm::alignTo(coefficients.size(), 2); i > 0; i -= 2) {
    Lanes pair = polynomial(x, coefficients.drop_front(i - 2).take_front(2));
    sum = sum ? multiplyAdd(sum, square, pair) : x.literal(pair);
  }
  return sum;
}

SmallVector<double> fitPolynomial(function_ref<double(double)> f, double radius,
                                  int degree) {
  SmallVector<double> points, coefficients;
  for (int i = 0; i <= degree; ++i) {
    points.push_back(radius *
                     std::cos(std::numbers::pi * (i + 0.5) / (degree + 1)));
    coefficients.push_back(f(points.back()));
  }
  // Newton's divided differences, whose products are then multiplied out
  for (int order = 1; order <= degree; ++order)
    for (int i = degree; i >= order; --i)
      coefficients[i] = (coefficients[i] - coefficients[i - 1]) /
                        (points[i] - points[i - order]);
  for (int order = degree - 1; order >= 0; --order)
    for (int i = order; i < degree; ++i)
      coefficients[i] -= points[order] * coefficients[i + 1];
  return coefficients;
}

} // namespace oc::codegen
