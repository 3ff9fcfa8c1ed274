#include "passes/codegen/matmul/ByteProducts.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace oc::codegen {

/// The same bits as a vector of integers of another width.
static Lanes asParts(Lanes words, unsigned bits, bool isUnsigned) {
  FunctionBuilder &code = words.code();
  auto type =
      VectorType::get(code.lanes * 32 / bits, code.getIntegerType(bits));
  return {code, vector::BitCastOp::create(code, type, words.value()),
          isUnsigned};
}

static Lanes pairsOf(FunctionBuilder &code, int16_t value) {
  auto type = VectorType::get(2 * code.lanes, code.getI16Type());
  return {code, code.constant(DenseElementsAttr::get(type, value))};
}

/// A word with `value` in each byte.
static Lanes bytesOf(FunctionBuilder &code, int8_t value) {
  return splat(Lanes::of(code, code.getI32Type(), value * 0x01010101));
}

/// The sum of each pair of products, saturated to 16 bits.
static Lanes multiplyPairs(Lanes left, Lanes right) {
  FunctionBuilder &code = left.code();
  return callIntrinsic(
      pairsOf(code, 0), code.target.bytePairDot,
      {asParts(left, 8, false).value(), asParts(right, 8, false).value()});
}

/// The sum of the halves of each word.
static Lanes addHalves(Lanes pairs) {
  FunctionBuilder &code = pairs.code();
  return callIntrinsic(bytesOf(code, 0), code.target.pairDot,
                       {pairs.value(), pairsOf(code, 1).value()});
}

/// The lanes in which a half of `measure` is above `limit` for some word.
static Lanes anyAbove(ArrayRef<Lanes> words, int16_t limit,
                      function_ref<Lanes(Lanes)> measure) {
  Lanes limits = pairsOf(words.front().code(), limit), peak = limits;
  for (Lanes word : words)
    peak = atLeast(peak, measure(word));
  return asParts(peak, 32, false) != asParts(limits, 32, false);
}

SmallVector<Lanes, 2> splitPairs(Lanes words, bool isUnsigned) {
  FunctionBuilder &code = words.code();
  Lanes pairs = asParts(words, 16, isUnsigned);
  Lanes eight = pairsOf(code, 8);
  return {asParts((pairs << eight) >> eight, 32, false),
          asParts(pairs >> eight, 32, false)};
}

Lanes addByteProducts(Lanes left, ArrayRef<Lanes> right, Lanes sum) {
  const Cpu &target = sum.code().target;
  if (right.size() == 2) {
    for (auto [a, b] : llvm::zip(splitPairs(left, /*isUnsigned=*/true), right))
      sum = sum + callIntrinsic(sum, target.pairDot,
                                {asParts(a, 16, false).value(),
                                 asParts(b, 16, false).value()});
    return sum;
  }
  if (sum.isVector() && !target.byteDot.empty()) {
    auto operand = [&](Lanes words) {
      return (target.architecture == Architecture::X86
                  ? words
                  : asParts(words, 8, false))
          .value();
    };
    return callIntrinsic(sum, target.byteDot,
                         {sum.value(), operand(left), operand(right[0])});
  }
  if (sum.isVector() && !target.bytePairDot.empty())
    return sum + addHalves(multiplyPairs(left, right[0]));
  for (int shift = 0; shift < 32; shift += 8)
    sum = sum + ((left >> shift) & 0xff) * ((right[0] << (24 - shift)) >> 24);
  return sum;
}

Lanes addCodeProducts(Lanes codes, Lanes right, Lanes sum) {
  FunctionBuilder &code = codes.code();
  if (code.target.byteDot.empty() && code.target.signedByteDot.empty())
    return sum ? sum + multiplyPairs(codes, right)
               : multiplyPairs(codes, right);
  sum = sum ? sum : bytesOf(code, 0);
  if (!code.target.byteDot.empty())
    return addByteProducts(codes, right, sum);
  return callIntrinsic(sum, code.target.signedByteDot,
                       {sum.value(), asParts(codes, 8, false).value(),
                        asParts(right, 8, false).value()});
}

Lanes finishCodeProducts(Lanes sum) {
  return sum.type().isInteger(16) ? addHalves(sum) : sum;
}

Lanes haveLargeInputs(ArrayRef<Lanes> left) {
  return anyAbove(left, INT16_MIN / INT8_MIN, [](Lanes words) {
    return multiplyPairs(words, bytesOf(words.code(), 1));
  });
}

Lanes haveLargeWeights(ArrayRef<Lanes> right) {
  return anyAbove(right, INT16_MAX / UINT8_MAX, [](Lanes words) {
    return multiplyPairs(bytesOf(words.code(), 1), words).apply<math::AbsIOp>();
  });
}

Lanes lostToSaturation(Lanes left, Lanes right) {
  // One product never saturates. The sum of two may wrap, but the loss fits.
  Lanes low = right & 0x00ff00ff;
  return addHalves(multiplyPairs(left, low) + multiplyPairs(left, right ^ low) -
                   multiplyPairs(left, right));
}

} // namespace oc::codegen
