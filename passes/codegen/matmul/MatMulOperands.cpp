#include "passes/codegen/matmul/MatMulOperands.h"

#include "dialects/nn/Queries.h"
#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/elements/Window.h"
#include "passes/schedule/AccessAnalysis.h"
#include "passes/target/Tuning.h"

namespace oc::codegen {

using namespace nn;

/// The ops that widen or repeat `weights`, and last the one under them, if any.
static SmallVector<Operation *> traceWeights(Value weights) {
  SmallVector<Operation *> ops{weights.getDefiningOp()};
  while (isWidening(ops.back()) || isa_and_present<BroadcastOp>(ops.back()))
    ops.push_back(ops.back()->getOperand(0).getDefiningOp());
  return ops;
}

MatMulOperands::MatMulOperands(KernelEmitter &kernel, Tensor left, Tensor right)
    : left(left), right(right),
      sumType(computeType(kernel.domain().elementType())), kernel(kernel) {
  SmallVector<Operation *> ops = traceWeights(right);
  packed = dyn_cast_if_present<UnpackOp>(ops.pop_back_val());
  if (auto fields = ops.empty() ? nullptr : dyn_cast<FieldsOp>(ops.back()))
    fieldsPerWord = fields.getFieldsPerWord();
  // The last panel is whole, but the scales of quantized weights end early.
  hasWholeVectors = packed && packed.getWidth() % kernel.code.lanes == 0 &&
                    llvm::none_of(ops, llvm::IsaPred<DequantizeOp>);
  Dim length = right.size(-2);
  inWords = packed && packed.getInterleave() == tuning::wordBytes &&
            left.elementType() != right.elementType() &&
            isa<BlockArgument>(stripViews(right)) &&
            isContiguousAlong(left, left.rank() - 1) &&
            mod(length, tuning::wordBytes) == 0;
  const Cpu &target = kernel.code.target;
  splitsWords = inWords && target.byteDot.empty() && !target.pairDot.empty() &&
                (target.bytePairDot.empty() || !packed.getSmallPairs());
  depth = {inWords ? floorDiv(length, tuning::wordBytes) : length};
}

Lanes MatMulOperands::read(Tensor tensor, Index index, int64_t depthAxis,
                           Mask mask) {
  if (!inWords)
    return castTo(kernel.elements.get(tensor, index, mask), sumType);
  index[depthAxis] *= tuning::wordBytes;
  auto [buffer, offset] = kernel.elements.locate(tensor, index);
  return buffer.loadWords(offset);
}

Lanes MatMulOperands::readRight(const Dim &batch, ArrayRef<Dim> position,
                                const Dim &column, Mask mask) {
  return read(right, rightIndex(batch, position, column), right.rank() - 2,
              mask);
}

void MatMulOperands::finish(const Dim &batch, const Dim &row, const Dim &column,
                            Lanes sum, Mask mask) {
  kernel.finish(resultIndex(batch, row, column),
                roundTo(sum, kernel.domain().elementType()), mask);
}

namespace {

/// A batch that shares its right operand is one tall matrix.
class MatrixOperands : public MatMulOperands {
public:
  MatrixOperands(KernelEmitter &kernel, MatMulOp op)
      : MatMulOperands(kernel, op.getLhs(), op.getRhs()),
        leftShape(left.shape()),
        batchShape(ArrayRef(leftShape).take_front(right.rank() - 2)),
        rowShape(
            ArrayRef(leftShape).drop_front(batchShape.size()).drop_back()) {
    batches = product(batchShape);
    rows = product(rowShape);
    columns = right.size(-1);
  }

private:
  RowReader readRow(const Dim &batch, const Dim &row, ArrayRef<Dim>) override {
    return [=, this](const Dim &k, Mask mask) {
      return read(left, resultIndex(batch, row, k), left.rank() - 1, mask);
    };
  }
  Index rightIndex(const Dim &batch, ArrayRef<Dim> k,
                   const Dim &column) override {
    return join(delinearize(batch, batchShape), {k.front(), column});
  }
  Index resultIndex(const Dim &batch, const Dim &row,
                    const Dim &column) override {
    return join(
        join(delinearize(batch, batchShape), delinearize(row, rowShape)),
        column);
  }

  Shape leftShape;
  ArrayRef<Dim> batchShape, rowShape;
};

/// Each group is a product whose rows are the result's pixels. They are read in
/// place, and a tap in the padding reads one spare pixel.
class ConvOperands : public MatMulOperands {
public:
  ConvOperands(KernelEmitter &kernel, ConvOp op)
      : MatMulOperands(kernel, op.getInput(), op.getFilter()), window(op),
        pixels(Tensor(op.getResult()).shape()) {
    batches = static_cast<int64_t>(op.getGroups());
    columns = floorDiv(pixels.pop_back_val(), batches);
    rows = product(pixels);
    depth = join(window.taps, depth);
    Dim area = product(ArrayRef(pixels).drop_front());
    hasEvenRows = product(window.taps) == 1 &&
                  (area.isConstant() || area == product(window.inputSizes));
    if (window.isPadded())
      padding = kernel.allocateFilled(left.elementType(), right.size(-2),
                                      kernel.elements.fillOf(op));
  }

private:
  RowReader readRow(const Dim &group, const Dim &row,
                    ArrayRef<Dim> tap) override {
    Index pixel = delinearize(row, pixels);
    Index source = window.source(ArrayRef(pixel).drop_front(), tap);
    Index place = join(pixel.front(), source);
    Lanes inside = window.contains(kernel.space, source);
    if (!inside)
      return [=, this](const Dim &k, Mask mask) {
        return read(left, join(place, group * depth.back() + k),
                    left.rank() - 1, mask);
      };
    Address start =
        kernel.elements.locate(left, join(place, group * right.size(-2)))
            .orElse(inside, padding);
    return [=, this](const Dim &k, Mask mask) {
      if (inWords)
        return start.buffer.loadWords(start.offset + k * tuning::wordBytes);
      return castTo(start.buffer.load(start.offset + k, mask), sumType);
    };
  }
  Index rightIndex(const Dim &group, ArrayRef<Dim> k,
                   const Dim &column) override {
    return join(k, group * columns + column);
  }
  Index resultIndex(const Dim &group, const Dim &row,
                    const Dim &column) override {
    return join(delinearize(row, pixels), group * columns + column);
  }

  Window window;
  Shape pixels;
  Buffer padding;
};

} // namespace

std::unique_ptr<MatMulOperands> MatMulOperands::of(KernelEmitter &kernel,
                                                   MatMulOp op) {
  return std::make_unique<MatrixOperands>(kernel, op);
}

std::unique_ptr<MatMulOperands> MatMulOperands::of(KernelEmitter &kernel,
                                                   ConvOp op) {
  return std::make_unique<ConvOperands>(kernel, op);
}

} // namespace oc::codegen
