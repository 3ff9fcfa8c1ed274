// What each anchor tells fusion, the verifier and the emitters about itself.

#include "dialects/nn/Ops.h"

namespace oc::nn {

using Emitters = SmallVector<Emitter>;

Dim ReduceOp::getTerms() {
  Dim count = 1;
  for (int64_t axis : getAxes())
    count *= Tensor(getInput()).size(axis);
  return count;
}

Emitters ReduceOp::getEmitters() {
  if (areTrailing(getAxes(), getType().getRank()))
    return {Emitter::Loops, Emitter::Rows};
  return {Emitter::Loops};
}

Access PoolOp::getAccess(unsigned) { return Access::Repeated; }

Dim PoolOp::getTerms() { return product(llvm::to_vector_of<Dim>(getWindow())); }

Emitters PoolOp::getEmitters() {
  if (getKind() == Pooling::ArgMax)
    return {Emitter::Loops};
  return {Emitter::Loops, Emitter::Stencil};
}

/// Factors that are narrower than their sums are read a word at a time.
static bool readsWords(Operation *product) {
  return Tensor(product->getOperand(0)).elementType() !=
         Tensor(product->getResult(0)).elementType();
}

Access MatMulOp::getAccess(unsigned operand) {
  return operand == 0 && readsWords(*this) ? Access::Address : Access::Repeated;
}

Dim MatMulOp::getTerms() { return Tensor(getLhs()).size(-1); }

Value MatMulOp::getWeights() { return getRhs(); }

Emitters MatMulOp::getEmitters() {
  return {Emitter::Loops, Emitter::Tiles, Emitter::Sparse, Emitter::Narrow};
}

/// A thread prepares each row of `lhs` once, and prefetches the codes.
Access BlockMatMulOp::getAccess(unsigned operand) {
  return operand == 0   ? Access::Once
         : operand == 1 ? Access::Address
                        : Access::Repeated;
}

Dim BlockMatMulOp::getTerms() { return Tensor(getLhs()).size(-1); }

Emitters BlockMatMulOp::getEmitters() { return {Emitter::Blocks}; }

/// A tap in the padding reads a spare pixel in place of the input's.
Access ConvOp::getAccess(unsigned operand) {
  auto groups = static_cast<int64_t>(getGroups());
  if (operand != 0 || (groups > 1 && Tensor(getResult()).size(-1) == groups))
    return Access::Repeated;
  return getUnpadded() && groups == 1 && Tensor(getInput()).isFloat() &&
                 !readsWords(*this)
             ? Access::Singly
             : Access::Address;
}

Dim ConvOp::getTerms() {
  return product(ArrayRef(Tensor(getFilter()).shape()).drop_back());
}

Value ConvOp::getWeights() { return getFilter(); }

Emitters ConvOp::getEmitters() {
  return {Emitter::Loops, Emitter::Tiles, Emitter::Sparse, Emitter::Narrow,
          Emitter::Stencil};
}

Access WinogradOp::getAccess(unsigned operand) {
  return operand == 0 ? Access::Address : Access::Repeated;
}

Dim WinogradOp::getTerms() {
  return floorDiv(product(ArrayRef(Tensor(getFilter()).shape()).drop_back()),
                  getTile() * getTile());
}

Value WinogradOp::getWeights() { return getFilter(); }

Emitters WinogradOp::getEmitters() { return {Emitter::Winograd}; }

/// Over other axes than the last ones, a composite must be spelled out.
static Emitters emittersOver(ArrayRef<int64_t> axes, RankedTensorType type) {
  return Emitters(areTrailing(axes, type.getRank()), Emitter::Rows);
}

Emitters SoftmaxOp::getEmitters() { return emittersOver(getAxes(), getType()); }

Emitters NormalizeOp::getEmitters() {
  return emittersOver(getAxes(), getType());
}

Dim AttentionOp::getTerms() { return 2 * Tensor(getKey()).size(-1); }

Emitters AttentionOp::getEmitters() { return {Emitter::Attention}; }

Access PartialAttentionOp::getAccess(unsigned operand) {
  return Tensor(getOperand(operand)).isFloat() ? Access::Once : Access::Singly;
}

Dim PartialAttentionOp::getTerms() { return 2 * Tensor(getKey()).size(-1); }

Emitters PartialAttentionOp::getEmitters() { return {Emitter::Attention}; }

Access AppendOp::getAccess(unsigned operand) {
  return operand < 2 ? Access::Once : Access::Singly;
}

/// The rows that are in place already are not visited.
bool AppendOp::allowsEpilogue() { return false; }

Emitters AppendOp::getEmitters() { return {Emitter::Append}; }

Emitters ForestOp::getEmitters() { return {}; }

Access PackedForestOp::getAccess(unsigned operand) {
  return operand == 0 ? Access::Singly : Access::Memory;
}

Dim PackedForestOp::getTerms() {
  return ceilDiv(Dim(int64_t(getDepth())),
                 std::max<int64_t>(getType().getDimSize(1), 1));
}

Emitters PackedForestOp::getEmitters() { return {Emitter::Forest}; }

Emitters ScanOp::getEmitters() { return {Emitter::Scan}; }

Access ScatterOp::getAccess(unsigned operand) {
  return operand == getUpdatesMutable().getOperandNumber() ? Access::Repeated
                                                           : Access::Once;
}

/// An element is not final until all updates have been seen.
bool ScatterOp::allowsEpilogue() { return false; }

Emitters ScatterOp::getEmitters() { return {Emitter::Scatter}; }

Access SortOp::getAccess(unsigned operand) {
  return operand == 0 ? Access::Once : Access::Singly;
}

Emitters SortOp::getEmitters() { return {Emitter::Sort}; }

Emitters NonZeroOp::getEmitters() { return {Emitter::NonZero}; }

Access SuppressOp::getAccess(unsigned operand) {
  return operand < 2 ? Access::Once : Access::Singly;
}

Dim SuppressOp::getTerms() { return Tensor(getResult()).size(1); }

Emitters SuppressOp::getEmitters() { return {Emitter::Suppress}; }

} // namespace oc::nn
