// A length with small factors takes Cooley and Tukey's steps, each a matrix
// product. For a dynamic length they are a loop. Any other length becomes
// Bluestein's convolution, whose own is a power of two.

#include "frontend/ops/Fourier.h"

#include "frontend/builder/ControlFlow.h"

#include <numbers>

namespace oc::frontend {

/// The longest transform that is one matrix product, by choice and at all.
constexpr int64_t usualRadix = 16, maxRadix = 128;

/// `y` has both parts.
static Complex multiply(GraphBuilder &b, const Complex &x, const Complex &y) {
  if (!x.imaginary)
    return y.map([&](Tensor part) { return b.mul(x.real, part); });
  return {b.sub(b.mul(x.real, y.real), b.mul(x.imaginary, y.imaginary)),
          b.add(b.mul(x.real, y.imaginary), b.mul(x.imaginary, y.real))};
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

/// Whether no prime factor of `length` is above `maxRadix`.
static Dim hasSmallFactors(GraphBuilder &b, const Dim &length) {
  Shape primes, powers;
  for (int64_t prime = 2; prime <= maxRadix; ++prime) {
    if (llvm::any_of(primes,
                     [&](const Dim &p) { return prime % p.getOffset() == 0; }))
      continue;
    for (int64_t power = prime; power <= INT32_MAX; power *= prime) {
      primes.push_back(prime);
      powers.push_back(power);
    }
  }
  Tensor divides =
      b.equal(b.apply<nn::RemOp>(b.index(length), b.vectorOf(powers)), 0.0);
  Tensor smallPart = b.reduce(nn::Reduction::Product,
                              b.select(divides, b.vectorOf(primes), 1.0), 0);
  return b.readFlag(b.equal(smallPart, b.index(length)), "the length");
}

/// The largest factor of `length` that is usual, or else its smallest.
static Dim chooseRadix(GraphBuilder &b, const Dim &length) {
  Tensor factors = b.add(b.iota(maxRadix - 1), 2.0),
         divides = b.equal(b.apply<nn::RemOp>(b.index(length), factors), 0.0);
  // The usual ones rank above the others, which rank in reverse.
  Tensor ranks = b.select(b.lessEqual(factors, double(usualRadix)), factors,
                          b.neg(factors));
  Tensor best = b.reduce(nn::Reduction::Max,
                         b.select(divides, ranks, b.index(-length)), 0);
  return nn::max(b.readIntegers(b.abs(best)).front(), 1);
}

/// One of Stockham's steps on `[2, radix, rest, columns]`, which has the real
/// parts and then the imaginary ones. The result is `[2, rest, radix,
/// columns]`.
static Tensor takeStep(GraphBuilder &b, Tensor x) {
  Dim radix = x.size(1), rest = x.size(2);
  auto roots = [&](const Dim &columns, const Dim &n) {
    if (n.isConstant())
      return rootsOfUnity(b, radix.getOffset(), columns.getOffset(),
                          n.getOffset(), x.elementType());
    Tensor turns = b.mul(b.alongAxis(b.iota(radix), 0, 2), b.iota(columns));
    return rotation(b, b.mul(b.apply<nn::RemOp>(turns, b.index(n)), 2.0), n,
                    x.elementType());
  };
  auto [cosines, sines] = roots(radix, radix);
  Tensor matrix = b.concat(
      {b.concat({cosines, b.neg(sines)}, 1), b.concat({sines, cosines}, 1)}, 0);
  Tensor y = b.reshape(b.create<nn::MatMulOp>(
                           matrix, b.reshape(x, {2 * radix, rest * x.size(3)})),
                       x.shape());
  if (rest == 1)
    return y;
  Complex twiddles = roots(rest, radix * rest).map([&](Tensor part) {
    return b.reshape(part, {1, radix, rest, 1});
  });
  y = b.add(
      b.mul(y, twiddles.real),
      b.mul(b.reverse(y, 0),
            b.concat({b.neg(twiddles.imaginary), twiddles.imaginary}, 0)));
  return b.transpose(y, {0, 2, 1, 3});
}

/// For a length that has only small factors. All signals are columns of one
/// matrix, so that even the first step has rows for vectors.
static Complex transformInSteps(GraphBuilder &b, const Complex &x) {
  Dim outer = x.real.size(0), length = x.real.size(1), inner = x.real.size(2);
  auto asColumns = [&](Tensor part) {
    return b.insertAxis(
        b.transpose(part ? part : b.fullLike(x.real, 0), {1, 0, 2}), 0);
  };
  Tensor all = b.concat({asColumns(x.real), asColumns(x.imaginary)}, 0);
  // `left` is the length that is still to be transformed.
  auto step = [&](Tensor y, const Dim &left, const Dim &radix,
                  const Dim &rest) {
    Dim columns = outer * inner * b.nameSize(nn::floorDiv(length, left));
    return b.reshape(takeStep(b, b.reshape(y, {2, radix, rest, columns})),
                     all.shape());
  };
  auto body = [&](const Dim &, const OnnxValues &state) {
    Dim left = nn::max(b.readIntegers(state[1].tensor).front(), 1),
        radix = chooseRadix(b, left),
        rest = b.nameSize(nn::floorDiv(left, radix));
    return Iteration{nn::isLess(1, rest),
                     {step(state[0].tensor, left, radix, rest), b.index(rest)}};
  };
  Tensor end = all;
  if (!length.isConstant())
    end = loop(b, std::nullopt, {nn::isLess(1, length), {all, b.index(length)}},
               body)
              .state[0]
              .tensor;
  for (int64_t left = length.asConstant().value_or(1), radix = 1; left > 1;
       left /= radix) {
    radix = chooseRadix(left);
    end = step(end, left, radix, left / radix);
  }
  return Complex{b.pick(end, 0, 0), b.pick(end, 0, 1)}.map(
      [&](Tensor part) { return b.transpose(part, {1, 0, 2}); });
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
  auto transform = [&](const Complex &y) { return transformInSteps(b, y); };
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
  if (length.isConstant())
    return chooseRadix(length.getOffset()) ? transformInSteps(b, x)
                                           : transformByConvolution(b, x);
  auto parts = [](const Complex &y) { return OnnxValues{y.real, y.imaginary}; };
  OnnxValues y = branch(
      b, hasSmallFactors(b, length),
      [&] { return parts(transformInSteps(b, x)); },
      [&] { return parts(transformByConvolution(b, x)); });
  return {y[0].tensor, y[1].tensor};
}

} // namespace oc::frontend
