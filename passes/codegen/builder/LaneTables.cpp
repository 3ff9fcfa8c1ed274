#include "passes/codegen/builder/LaneTables.h"

#include "passes/codegen/builder/Conversions.h"

namespace oc::codegen {

Lanes permute(ArrayRef<Lanes> table, Lanes positions) {
  FunctionBuilder &code = positions.code();
  if (table.size() == 1)
    return callIntrinsic(table[0], code.target.permute,
                         {table[0].value(), positions.value()});
  if (table.size() == 2 && !code.target.pairPermute.empty())
    return callIntrinsic(
        table[0], code.target.pairPermute,
        {table[0].value(), positions.value(), table[1].value()});
  size_t half = table.size() / 2;
  int64_t bit = llvm::Log2_64(half * code.lanes);
  Lanes isUpper = castTo(positions << (31 - bit), code.getI32Type()) < 0;
  return select(isUpper, permute(table.drop_front(half), positions),
                permute(table.take_front(half), positions));
}

int64_t quickTableLength(Lanes x) {
  const FunctionBuilder &code = x.code();
  if (!x.isVector() || code.target.permute.empty() ||
      code.lanes * int64_t(sizeof(float)) != code.target.vectorBytes)
    return 0;
  return code.target.pairPermute.empty() ? code.lanes : 2 * code.lanes;
}

Lanes lookUp(ArrayRef<float> table, Lanes positions) {
  FunctionBuilder &code = positions.code();
  SmallVector<Lanes> vectors;
  for (; !table.empty(); table = table.drop_front(code.lanes))
    vectors.emplace_back(code, code.constant(DenseElementsAttr::get(
                                   code.vectorOf(code.getF32Type()),
                                   table.take_front(code.lanes))));
  return permute(vectors, positions);
}

} // namespace oc::codegen
