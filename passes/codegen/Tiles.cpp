// Matmul and direct convolution as a `Product`.

#include "passes/codegen/Product.h"
#include "passes/codegen/Schedules.h"
#include "passes/codegen/Window.h"

namespace oc::codegen {

using namespace nn;

namespace {
/// A batch that shares its right operand is one tall matrix.
class MatMulProduct : public Product {
public:
  MatMulProduct(Kernel &kernel, MatMulOp op)
      : Product(kernel, op.getRhs()), left(op.getLhs()),
        leftShape(left.shape()),
        batchShape(ArrayRef(leftShape).take_front(right.rank() - 2)),
        rowShape(
            ArrayRef(leftShape).drop_front(batchShape.size()).drop_back()) {
    batches = product(batchShape);
    rows = product(rowShape);
    columns = right.size(-1);
    depth = {left.size(-1)};
  }

private:
  RowReader readRow(const Dim &batch, const Dim &row, ArrayRef<Dim>) override {
    return [=, this](const Dim &k) {
      return kernel.elements.get(left, resultIndex(batch, row, k));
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

  Tensor left;
  Shape leftShape;
  ArrayRef<Dim> batchShape, rowShape;
};

/// Each group is a product whose rows are the result's pixels. They are read in
/// place, and a tap in the padding reads a row of zeros.
class ConvProduct : public Product {
public:
  ConvProduct(Kernel &kernel, ConvOp op)
      : Product(kernel, op.getFilter()), input(op.getInput()), window(op),
        pixels(Tensor(op.getResult()).shape()) {
    batches = static_cast<int64_t>(op.getGroups());
    columns = floorDiv(pixels.pop_back_val(), batches);
    rows = product(pixels);
    depth = join(window.taps, right.size(-2));
    if (!window.isPadded())
      return;
    zeros = kernel.allocateScratch(input.elementType(), depth.back());
    Number zero = Number::of(kernel.code, input.elementType(), 0);
    space.vectorLoop(depth.back(), {}, [&](const Dim &i, Mask mask) {
      zeros.store(i, zero, mask);
    });
  }

private:
  RowReader readRow(const Dim &group, const Dim &row,
                    ArrayRef<Dim> tap) override {
    Index pixel = delinearize(row, pixels);
    Index source = window.source(ArrayRef(pixel).drop_front(), tap);
    Dim offset = linearize(
        join(join(pixel.front(), source), group * depth.back()), input.shape());
    Buffer buffer = kernel.elements.bufferOf(input);
    if (Number inside = window.contains(space, source)) {
      buffer = buffer.orElse(inside, zeros);
      offset = space.name(select(inside, space.evaluate(offset), 0),
                          input.numElements());
    }
    return [=](const Dim &channel) { return buffer.load(offset + channel); };
  }

  Index rightIndex(const Dim &group, ArrayRef<Dim> k,
                   const Dim &column) override {
    return join(k, group * columns + column);
  }

  Index resultIndex(const Dim &group, const Dim &row,
                    const Dim &column) override {
    return join(delinearize(row, pixels), group * columns + column);
  }

  Tensor input;
  Window window;
  Shape pixels;
  Buffer zeros;
};
} // namespace

void emitTiles(Kernel &kernel, MatMulOp op) {
  MatMulProduct(kernel, op).emit();
}

void emitTiles(Kernel &kernel, ConvOp op) { ConvProduct(kernel, op).emit(); }

} // namespace oc::codegen
