// Every tensor here has a row for each block, and is `i32` or `f32`.

#include "frontend/ops/GgufBlocks.h"

#include "frontend/ops/GgufCodebooks.h"

namespace oc::frontend {

class GgufBlocks {
public:
  GgufBlocks(GraphBuilder &b, Tensor blocks) : b(b), blocks(blocks) {}

  /// The formats of 4 and 5 bits, whose scale may be followed by an offset.
  template <int64_t Bits, bool HasOffset>
  Tensor nibbles();
  template <int64_t Start>
  Tensor q8() {
    return times(half(0), signedBytes(Start, 32));
  }
  Tensor q8K();
  Tensor q2K();
  Tensor q3K();
  template <int64_t Bits>
  Tensor nibblesK();
  Tensor q6K();
  Tensor iq1S();
  Tensor iq1M();
  Tensor iq2XXS();
  Tensor iq2XS();
  Tensor iq2S();
  Tensor iq3XXS();
  Tensor iq3S();
  Tensor iq4NL() { return times(half(0), nonlinear(fields(2, 16, 4, 16))); }
  Tensor iq4XS();
  Tensor tq1();
  Tensor tq2() { return times(half(64), b.sub(fields(0, 64, 2, 32), 1.0)); }
  Tensor mxfp4();
  Tensor nvfp4();
  Tensor q1() { return times(half(0), b.neg(signs(bytes(2, 16)))); }
  Tensor q2() { return times(half(0), b.sub(fields(2, 16, 2), 1.0)); }

private:
  Tensor rows(Tensor x) {
    return b.reshape(
        x, {x.size(0), nn::product(ArrayRef(x.shape()).drop_front())});
  }
  /// `[blocks, runs, 1, run]`
  Tensor inRuns(Tensor x, int64_t run) {
    return b.reshape(x, {x.size(0), nn::floorDiv(x.size(1), run), 1, run});
  }
  Tensor bytes(int64_t start, int64_t count) {
    return b.cast(b.slice(blocks, 1, start, count), b.int32Type());
  }
  Tensor signedBytes(int64_t start, int64_t count) {
    return b.sub(b.apply<nn::XorOp>(bytes(start, count), 128.0), 128.0);
  }
  Tensor words(int64_t start, int64_t count) {
    return join(bytes(start, 2 * count), 8, 2);
  }
  Tensor asHalf(Tensor word) {
    return b.widen(b.bitcast(b.cast(word, b.ops().getIntegerType(16, false)),
                             b.ops().getF16Type()));
  }
  Tensor half(int64_t start) { return asHalf(words(start, 1)); }
  /// `count` bits of each element, from bit `first` on.
  Tensor bitsOf(Tensor x, const GraphBuilder::Operand &first, int64_t count) {
    return b.both(b.apply<nn::ShiftRightOp>(x, first), (1 << count) - 1.0);
  }
  /// Puts `high` above the `bits` of `low`.
  Tensor stack(Tensor low, int64_t bits, Tensor high) {
    return b.either(low, b.apply<nn::ShiftLeftOp>(high, double(bits)));
  }
  /// Makes one element of each `count` adjacent ones, the first lowest.
  Tensor join(Tensor x, int64_t bits, int64_t count);
  /// Cuts each element into `count` fields. A `run` of elements gives all its
  /// lowest fields, then all the next, and so on.
  Tensor split(Tensor x, int64_t bits, int64_t count, int64_t run = 1);
  Tensor fields(int64_t start, int64_t count, int64_t bits, int64_t run = 1) {
    return split(bytes(start, count), bits, 8 / bits, run);
  }
  /// Repeats each element of `x`, so that it is as long as `like`.
  Tensor spread(Tensor x, Tensor like) {
    return b.repeatEach(x, 1, nn::floorDiv(like.size(1), x.size(1)));
  }
  /// Each of `scales` is for an equal share of `x`.
  Tensor times(Tensor scales, Tensor x) {
    return b.mul(spread(scales, x), b.cast(x, b.floatType()));
  }
  /// `table` has `width` numbers for each index.
  Tensor lookUp(ArrayRef<double> table, Tensor indices, int64_t width = 1);
  Tensor lookUp(const GgufCodebook &book, Tensor indices) {
    return lookUp(book.numbers(), indices, book.width);
  }
  Tensor nonlinear(Tensor codes);
  /// Twice the value of a float of 4 bits.
  Tensor doubledFloat4(Tensor codes);
  /// Eight factors for each byte: -1 for a bit that is set, and else 1.
  Tensor signs(Tensor masks) {
    return b.sub(1.0, b.mul(split(masks, 1, 8), 2.0));
  }
  /// Adds the eighth bit that makes the number of set bits even.
  Tensor withParity(Tensor masks);
  /// `scale * (2 * steps + 1) * unit`
  Tensor oddScales(Tensor scale, Tensor steps, double unit = 1) {
    return b.mul(times(scale, b.add(b.mul(steps, 2.0), 1.0)), unit);
  }
  /// The magnitudes in a codebook, with signs and scales.
  Tensor signedRows(const GgufCodebook &book, Tensor indices, Tensor masks,
                    Tensor scales) {
    return times(times(scales, lookUp(book, indices)), signs(masks));
  }
  /// The same where a word has four masks of 7 bits, and then a scale's step.
  Tensor signedRowsXXS(const GgufCodebook &book, Tensor indices, Tensor control,
                       double unit);
  /// Ternary rows, moved by an eighth: down where `isLower` is 1, and else up.
  Tensor movedRows(Tensor indices, Tensor isLower, Tensor scales);
  /// The scaled `codes`, less an offset for each scale.
  Tensor lessOffsets(int64_t start, Tensor scales, Tensor offsets,
                     Tensor codes);

