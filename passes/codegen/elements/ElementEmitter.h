// Generates "the elements of this tensor at this index" for any op in a kernel.

#pragma once

#include "dialects/nn/Ops.h"
#include "passes/codegen/builder/Buffer.h"

namespace oc::codegen {

using nn::Tensor;

/// Operands are loaded and everything else is computed on the spot, anchors by
/// the loops that define them. This alone is the plain path; a tuned schedule
/// computes the anchor itself and leaves the ops around it to this class.
class ElementEmitter {
public:
  explicit ElementEmitter(IndexSpace &space) : space(space), code(space.code) {}

  void setBuffer(Tensor operand, Buffer buffer);
  /// The memory of one of the kernel's operands.
  const Buffer &bufferOf(Value operand) const { return buffers.at(operand); }

  /// A scalar if the elements are the same in all lanes.
  Lanes get(Tensor tensor, ArrayRef<Dim> index, Mask mask = {});
  /// Where an element is, for a tensor that is a view of an operand.
  Address locate(Tensor tensor, Index index) const;
  /// If `tensor` is views and casts of an operand, asks for the memory that is
  /// any number of elements `ahead` of the one at `index`.
  void prefetch(Tensor tensor, ArrayRef<Dim> index, const Dim &ahead) const;
  /// What a convolution reads outside its input.
  Lanes fillOf(nn::ConvOp op);
  /// Makes `get` give `value`, for the rest of the current block.
  void set(Tensor tensor, ArrayRef<Dim> index, Mask mask, Lanes value);

private:
  Lanes compute(Operation *op, ArrayRef<Dim> index, Mask mask);
  Lanes computeConstant(nn::ConstantOp op);
  Lanes computeDim(nn::DimOp op, ArrayRef<Dim> index);
  Lanes computeConcat(nn::ConcatOp op, ArrayRef<Dim> index, Mask mask);
  Lanes computeFields(nn::FieldsOp op, ArrayRef<Dim> index, Mask mask);
  Lanes computeGather(nn::GatherOp op, ArrayRef<Dim> index, Mask mask);
  /// The elements at `positions` in a row, or `otherwise` if they are far
  /// apart.
  Lanes permuteRow(Tensor input, ArrayRef<Dim> row, Lanes positions,
                   function_ref<Lanes()> otherwise);
  Lanes computeReduce(nn::ReduceOp op, ArrayRef<Dim> index, Mask mask);
  Lanes computePool(nn::PoolOp op, ArrayRef<Dim> index, Mask mask);
  Lanes computeMatMul(nn::MatMulOp op, ArrayRef<Dim> index, Mask mask);
  Lanes computeConv(nn::ConvOp op, ArrayRef<Dim> index, Mask mask);

  /// `x` in the shape of an element at `index`.
  Lanes shapedFor(ArrayRef<Dim> index, Lanes x);
  /// Lets `body` update `carried` in those lanes of `mask` where `condition`
  /// holds, if there are any. A default `condition` always holds.
  void where(Lanes condition, Mask mask, MutableArrayRef<Lanes> carried,
             function_ref<void(Mask)> body);

  struct Known {
    Index index;
    Value mask;
    Lanes value;
  };

  IndexSpace &space;
  FunctionBuilder &code;
  DenseMap<Value, Buffer> buffers;
  DenseMap<Value, Lanes> scalars;
  DenseMap<Value, SmallVector<Known, 1>> known;
};

} // namespace oc::codegen
