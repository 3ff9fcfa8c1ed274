#include "passes/codegen/matmul/HalfProducts.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace oc::codegen {

SmallVector<Lanes, 2> splitHalves(Lanes words) {
  return {floatFromBits(words << 16), floatFromBits(words & ~0xffff)};
}

Lanes addHalfProducts(Lanes left, ArrayRef<Lanes> right, Lanes sum) {
  FunctionBuilder &code = sum.code();
  if (right.size() == 2) {
    for (auto [a, b] : llvm::zip_equal(splitHalves(left), right))
      sum = multiplyAdd(a, b, sum);
    return sum;
  }
  auto halves = [&](Lanes words) -> Value {
    return vector::BitCastOp::create(
        code, VectorType::get(2 * code.lanes, code.getBF16Type()),
        words.value());
  };
  return callIntrinsic(sum, code.target.halfDot,
                       {sum.value(), halves(right[0]), halves(left)});
}

} // namespace oc::codegen