  GraphBuilder &b;
  Tensor blocks;
};

Tensor GgufBlocks::join(Tensor x, int64_t bits, int64_t count) {
  auto part = [&](int64_t number) {
    return b.slice(x, 1, number, nn::floorDiv(x.size(1), count), count);
  };
  Tensor whole = part(0);
  for (int64_t number : axisRange(1, count))
    whole = stack(whole, number * bits, part(number));
  return whole;
}

Tensor GgufBlocks::split(Tensor x, int64_t bits, int64_t count, int64_t run) {
  Tensor firsts = b.cast(b.mul(b.iota(count), b.index(bits)), b.int32Type());
  return rows(bitsOf(inRuns(x, run), b.insertAxis(firsts, 1), bits));
}

Tensor GgufBlocks::lookUp(ArrayRef<double> table, Tensor indices,
                          int64_t width) {
  Tensor numbers = b.reals(table, {std::ssize(table) / width, width});
  return rows(b.gather(b.cast(numbers, b.floatType()), indices, 0));
}

Tensor GgufBlocks::nonlinear(Tensor codes) {
  return lookUp({-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53,
                 69, 89, 113},
                codes);
}

Tensor GgufBlocks::doubledFloat4(Tensor codes) {
  return lookUp({0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12},
                codes);
}

Tensor GgufBlocks::withParity(Tensor masks) {
  Tensor folded = masks;
  for (double shift : {4, 2, 1})
    folded =
        b.apply<nn::XorOp>(folded, b.apply<nn::ShiftRightOp>(folded, shift));
  return stack(masks, 7, b.both(folded, 1.0));
}

template <int64_t Bits, bool HasOffset>
Tensor GgufBlocks::nibbles() {
  int64_t start = HasOffset ? 4 : 2;
  Tensor codes =
      Bits == 4 ? fields(start, 16, 4, 16)
                : stack(fields(start + 4, 16, 4, 16), 4, fields(start, 4, 1));
  return HasOffset ? b.add(times(half(0), codes), half(2))
                   : times(half(0), b.sub(codes, double(1 << (Bits - 1))));
}

Tensor GgufBlocks::q8K() {
  return times(b.bitcast(join(bytes(0, 4), 8, 4), b.floatType()),
               signedBytes(4, 256));
}

Tensor GgufBlocks::lessOffsets(int64_t start, Tensor scales, Tensor offsets,
                               Tensor codes) {
  return b.sub(times(times(half(start), scales), codes),
               spread(times(half(start + 2), offsets), codes));
}

Tensor GgufBlocks::q2K() {
  return lessOffsets(80, bitsOf(bytes(0, 16), 0.0, 4),
                     bitsOf(bytes(0, 16), 4.0, 4), fields(16, 64, 2, 32));
}

Tensor GgufBlocks::q3K() {
  Tensor scales = stack(fields(96, 8, 4, 8), 4, fields(104, 4, 2, 4)),
         codes = stack(fields(32, 64, 2, 32), 2, fields(0, 32, 1, 32));
  return times(times(half(108), b.sub(scales, 32.0)), b.sub(codes, 4.0));
}

template <int64_t Bits>
Tensor GgufBlocks::nibblesK() {
  // Four numbers have a byte each. The others have the two bits that are left
  // there, above a nibble of their own.
  auto sixBits = [&](int64_t start, double nibble) {
    Tensor own = bytes(start, 4);
    return b.concat({bitsOf(own, 0.0, 6), stack(bitsOf(bytes(12, 4), nibble, 4),
                                                4, bitsOf(own, 6.0, 2))},
                    1);
  };
  Tensor codes = Bits == 4
                     ? fields(16, 128, 4, 32)
                     : stack(fields(48, 128, 4, 32), 4, fields(16, 32, 1, 32));
  return lessOffsets(0, sixBits(4, 0), sixBits(8, 4), codes);
}

Tensor GgufBlocks::q6K() {
  Tensor codes = stack(fields(0, 128, 4, 64), 4, fields(128, 64, 2, 32));
  return times(times(half(208), signedBytes(192, 16)), b.sub(codes, 32.0));
}

Tensor GgufBlocks::movedRows(Tensor indices, Tensor isLower, Tensor scales) {
  Tensor x = lookUp(iq1Codebook, indices);
  Tensor moves = b.sub(0.125, b.mul(b.cast(isLower, b.floatType()), 0.25));
  return times(scales, b.add(x, spread(moves, x)));
}

Tensor GgufBlocks::iq1S() {
  Tensor control = words(34, 8);
  return movedRows(stack(bytes(2, 32), 8, split(control, 3, 4)),
                   bitsOf(control, 15.0, 1),
                   oddScales(half(0), bitsOf(control, 12.0, 3)));
}

Tensor GgufBlocks::iq1M() {
  Tensor high = fields(32, 16, 4), steps = words(48, 4),
         scale = asHalf(join(bitsOf(steps, 12.0, 4), 4, 4));
  return movedRows(stack(bytes(0, 32), 8, bitsOf(high, 0.0, 3)),
                   bitsOf(high, 3.0, 1), oddScales(scale, split(steps, 3, 4)));
}

Tensor GgufBlocks::signedRowsXXS(const GgufCodebook &book, Tensor indices,
                                 Tensor control, double unit) {
  control = join(control, 8, 4);
  return signedRows(book, indices, withParity(split(control, 7, 4)),
                    oddScales(half(0), bitsOf(control, 28.0, 4), unit));
}

Tensor GgufBlocks::iq2XXS() {
  Tensor groups = inRuns(bytes(2, 64), 8);
  return signedRowsXXS(iq2XXSCodebook, rows(b.slice(groups, 3, 0, 4)),
                       rows(b.slice(groups, 3, 4, 4)), 0.125);
}

Tensor GgufBlocks::iq2XS() {
  Tensor codes = words(2, 32);
  return signedRows(iq2XSCodebook, bitsOf(codes, 0.0, 9),
                    withParity(bitsOf(codes, 9.0, 7)),
                    oddScales(half(0), fields(66, 8, 4), 0.125));
}

Tensor GgufBlocks::iq2S() {
  return signedRows(iq2SCodebook, stack(bytes(2, 32), 8, fields(66, 8, 2)),
                    bytes(34, 32), oddScales(half(0), fields(74, 8, 4), 0.125));
}

Tensor GgufBlocks::iq3XXS() {
  return signedRowsXXS(iq3XXSCodebook, bytes(2, 64), bytes(66, 32), 0.25);
}

Tensor GgufBlocks::iq3S() {
  return signedRows(iq3SCodebook, stack(bytes(2, 64), 8, fields(66, 8, 1)),
                    bytes(74, 32), oddScales(half(0), fields(106, 4, 4)));
}

Tensor GgufBlocks::iq4XS() {
  Tensor scales = b.sub(stack(fields(4, 4, 4), 4, fields(2, 2, 2)), 32.0);
  return times(times(half(0), scales), nonlinear(fields(8, 128, 4, 16)));
}

/// A byte is a fraction of 256, whose first digits in base 3 are the codes.
Tensor GgufBlocks::tq1() {
  auto digits = [&](int64_t start, int64_t run, ArrayRef<Dim> powers) {
    Tensor factors = b.integers(powers, {std::ssize(powers), 1}, b.int32Type());
    Tensor rest = b.both(b.mul(inRuns(bytes(start, run), run), factors), 255.0);
    return rows(bitsOf(b.mul(rest, 3.0), 8.0, 2));
  };
  Shape powers{1, 3, 9, 27, 81};
  Tensor codes = b.concat({digits(0, 32, powers), digits(32, 16, powers),
                           digits(48, 4, ArrayRef(powers).drop_back())},
                          1);
  return times(half(52), b.sub(codes, 1.0));
}

Tensor GgufBlocks::mxfp4() {
  SmallVector<double> halvedScales;
  for (int code : llvm::seq(256))
    halvedScales.push_back(std::ldexp(1, code - 128));
  return times(lookUp(halvedScales, bytes(0, 1)),
               doubledFloat4(fields(1, 16, 4, 16)));
}

/// A scale has 4 bits of exponent and 3 of fraction, and its sign is ignored.
/// The code that would be a positive NaN is zero.
Tensor GgufBlocks::nvfp4() {
  SmallVector<double> halvedScales;
  for (int code : llvm::seq(256)) {
    int exponent = code / 8 % 16, fraction = code % 8 + (exponent ? 8 : 0);
    halvedScales.push_back(
        code == 127 ? 0 : std::ldexp(fraction, std::max(exponent, 1) - 11));
  }
  return times(lookUp(halvedScales, bytes(0, 4)),
               doubledFloat4(fields(4, 32, 4, 8)));
}

static const GgufFormat ggufFormats[] = {
    {"gguf:q4_0", 32, 18, &GgufBlocks::nibbles<4, false>},
    {"gguf:q4_1", 32, 20, &GgufBlocks::nibbles<4, true>},
    {"gguf:q5_0", 32, 22, &GgufBlocks::nibbles<5, false>},
    {"gguf:q5_1", 32, 24, &GgufBlocks::nibbles<5, true>},
    {"gguf:q8_0", 32, 34, &GgufBlocks::q8<2>},
    {"gguf:q8_1", 32, 36, &GgufBlocks::q8<4>},
    {"gguf:q2_k", 256, 84, &GgufBlocks::q2K},
    {"gguf:q3_k", 256, 110, &GgufBlocks::q3K},
    {"gguf:q4_k", 256, 144, &GgufBlocks::nibblesK<4>},
    {"gguf:q5_k", 256, 176, &GgufBlocks::nibblesK<5>},
    {"gguf:q6_k", 256, 210, &GgufBlocks::q6K},
    {"gguf:q8_k", 256, 292, &GgufBlocks::q8K},
    {"gguf:iq1_s", 256, 50, &GgufBlocks::iq1S},
    {"gguf:iq1_m", 256, 56, &GgufBlocks::iq1M},
    {"gguf:iq2_xxs", 256, 66, &GgufBlocks::iq2XXS},
    {"gguf:iq2_xs", 256, 74, &GgufBlocks::iq2XS},
    {"gguf:iq2_s", 256, 82, &GgufBlocks::iq2S},
    {"gguf:iq3_xxs", 256, 98, &GgufBlocks::iq3XXS},
    {"gguf:iq3_s", 256, 110, &GgufBlocks::iq3S},
    {"gguf:iq4_nl", 32, 18, &GgufBlocks::iq4NL},
    {"gguf:iq4_xs", 256, 136, &GgufBlocks::iq4XS},
    {"gguf:tq1_0", 256, 54, &GgufBlocks::tq1},
    {"gguf:tq2_0", 256, 66, &GgufBlocks::tq2},
    {"gguf:mxfp4", 32, 17, &GgufBlocks::mxfp4},
    {"gguf:nvfp4", 64, 36, &GgufBlocks::nvfp4},
    {"gguf:q1_0", 128, 18, &GgufBlocks::q1},
    {"gguf:q2_0", 64, 18, &GgufBlocks::q2}};

const GgufFormat &GgufFormat::named(StringRef name) {
  for (const GgufFormat &format : ggufFormats)
    if (format.name == name)
      return format;
  refuse("format '{0}' is unknown", name);
}

Tensor GgufFormat::decode(GraphBuilder &b, Tensor blocks) const {
  return (GgufBlocks(b, blocks).*decoder)();
}

} // namespace oc::frontend
