#include "passes/codegen/elements/MathFunctions.h"
#include "passes/codegen/elements/Polynomials.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <numbers>

namespace oc::codegen {

/// Taylor's series of a sine or a cosine from the power `first` on, in the
/// square of the angle. It is enough for an f64 up to pi / 4.
static Lanes sineSeries(Lanes square, int first) {
  SmallVector<double> terms;
  double term = 1;
  for (int power = 2; power <= 18; ++power) {
    term /= power % 2 ? power : -power;
    if (power >= first && (power - first) % 2 == 0)
      terms.push_back(term);
  }
  return polynomial(square, terms);
}

/// sin(x + quarters * pi / 2) for an f64 up to a million.
static Lanes wideSine(Lanes x, int64_t quarters) {
  // pi / 2, in parts whose multiples are exact but for the last one's
  constexpr double parts[] = {0x1.921fb544p0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69,
                              0x1.b839a252049c1p-104};
  Lanes biased = multiplyAdd(x, 2 * std::numbers::inv_pi, wideRoundingBias),
        n = biased - wideRoundingBias;
  // The angle that is left is high + low.
  Lanes high = x - n * parts[0], low = n * -parts[3];
  for (double part : {parts[1], parts[2]}) {
    Lanes taken = n * part, rest = high - taken;
    low = low + (high - rest - taken);
    high = rest;
  }
  Lanes square = high * high, half = square * 0.5, nearOne = 1 - half;
  Lanes sine = high +
               multiplyAdd(high * square, sineSeries(square, 3), low * nearOne),
        cosine = nearOne + (1 - nearOne - half +
                            multiplyAdd(square * square, sineSeries(square, 4),
                                        -high * low));
  Lanes quarter = bitsOf(biased) + quarters,
        value = select((quarter & 1) == 0, select(x == 0, x, sine), cosine);
  return floatFromBits(bitsOf(value) ^ ((quarter >> 1) << 63));
}

/// sin(x + phase * pi), computed in f64 so that x's multiples of pi cancel.
static Lanes narrowSine(Lanes x, double phase) {
  FunctionBuilder &code = x.code();
  constexpr double piHigh = 0x1.921fb544p1, piLow = 0x1.0b4611a626331p-33;
  Lanes wide = x.convert<arith::ExtFOp>(code.getF64Type());
  Lanes biased =
      multiplyAdd(wide, std::numbers::inv_pi, phase) + wideRoundingBias;
  Lanes turns = biased - wideRoundingBias - phase;
  Lanes r = multiplyAdd(turns, -piLow, multiplyAdd(turns, -piHigh, wide));
  // Taylor's series, for |r| <= pi / 2
  Lanes series =
      r * polynomial(r * r, {1, -1. / 6, 1. / 120, -1. / 5040, 1. / 362880,
                             -1. / 39916800, 1. / 6227020800});
  return floatFromBits(bitsOf(series) ^ (bitsOf(biased) << 63))
      .convert<arith::TruncFOp>(x.type());
}

static Lanes sine(Lanes x, int64_t quarters, StringRef libmName) {
  FunctionBuilder &code = x.code();
  bool isWide = x.type().isF64();
  Lanes result = isWide ? wideSine(x, quarters)
                        : narrowSine(x, double(quarters) / 2),
        isLarge = abs(x) > 1e6;
  code.when(anyLane(isLarge), result, [&] {
    result = select(isLarge,
                    code.callLibm((libmName + (isWide ? "" : "f")).str(), x),
                    result);
  });
  return result;
}

Lanes sin(Lanes x) { return sine(x, 0, "sin"); }
Lanes cos(Lanes x) { return sine(x, 1, "cos"); }
Lanes atan(Lanes x) {
  if (x.type().isF64())
    return x.code().callLibm("atan", x);
  // Turning by an eighth or a quarter leaves |r| <= tan(pi / 8).
  Lanes a = abs(x), isSteep = a > std::numbers::sqrt2 + 1,
        isFlat = a < std::numbers::sqrt2 - 1;
  Lanes r =
      select(isFlat, a, select(isSteep, -1, a - 1) / select(isSteep, a, a + 1));
  Lanes turn = select(
      isFlat, 0,
      select(isSteep, std::numbers::pi / 2, a.literal(std::numbers::pi / 4)));
  // Taylor's series
  Lanes series = polynomial(r * r, {-1. / 3, 1. / 5, -1. / 7, 1. / 9, -1. / 11,
                                    1. / 13, -1. / 15, 1. / 17});
  return copySign(turn + multiplyAdd(r * r * r, series, r), x);
}

} // namespace oc::codegen
