#include "dialects/nn/BlockWeights.h"

#include "dialects/nn/Constants.h"
#include "dialects/symbolic/Indexing.h"

namespace oc::nn {

/// Where each field of `bits` starts in an integer of `type`.
static Tensor fieldShifts(TensorBuilder &b, int64_t bits, Type type) {
  Shape shifts;
  for (int64_t shift = 0; shift < type.getIntOrFloatBitWidth(); shift += bits)
    shifts.push_back(shift);
  return b.cast(b.integers(shifts, Dim(std::ssize(shifts)), b.int64Type()),
                type);
}

Tensor packFields(TensorBuilder &b, Tensor codes, int64_t bits, Type type) {
  Tensor shifts = fieldShifts(b, bits, type);
  Shape shape = codes.shape();
  shape.back() = ceilDiv(shape.back(), shifts.size(0));
  codes = b.pad(codes, codes.rank() - 1, 0,
                shape.back() * shifts.size(0) - codes.size(-1));
  codes = b.reshape(b.cast(codes, type), join(shape, shifts.size(0)));
  codes = b.create<ShiftLeftOp>(codes, b.broadcast(shifts, codes.shape()));
  return b.reshape(b.reduce(Reduction::Sum, codes, std::ssize(shape)), shape);
}

Tensor unpackFields(TensorBuilder &b, Tensor bytes, int64_t bits) {
  Tensor shifts = fieldShifts(b, bits, b.uint8Type());
  Shape shape = bytes.shape(), split = join(shape, shifts.size(0));
  Tensor shifted = b.create<ShiftRightOp>(
      b.broadcast(b.reshape(bytes, join(shape, Dim(1))), split),
      b.broadcast(shifts, split));
  shape.back() *= shifts.size(0);
  return b.reshape(
      b.create<AndOp>(shifted, b.fullLike(shifted, (1 << bits) - 1)), shape);
}

/// `[stack..., columns, n]` as `[stack..., panels, n, 16]`.
static Tensor inPanels(TensorBuilder &b, Tensor x) {
  constexpr int64_t width = BlockMatMulOp::panelWidth;
  int64_t axis = x.rank() - 2;
  Shape stack(ArrayRef(x.shape()).drop_back(2));
  Dim panels = ceilDiv(x.size(axis), width), length = x.size(-1);
  if (std::optional<double> uniform = matchUniform(x))
    return b.full(join(stack, {panels, length, width}), x.elementType(),
                  *uniform);
  x = b.pad(x, axis, 0, panels * width - x.size(axis));
  Axes order = axisRange(0, axis + 3);
  std::swap(order[axis + 1], order[axis + 2]);
  return b.transpose(b.reshape(x, join(stack, {panels, width, length})), order);
}

BlockWeights BlockWeights::pack(TensorBuilder &b, Tensor words, Tensor scales,
                                Tensor zeros, int64_t bits) {
  return {inPanels(b, words), inPanels(b, scales), inPanels(b, zeros), bits,
          words.size(-2)};
}

BlockWeights BlockWeights::pick(TensorBuilder &b, const Dim &position) const {
  BlockWeights one = *this;
  for (Tensor *x : {&one.codes, &one.scales, &one.zeros})
    *x = b.reshape(b.slice(*x, 0, position, 1),
                   ArrayRef(x->shape()).drop_front());
  return one;
}

Tensor BlockWeights::multiply(TensorBuilder &b, Tensor lhs,
                              bool allowsBytes) const {
  Shape shape = lhs.shape();
  shape.back() = columns;
  lhs =
      b.pad(lhs, lhs.rank() - 1, 0, codes.size(1) * (32 / bits) - lhs.size(-1));
  return b.create<BlockMatMulOp>(tensorType(shape, b.floatType()), lhs, codes,
                                 scales, zeros, bits, allowsBytes);
}

} // namespace oc::nn
