// The polynomials are minimax fits on the ranges that their comments give.

#include "passes/codegen/elements/MathFunctions.h"

#include "passes/codegen/builder/LaneTables.h"
#include "passes/codegen/elements/Polynomials.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>
#include <numbers>

namespace oc::codegen {

/// ln 2 in two parts, the first so short that its multiples are exact.
constexpr double ln2High = 0.693359375, ln2Low = std::numbers::ln2 - ln2High;
constexpr double wideLn2High = 0x1.62e42feep-1,
                 wideLn2Low = 0x1.a39ef35793c76p-33;
constexpr double infinity = std::numeric_limits<double>::infinity();

static Lanes powerOfTwo(Lanes exponent) {
  return floatFromBits(exponent.type().isInteger(64) ? (exponent + 1023) << 52
                                                     : (exponent + 127) << 23);
}

namespace {
/// significand * 2^exponent
struct Scaled {
  Lanes significand, exponent;
};
} // namespace

static Scaled scaledExp(Lanes x) {
  Lanes biased = multiplyAdd(x, std::numbers::log2e, roundingBias);
  Lanes n = biased - roundingBias;
  Lanes r = multiplyAdd(n, -ln2Low, multiplyAdd(n, -ln2High, x));
  // |r| <= ln(2) / 2
  return {polynomial(r, {1, 1, 0.49999994, 0.166665196, 0.0416683927,
                         0.00836878084, 0.00138144672}),
          bitsOf(biased) - roundingBiasBits};
}

/// The parts of a doubling for which `splitExp` has a table.
constexpr int expSteps = 16;

namespace {
/// power * (1 + rest * series) * 2^floor(exponent)
struct SplitExp {
  Lanes power, rest, series, exponent;
};
} // namespace

static bool canSplitExp(Lanes x) {
  return quickTableLength(x) >= expSteps && !x.code().target.scale.empty();
}

/// exp(sign * x), for |x| < 350. A table leaves half as long a polynomial.
static SplitExp splitExp(Lanes x, double sign = 1) {
  constexpr double bias = roundingBias / expSteps;
  std::array<float, expSteps> table;
  for (auto [step, power] : llvm::enumerate(table))
    power = float(std::exp2(double(step) / expSteps));
  Lanes biased = multiplyAdd(x, sign * std::numbers::log2e, bias),
        n = biased - bias;
  Lanes r = multiplyAdd(n, sign * -ln2Low, multiplyAdd(n, sign * -ln2High, x));
  // |r| <= ln(2) / 32
  return {lookUp(table, bitsOf(biased)), r,
          polynomial(r, {sign, 0.500016, sign * 0.16667}), n};
}

/// x * 2^floor(exponent) where `isWanted`, and otherwise 0 with no underflow.
static Lanes scale(Lanes x, Lanes exponent, Lanes isWanted = {}) {
  FunctionBuilder &code = x.code();
  constexpr int currentRounding = 4;
  Type maskType = code.getIntegerType(code.lanes);
  Lanes bits =
      isWanted ? laneBits(splat(isWanted)).convert<arith::TruncIOp>(maskType)
               : Lanes::of(code, maskType, -1);
  return callIntrinsic(
      x, code.target.scale,
      {x.value(), exponent.value(), splat(x.literal(0)).value(), bits.value(),
       code.constant(code.getI32IntegerAttr(currentRounding))});
}

/// exp(x), or 0 below `least`.
static Lanes tabledExp(Lanes x, double least) {
  auto [power, rest, series, exponent] = splitExp(x);
  return scale(multiplyAdd(power, rest * series, power), exponent,
               ~(x < least));
}

/// For an f64, with 1 taken from the significand, which keeps it exact near 0.
static Scaled scaledExpMinusOne(Lanes x) {
  Lanes biased = multiplyAdd(x, std::numbers::log2e, wideRoundingBias);
  Lanes n = biased - wideRoundingBias;
  Lanes high = multiplyAdd(n, -wideLn2High, x), low = n * -wideLn2Low,
        r = high + low;
  // Taylor's series, for |r| <= ln(2) / 2
  SmallVector<double> series{0.5};
  for (int power = 3; power <= 13; ++power)
    series.push_back(series.back() / power);
  return {high + multiplyAdd(r * r, polynomial(r, series), low),
          bitsOf(biased) - wideRoundingBiasBits};
}

static Lanes wideExp(Lanes x) {
  Lanes vanishes = x < -746;
  auto [rest, exponent] =
      scaledExpMinusOne(select(vanishes, 0, atMost(x, 710)));
  Lanes half = exponent >> 1;
  return select(vanishes, 0,
                (rest + 1) * powerOfTwo(half) * powerOfTwo(exponent - half));
}

Lanes exp(Lanes x) {
  if (x.type().isF64())
    return wideExp(x);
  // Masks of -inf are common, and an underflow costs some CPUs 100 cycles.
  constexpr double least = -104;
  if (canSplitExp(x))
    return tabledExp(atMost(x, 89), least);
  Lanes vanishes = x < least;
  auto [significand, exponent] = scaledExp(select(vanishes, 0, atMost(x, 89)));
  Lanes half = exponent >> 1;
  return select(vanishes, 0,
                significand * powerOfTwo(half) * powerOfTwo(exponent - half));
}

Lanes expOfNonPositive(Lanes x) {
  if (x.type().isF64())
    return exp(x);
  constexpr double negligible = -76;
  if (canSplitExp(x))
    return tabledExp(x, negligible);
  auto [significand, exponent] = scaledExp(atLeast(x, negligible));
  return select(x < negligible, 0, significand * powerOfTwo(exponent));
}

/// A positive f32 as a significand in [sqrt(1/2), sqrt(2)) and a float
/// exponent.
static Scaled splitExponent(Lanes x) {
  constexpr int64_t sqrtHalfBits = 0x3f3504f3;
  Lanes denormal = x < 0x1p-126;
  Lanes bits = bitsOf(select(denormal, x * 0x1p23, x)) - sqrtHalfBits;
  Lanes exponent = (bits >> 23).convert<arith::SIToFPOp>(x.type());
  return {floatFromBits((bits & 0x7fffff) + sqrtHalfBits),
          select(denormal, exponent - 23, exponent)};
}

/// For a positive, finite f64. With s = f / (2 + f), log(1 + f) is 2 atanh(s).
static Lanes wideLog(Lanes x) {
  constexpr int64_t sqrtHalfBits = 0x3fe6a09e667f3bcd;
  Lanes denormal = x < 0x1p-1022;
  Lanes bits = bitsOf(select(denormal, x * 0x1p52, x)) - sqrtHalfBits;
  Lanes exponent = (bits >> 52)
                       .convert<arith::TruncIOp>(x.code().getI32Type())
                       .convert<arith::SIToFPOp>(x.type());
  exponent = select(denormal, exponent - 52, exponent);
  Lanes f = floatFromBits((bits & llvm::maxUIntN(52)) + sqrtHalfBits) - 1,
        s = f / (f + 2), halfSquare = f * f * 0.5;
  SmallVector<double> series{0};
  for (int power = 3; power <= 23; power += 2)
    series.push_back(2.0 / power);
  Lanes small = multiplyAdd(s, halfSquare + polynomial(s * s, series),
                            exponent * wideLn2Low);
  return multiplyAdd(exponent, wideLn2High, f - (halfSquare - small));
}

/// The same for an f32.
static Lanes narrowLog(Lanes x) {
  auto [significand, exponent] = splitExponent(x);
  Lanes f = significand - 1;
  Lanes series = polynomial(f, {-0.499999881, 0.333333254, -0.250015825,
                                0.200019762, -0.166090772, 0.141817793,
                                -0.132429764, 0.129046917, -0.076221101});
  return multiplyAdd(exponent, ln2High,
                     multiplyAdd(f * f, series, exponent * ln2Low) + f);
}

Lanes log(Lanes x) {
  Lanes result =
      select(x < infinity, x.type().isF64() ? wideLog(x) : narrowLog(x), x);
  return select(x < 0, std::numeric_limits<double>::quiet_NaN(),
                select(x == 0, -infinity, result));
}

Lanes sigmoidDivisor(Lanes x) {
  if (x.type().isF64())
    return 1 + exp(-x);
  if (canSplitExp(x)) {
    // Above the first bound the result is 1, and below the second it overflows.
    auto [power, rest, series, exponent] = splitExp(atMost(x, 40), -1);
    Lanes whole = scale(power, exponent);
    return select(x < -88.69, infinity,
                  multiplyAdd(whole * rest, series, whole + 1));
  }
  auto [significand, exponent] = scaledExp(atLeast(atMost(-x, 89), -87));
  return multiplyAdd(significand, powerOfTwo(exponent), 1);
}

Lanes roundToWhole(Lanes x) { return x + roundingBias - roundingBias; }

Lanes roundToInteger(Lanes x) {
  return bitsOf(x + roundingBias) - roundingBiasBits;
}

/// With t = exp(2 x) - 1, it is t / (t + 2), which is also 1 - 2 / (t + 2).
static Lanes wideTanh(Lanes x) {
  Lanes a = abs(x), isSmall = a < 1;
  auto [rest, exponent] =
      scaledExpMinusOne(select(isSmall, a * -2, atMost(a, 20) * 2));
  Lanes power = powerOfTwo(exponent), t = multiplyAdd(rest, power, power - 1);
  Lanes quotient = select(isSmall, t, 2) / (t + 2);
  return copySign(select(isSmall, abs(quotient), 1 - quotient), x);
}

Lanes tanh(Lanes x) {
  if (x.type().isF64())
    return wideTanh(x);
  Lanes a = abs(x), square = x * x;
  // |x| < 0.6
  Lanes small =
      multiplyAdd(a * square,
                  polynomial(square, {-0.333332986, 0.133319587, -0.0537866838,
                                      0.020805385, -0.00590586802}),
                  a);
  Lanes decay = expOfNonPositive(a * -2);
  return copySign(select(a < 0.6, small, (1 - decay) / (1 + decay)), x);
}

Lanes erf(Lanes x) {
  if (x.type().isF64())
    return x.code().callLibm("erf", x);
  Lanes a = abs(x);
  // |x| < 1
  Lanes small = multiplyAdd(
      a,
      polynomial(x * x, {0.128379166, -0.37612626, 0.112836003, -0.0268544443,
                         0.00518953567, -0.000802084222, 7.88912294e-05}),
      a);
  // ln(1 - erf(x)) for 1 <= x <= 4, beyond which erf rounds to 1
  Lanes tail = polynomial(
      atMost(a, 4) - 1, {-1.84960556, -2.63896275, -0.843167126, -0.0413041227,
                         0.00956705678, -0.00160284864, 0.000133162685});
  return copySign(select(a < 1, small, 1 - expOfNonPositive(tail)), x);
}

/// Beyond this, the normal distribution's tail is taken as 0.
constexpr double tailEnd = 6;
constexpr int tailPieces = 32;

/// The tail beyond an `a` that is not negative, by its logarithm.
static Lanes normalTail(Lanes a) {
  Lanes logTail = pairedPolynomial(
      atMost(a, tailEnd), {-0.99999994, -1.1511066, -0.45919767, -0.0525245741,
                           0.00709392829, -0.000144430771, -0.00019589813,
                           4.7314581e-05, -5.03940873e-06, 2.13820499e-07});
  Lanes biased = logTail + roundingBias;
  // 2^r for |r| <= 1/2
  Lanes power =
      pairedPolynomial(logTail - (biased - roundingBias),
                       {1, 0.693147181, 0.240226478, 0.0555036189,
                        0.00961852754, 0.00133902751, 0.000153209927});
  return select(a > tailEnd, 0,
                floatFromBits(bitsOf(power) + (bitsOf(biased) << 23)));
}

/// The same by a polynomial for each piece, of which the last is 0.
static Lanes tabledNormalTail(Lanes a) {
  constexpr int degree = 5;
  constexpr double width = float(tailEnd / (tailPieces - 1.5));
  std::array<std::array<float, tailPieces>, degree + 1> tables{};
  for (int piece = 0; piece < tailPieces - 1; ++piece) {
    auto tail = [&](double r) {
      return std::erfc((piece * width + r) / std::numbers::sqrt2) / 2;
    };
    for (auto [table, coefficient] :
         llvm::zip_equal(tables, fitPolynomial(tail, width / 2, degree)))
      table[piece] = float(coefficient);
  }
  a = atMost(a, (tailPieces - 1) * width);
  Lanes biased = multiplyAdd(a, 1 / width, roundingBias),
        r = multiplyAdd(biased - roundingBias, -width, a), sum;
  for (ArrayRef<float> table : llvm::reverse(tables)) {
    Lanes coefficient = lookUp(table, bitsOf(biased));
    sum = sum ? multiplyAdd(sum, r, coefficient) : coefficient;
  }
  return sum;
}

Lanes gelu(Lanes x) {
  if (x.type().isF64())
    return x * 0.5 * (1 + erf(x * (std::numbers::sqrt2 / 2)));
  Lanes tail = quickTableLength(x) >= tailPieces ? tabledNormalTail(abs(x))
                                                 : normalTail(abs(x));
  return x * select(x < 0, tail, 1 - tail);
}

/// exp(y * log(x)) for an `x` that is not negative, by Taylor's series in f64.
static Lanes powOfMagnitude(Lanes x, Lanes y) {
  auto widen = [](Lanes v) {
    return v.convert<arith::ExtFOp>(v.code().getF64Type());
  };
  auto [significand, exponent] = splitExponent(x);
  Lanes s = (widen(significand) - 1) / (widen(significand) + 1);
  Lanes logarithm =
      multiplyAdd(widen(exponent), std::numbers::ln2,
                  s * polynomial(s * s, {2, 2. / 3, 2. / 5, 2. / 7, 2. / 9,
                                         2. / 11, 2. / 13}));
  // Finite stand-ins for the infinities, whose products with 0 are 0.
  logarithm = select(x == 0, -1e100, select(x < infinity, logarithm, 1e100));
  Lanes t = logarithm * widen(atLeast(atMost(y, 1e30), -1e30));
  t = atLeast(atMost(t, 200), -200);
  Lanes biased = multiplyAdd(t, std::numbers::log2e, wideRoundingBias);
  Lanes r = multiplyAdd(biased - wideRoundingBias, -std::numbers::ln2, t);
  Lanes series = polynomial(r, {1, 1, 1. / 2, 1. / 6, 1. / 24, 1. / 120,
                                1. / 720, 1. / 5040, 1. / 40320, 1. / 362880});
  return (series * floatFromBits((bitsOf(biased) + 1023) << 52))
      .convert<arith::TruncFOp>(x.type());
}

Lanes pow(Lanes base, Lanes exponent) {
  unify({&base, &exponent});
  if (base.type().isF64())
    return base.with(
        math::PowFOp::create(base.code(), base.value(), exponent.value()));
  auto isWhole = [](Lanes x) { return x.apply<math::FloorOp>() == x; };
  Lanes power = powOfMagnitude(abs(base), exponent),
        hasRealRoot = isWhole(exponent);
  power = select(hasRealRoot & ~isWhole(exponent * 0.5), copySign(power, base),
                 power);
  Lanes isUndefined = ((base < 0) & (base > -infinity) & ~hasRealRoot) |
                      isNan(base) | isNan(exponent);
  return select(
      (base == 1) | (exponent == 0), 1,
      select(isUndefined, std::numeric_limits<double>::quiet_NaN(), power));
}

} // namespace oc::codegen
