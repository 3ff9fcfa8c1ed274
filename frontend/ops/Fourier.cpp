// A fixed length with small factors takes Cooley and Tukey's steps, each a
// matrix product. Any other becomes Bluestein's convolution, whose length is a
// power of two, and for a dynamic one of those the steps are a loop.

#include "frontend/ops/Fourier.h"

#include "frontend/builder/ControlFlow.h"

#include <numbers>

namespace oc::frontend {

/// The longest transform that is one matrix product, by choice and at all.
constexpr int64_t usualRadix = 32, maxRadix = 128;

static Complex multiply(GraphBuilder &b, const Complex &x, const Complex &y,
                        function_ref<Tensor(Tensor, Tensor)> times) {
  if (!x.imaginary)
    return y.map([&](Tensor part) { return times(x.real, part); });
  if (!y.imaginary)
    return x.map([&](Tensor part) { return times(part, y.real); });
  return {b.sub(times(x.real, y.real), times(x.imaginary, y.imaginary)),
          b.add(times(x.real, y.imaginary), times(x.imaginary, y.real))};
}

static Complex multiply(GraphBuilder &b, const Complex &x, const Complex &y) {
  return multiply(
      b, x, y, [&](Tensor left, Tensor right) { return b.mul(left, right); });
}

/// sin(2 pi k / n), by Taylor's series so that no libm decides the last bit.
static double sineOfTurn(int64_t k, int64_t n) {
  int64_t halves = (4 * k + n) / (2 * n);
  double x = std::numbers::pi * static_cast<double>(2 * k - halves * n) /
             static_cast<double>(n),
         sum = 1;
  for (int term = 24; term > 0; term -= 2)
    sum = 1 - sum * (x * x / (term * (term + 1)));
  return halves % 2 ? -x * sum : x * sum;
}

/// The matrix of exp(-2 pi i row column / n).
static Complex rootsOfUnity(GraphBuilder &b, int64_t rows, int64_t columns,
                            int64_t n, Type type) {
  std::vector<double> real, imaginary;
  for (int64_t i = 0; i < rows * columns; ++i) {
    int64_t k = i / columns * (i % columns) % n;
    real.push_back(sineOfTurn(4 * k + n, 4 * n));
    imaginary.push_back(-sineOfTurn(k, n));
  }
  return Complex{b.reals(real, {rows, columns}),
                 b.reals(imaginary, {rows, columns})}
      .map([&](Tensor part) { return b.cast(part, type); });
}

/// exp(-i pi numerator / denominator), for an `i64` numerator.
static Complex rotation(GraphBuilder &b, Tensor numerator,
                        const Dim &denominator, Type type) {
  Tensor angle =
      b.div(b.mul(b.cast(numerator, b.doubleType()), -std::numbers::pi),
            b.scalar(denominator, b.doubleType()));
  angle = b.cast(angle, type);
  return {b.create<nn::CosOp>(angle), b.create<nn::SinOp>(angle)};
}

/// The length of the first step, or 0 if the length has a large prime factor.
static int64_t chooseRadix(int64_t length) {
  int64_t rest = length, radix = 0;
  for (int64_t factor = 2; factor <= maxRadix; ++factor) {
    while (rest % factor == 0)
      rest /= factor;
    if (length % factor == 0 && (factor <= usualRadix || radix == 0))
      radix = factor;
  }
  return rest == 1 ? std::max<int64_t>(radix, 1) : 0;
}

static Complex transformByProducts(GraphBuilder &b, const Complex &x) {
  Dim outer = x.real.size(0), inner = x.real.size(2);
  int64_t length = x.real.size(1).getOffset(), radix = chooseRadix(length),
          rest = length / radix;
  Type type = x.real.elementType();
  auto reshape = [&](const Complex &y, ArrayRef<Dim> shape) {
    return y.map([&](Tensor part) { return b.reshape(part, shape); });
  };
  Complex y = multiply(
      b, reshape(x, {outer, radix, rest * inner}),
      rootsOfUnity(b, radix, radix, radix, type),
      [&](Tensor data, Tensor roots) {
        if (rest * inner == 1)
          return b.create<nn::MatMulOp>(b.reshape(data, {outer, radix}), roots);
        return b.create<nn::MatMulOp>(b.broadcast(roots, {outer, radix, radix}),
                                      data);
      });
  if (rest > 1) {
    y = multiply(
        b, reshape(y, {outer, radix, rest, inner}),
        reshape(rootsOfUnity(b, radix, rest, length, type), {radix, rest, 1}));
    y = reshape(
        transformByProducts(b, reshape(y, {outer * radix, rest, inner})),
        {outer, radix, rest, inner});
    y = y.map([&](Tensor part) { return b.transpose(part, {0, 2, 1, 3}); });
  }
  return reshape(y, x.real.shape());
}

/// Stockham's steps for a length of 2 to the power of `steps`.
static Complex transformByLoop(GraphBuilder &b, const Complex &x,
                               const Dim &steps) {
  Dim half = nn::floorDiv(x.real.size(1), 2);
  Complex roots = rotation(b, b.iota(half), half, x.real.elementType());
  Tensors end = repeat(
      b, steps, {x.real, x.imaginary},
      [&](const Dim &step, ArrayRef<Tensor> state) {
        Tensor j = b.iota(x.real.size(1)),
               stride = b.apply<nn::ShiftLeftOp>(b.index(1), b.index(step));
        Tensor block = b.both(b.div(j, 2.0), b.neg(stride)),
               source = b.add(block, b.both(j, b.sub(stride, 1.0)));
        Tensor isOdd = b.insertAxis(b.less(0.0, b.both(j, stride)), 1);
        auto combined = [&](Tensor part) {
          Tensor first = b.gather(part, source, 1),
                 second = b.gather(part, b.add(source, b.index(half)), 1);
          return b.select(isOdd, b.sub(first, second), b.add(first, second));
        };
        Tensor turn = b.select(b.flatten(isOdd), block, 0.0);
        Complex next =
            multiply(b, Complex{state[0], state[1]}.map(combined),
                     roots.map([&](Tensor part) {
                       return b.insertAxis(b.gather(part, turn, 0), 1);
                     }));
        return Tensors{next.real, next.imaginary};
      });
  return {end[0], end[1]};
}

static Complex transformByConvolution(GraphBuilder &b, const Complex &x) {
  Dim length = x.real.size(1);
  Type type = x.real.elementType();
  Tensor powers = b.apply<nn::ShiftLeftOp>(b.index(1), b.iota(50));
  Tensor steps =
      b.sum(b.cast(b.less(powers, b.index(nn::max(2 * length - 1, 2))),
                   b.int64Type()),
            0);
  Dim padded = b.readShape(b.apply<nn::ShiftLeftOp>(b.index(1), steps)).front();
  auto transform = [&](const Complex &y) {
    return padded.isConstant()
               ? transformByProducts(b, y)
               : transformByLoop(b, y, b.readIntegers(steps).front());
  };
  auto chirp = [&](Tensor k) {
    k = b.alongAxis(k, 1, 3);
    return rotation(b, b.apply<nn::RemOp>(b.mul(k, k), b.index(2 * length)),
                    length, type);
  };
  Complex rising = chirp(b.iota(length));
  Complex falling =
      chirp(b.min(b.iota(padded), b.sub(b.index(padded), b.iota(padded))));
  falling.imaginary = b.neg(falling.imaginary);
  Complex y = multiply(b, x, rising).map([&](Tensor part) {
    return b.slice(b.pad(part, 1, 0, padded), 1, 0, padded);
  });
  y = multiply(b, transform(y), transform(falling));
  // Exchanging the parts before and after gives the inverse.
  y = transform({y.imaginary, y.real}).map([&](Tensor part) {
    return b.div(b.slice(part, 1, 0, length), b.scalar(padded, type));
  });
  return multiply(b, {y.imaginary, y.real}, rising);
}

Complex fourierTransform(GraphBuilder &b, const Complex &x) {
  constexpr int64_t maxTabulated = 1 << 22;
  Dim length = x.real.size(1);
  b.require(nn::isLess(0, length) *
                (length.isConstant() ? nn::isLess(length, maxTabulated) : 1),
            "a transform cannot have length {}", {length});
  return length.isConstant() && chooseRadix(length.getOffset())
             ? transformByProducts(b, x)
             : transformByConvolution(b, x);
}

} // namespace oc::frontend
