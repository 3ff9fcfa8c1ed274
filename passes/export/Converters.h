// The upstream form of each `nn` op, by the file that has it.
//
// A `convert` that gives an `Array` is called only if the result may have
// elements, and its caller records that result. The others record their own,
// and report an error before they fail.

#pragma once

#include "dialects/nn/Ops.h"
#include "passes/export/LinalgBuilder.h"

namespace oc::exporting {

// NNToLinalg.cpp

/// Converts all of `block` but its terminator.
LogicalResult convertBody(LinalgBuilder &b, Block &block);

// ControlFlow.cpp

void convert(LinalgBuilder &b, nn::BindDimOp op);
void convert(LinalgBuilder &b, nn::CheckOp op);
LogicalResult convert(LinalgBuilder &b, nn::IfOp op);
LogicalResult convert(LinalgBuilder &b, nn::LoopOp op);
/// Ends the program unless `holds`, with a message that names the current node.
void require(LinalgBuilder &b, Lanes holds, const Twine &message);

// Sources.cpp

/// Fails if the constant's file cannot be read.
LogicalResult convert(LinalgBuilder &b, nn::ConstantOp op);
Array convert(LinalgBuilder &b, nn::DimOp op);
Array convert(LinalgBuilder &b, nn::IotaOp op);
/// Each element is its own position along `axis`.
Array iota(LinalgBuilder &b, ArrayRef<Dim> shape, size_t axis, Type element);

// Pointwise.cpp

/// For `nn.prelu` and the ops with the trait `Pointwise`.
Array convertPointwise(LinalgBuilder &b, Operation *op);

// Movement.cpp

Array convert(LinalgBuilder &b, nn::BroadcastOp op);
Array convert(LinalgBuilder &b, nn::ConcatOp op);
Array convert(LinalgBuilder &b, nn::FieldsOp op);
Array convert(LinalgBuilder &b, nn::GatherOp op);
Array convert(LinalgBuilder &b, nn::ReshapeOp op);
Array convert(LinalgBuilder &b, nn::SliceOp op);
Array convert(LinalgBuilder &b, nn::TransposeOp op);
Array convert(LinalgBuilder &b, nn::UnpackOp op);
/// Reads `tensor` with a loop for each axis. A broadcast that an indexing map
/// can state is read at its source.
Access accessOf(LinalgBuilder &b, nn::Tensor tensor);
/// A view of `x` where upstream can state it, and else a copy.
Array reshape(LinalgBuilder &b, const Array &x, ArrayRef<Dim> shape);
/// `steps` are positive, and 1 by default.
Array slice(LinalgBuilder &b, const Array &x, ArrayRef<Dim> starts,
            ArrayRef<Dim> shape, ArrayRef<Dim> steps = {});

// Reductions.cpp

Array convert(LinalgBuilder &b, nn::MatMulOp op);
Array convert(LinalgBuilder &b, nn::ReduceOp op);
/// One step of a reduction, in a form that upstream recognizes.
Lanes accumulate(nn::Reduction kind, Lanes total, Lanes x);
/// The identity of `kind` throughout, in the type that computes `element`.
Array startReduction(LinalgBuilder &b, nn::Reduction kind, ArrayRef<Dim> shape,
                     Type element);
/// Rounds what such a reduction has become to `element`.
Array finishReduction(LinalgBuilder &b, const Array &totals, Type element);
/// Accumulates the first of `inputs` into `totals` over `reductions` loops. The
/// other inputs only give loops their bounds.
Array reduce(LinalgBuilder &b, nn::Reduction kind, const Array &totals,
             ArrayRef<Access> inputs, size_t reductions);
/// Adds to `sums` the products of `factors` over `reductions` loops.
Array contract(LinalgBuilder &b, const Array &sums, ArrayRef<Access> factors,
               size_t reductions);
/// True if a named op may compute `totals`: no input needs converting, and each
/// may have elements.
bool suitsNamedOp(const Array &totals, ArrayRef<Array> inputs);

// Windows.cpp

Array convert(LinalgBuilder &b, nn::ConvOp op);
Array convert(LinalgBuilder &b, nn::PoolOp op);
Array convert(LinalgBuilder &b, nn::WinogradOp op);

// Forests.cpp

Array convert(LinalgBuilder &b, nn::ForestOp op);

// Serial.cpp

Array convert(LinalgBuilder &b, nn::NonZeroOp op);
Array convert(LinalgBuilder &b, nn::ScanOp op);
Array convert(LinalgBuilder &b, nn::ScatterOp op);
Array convert(LinalgBuilder &b, nn::SortOp op);
Array convert(LinalgBuilder &b, nn::SuppressOp op);

} // namespace oc::exporting
