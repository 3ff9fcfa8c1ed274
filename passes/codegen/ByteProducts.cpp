#include "passes/codegen/ByteProducts.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace oc::codegen {

/// The same bits as a vector of integers of another width.
static Number asParts(Number words, unsigned bits, bool isUnsigned) {
  Code &code = words.code();
  auto type =
      VectorType::get(code.lanes * 32 / bits, code.getIntegerType(bits));
  return {code, vector::BitCastOp::create(code, type, words.value()),
          isUnsigned};
}

static Number callIntrinsic(Number like, StringRef name, ValueRange operands) {
  Code &code = like.code();
  return like.with(LLVM::CallIntrinsicOp::create(code, like.value().getType(),
                                                 code.getStringAttr(name),
                                                 operands)
                       .getResults());
}

static Number pairsOf(Code &code, int16_t value) {
  auto type = VectorType::get(2 * code.lanes, code.getI16Type());
  return {code, code.constant(DenseElementsAttr::get(type, value))};
}

SmallVector<Number, 2> splitPairs(Number words, bool isUnsigned) {
  Code &code = words.code();
  Number pairs = asParts(words, 16, isUnsigned);
  Number eight = pairsOf(code, 8);
  return {asParts((pairs << eight) >> eight, 32, false),
          asParts(pairs >> eight, 32, false)};
}

Number addByteProducts(Number left, ArrayRef<Number> right, Number sum) {
  const Target &target = sum.code().target;
  if (right.size() == 2) {
    for (auto [a, b] : llvm::zip(splitPairs(left, /*isUnsigned=*/true), right))
      sum = sum + callIntrinsic(sum, target.pairDot,
                                {asParts(a, 16, false).value(),
                                 asParts(b, 16, false).value()});
    return sum;
  }
  if (sum.isVector() && !target.byteDot.empty()) {
    auto operand = [&](Number words) {
      return (target.isX86() ? words : asParts(words, 8, false)).value();
    };
    return callIntrinsic(sum, target.byteDot,
                         {sum.value(), operand(left), operand(right[0])});
  }
  if (sum.isVector() && !target.bytePairDot.empty()) {
    Number ones = pairsOf(sum.code(), 1);
    Number pairs = callIntrinsic(
        ones, target.bytePairDot,
        {asParts(left, 8, false).value(), asParts(right[0], 8, false).value()});
    return sum +
           callIntrinsic(sum, target.pairDot, {pairs.value(), ones.value()});
  }
  for (int shift = 0; shift < 32; shift += 8)
    sum = sum + ((left >> shift) & 0xff) * ((right[0] << (24 - shift)) >> 24);
  return sum;
}

} // namespace oc::codegen
