#include "passes/codegen/matmul/MatMulOperands.h"

#include "dialects/nn/Window.h"
#include "passes/codegen/builder/Conversions.h"
#include "passes/target/Tuning.h"

namespace oc::codegen {

using namespace nn;

MatMulOperands::MatMulOperands(KernelEmitter &kernel, Operation *anchor)
    : MatMulForm(anchor, kernel.code.target, kernel.code.lanes),
      kernel(kernel) {}

Lanes MatMulOperands::read(Tensor tensor, Index index, int64_t depthAxis,
                           Mask mask) {
  if (!inWords)
    return castTo(kernel.elements.get(tensor, index, mask), sumType);
  index[depthAxis] *= elementsPerStep;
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

class MatrixOperands : public MatMulOperands {
public:
  MatrixOperands(KernelEmitter &kernel, MatMulOp op)
      : MatMulOperands(kernel, op) {}

private:
  RowReader readRow(const Dim &batch, const Dim &row, ArrayRef<Dim>) override {
    return [=, this](const Dim &k, Mask mask) {
      return read(left, resultIndex(batch, row, k), left.rank() - 1, mask);
    };
  }
  Index leftIndex(const Dim &batch, const Dim &row, ArrayRef<Dim> k) override {
    return resultIndex(batch, row, k.front());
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
};

/// Each group is a product whose rows are the result's pixels. They are read in
/// place, and a tap in the padding reads one spare pixel.
class ConvOperands : public MatMulOperands {
public:
  ConvOperands(KernelEmitter &kernel, ConvOp op)
      : MatMulOperands(kernel, op), window(op) {
    // A widely dilated window lies in a picture's padding for long stretches.
    skipsPadding =
        !op.getFill() && isa<FloatType>(sumType) &&
        llvm::any_of(window.paddedAxes, [&](size_t axis) {
          int64_t side = window.inputSizes[axis].asConstant().value_or(
              window.taps.size() > 1 ? tuning::typicalSize : maxAxisSize);
          return window.dilations[axis] > 1 &&
                 16 * window.dilations[axis] >= side;
        });
    if (window.isPadded())
      padding = kernel.allocateFilled(left.elementType(), right.size(-2),
                                      kernel.elements.fillOf(op));
  }

private:
  RowReader readRow(const Dim &group, const Dim &row,
                    ArrayRef<Dim> tap) override {
    Index pixel = delinearize(row, rowShape);
    Index source = window.source(ArrayRef(pixel).drop_front(), tap);
    Index place = join(pixel.front(), source);
    Lanes inside = kernel.space.isInside(window, source);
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
        return start.buffer.loadWords(start.offset + k * elementsPerStep);
      return castTo(start.buffer.load(start.offset + k, mask), sumType);
    };
  }
  Lanes readsInput(const Dim &row, ArrayRef<Dim> tap) override {
    if (!skipsPadding)
      return {};
    Index pixel = delinearize(row, rowShape);
    return kernel.space.isInside(
        window, window.source(ArrayRef(pixel).drop_front(), tap));
  }
  Index leftIndex(const Dim &group, const Dim &row, ArrayRef<Dim> k) override {
    Index pixel = delinearize(row, rowShape);
    Index source = window.source(ArrayRef(pixel).drop_front(), k.drop_back());
    return join(join(pixel.front(), source), group * depth.back() + k.back());
  }
  Index rightIndex(const Dim &group, ArrayRef<Dim> k,
                   const Dim &column) override {
    return join(k, group * columns + column);
  }
  Index resultIndex(const Dim &group, const Dim &row,
                    const Dim &column) override {
    return join(delinearize(row, rowShape), group * columns + column);
  }

  Window window;
  Buffer padding;
  bool skipsPadding = false;
};

} // namespace

std::unique_ptr<MatMulOperands> MatMulOperands::of(KernelEmitter &kernel) {
  Operation *anchor = kernel.op.getAnchor();
  if (auto conv = dyn_cast<ConvOp>(anchor))
    return std::make_unique<ConvOperands>(kernel, conv);
  return std::make_unique<MatrixOperands>(kernel, cast<MatMulOp>(anchor));
}

} // namespace oc::codegen
