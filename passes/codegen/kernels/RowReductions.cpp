// A row is the elements that one softmax, normalization or reduction combines.
// It is computed once, into scratch memory, and swept from there.

#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/elements/MathFunctions.h"
#include "passes/codegen/elements/Reduction.h"
#include "passes/codegen/kernels/Emitters.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

namespace oc::codegen {

using namespace nn;

namespace {
class Rows {
public:
  Rows(KernelEmitter &kernel, Tensor input, size_t axes)
      : kernel(kernel), input(input), shape(input.shape()),
        outer(ArrayRef(shape).drop_back(axes)),
        inner(ArrayRef(shape).take_back(axes)), length(product(inner)),
        type(computeType(input.elementType())) {}

  /// Runs `body`, which takes about `cycles` for each vector, on every row.
  void forEach(int64_t cycles, function_ref<void()> body) {
    Dim rows = product(outer);
    Dim perTask = max(floorDiv(kernel.schedule.getGrain(), max(length, 1)), 1);
    Dim work = rows * (ceilDiv(length, kernel.code.lanes) + 4) * cycles;
    kernel.forEachTask(ceilDiv(rows, perTask), work, [&](const Dim &task) {
      kernel.space.loop(
          min(rows - task * perTask, perTask), {}, [&](const Dim &i) {
            row =
                delinearize(kernel.space.pin(task * perTask + i, rows), outer);
            body();
          });
    });
  }

  Lanes read(const Dim &i, Mask mask) {
    return kernel.elements.get(input, join(row, delinearize(i, inner)), mask);
  }

  /// Reduces `term`, and keeps its values in `copy`.
  Lanes reduceInto(const Buffer &copy, Reduction kind,
                   function_ref<Lanes(Dim, Mask)> term) {
    return reduce(kind, [&](const Dim &i, Mask mask) {
      Lanes value = term(i, mask);
      copy.store(i, value);
      return value;
    });
  }

  Lanes reduce(Reduction kind, function_ref<Lanes(Dim, Mask)> term) {
    return reduceRow(kernel.space, kind, type, length, term);
  }

  /// Room for a row in whole vectors, so that it needs no masks.
  Buffer allocateCopy() {
    return kernel.allocateScratch(type, length + kernel.code.lanes);
  }

  void finish(ArrayRef<Dim> position, Lanes value, Mask mask) {
    kernel.finish(join(row, position), roundTo(value, input.elementType()),
                  mask);
  }

  void finishScaled(const Buffer &copy, Lanes factor) {
    kernel.space.vectorLoop(length, {}, [&](const Dim &i, Mask mask) {
      finish(delinearize(i, inner), copy.load(i) * factor, mask);
    });
  }

  Lanes count() {
    return castTo(
        fromIndex(kernel.space.evaluate(length), kernel.code.getI64Type()),
        type);
  }

private:
  KernelEmitter &kernel;
  Tensor input;
  Shape shape;
  ArrayRef<Dim> outer, inner;
  Dim length;
  Type type;
  Index row;
};
} // namespace

static void emitRows(KernelEmitter &kernel, ReduceOp op) {
  size_t axes = op.getAxes().size();
  Rows rows(kernel, op.getInput(), axes);
  rows.forEach(/*cycles=*/4, [&] {
    Lanes total =
        rows.reduce(op.getKind(), std::bind_front(&Rows::read, &rows));
    rows.finish(Index(axes), total, {});
  });
}

static void emitRows(KernelEmitter &kernel, SoftmaxOp op) {
  Rows rows(kernel, op.getInput(), op.getAxes().size());
  Buffer copy = rows.allocateCopy();
  rows.forEach(/*cycles=*/16, [&] {
    Lanes peak = rows.reduceInto(copy, Reduction::Max,
                                 std::bind_front(&Rows::read, &rows));
    Lanes total =
        rows.reduceInto(copy, Reduction::Sum, [&](const Dim &i, Mask) {
          return exp(copy.load(i) - peak);
        });
    rows.finishScaled(copy, 1 / total);
  });
}

static void emitRows(KernelEmitter &kernel, NormalizeOp op) {
  Rows rows(kernel, op.getInput(), op.getAxes().size());
  Buffer copy = rows.allocateCopy();
  rows.forEach(/*cycles=*/8, [&] {
    Lanes count = rows.count();
    Lanes mean = rows.reduceInto(copy, Reduction::Sum,
                                 std::bind_front(&Rows::read, &rows)) /
                 count;
    Lanes squares = rows.reduce(Reduction::Sum, [&](const Dim &i, Mask) {
      Lanes centered = copy.load(i) - mean;
      copy.store(i, centered);
      return centered * centered;
    });
    Lanes variance = squares / count + op.getEpsilon().convertToDouble();
    rows.finishScaled(copy, 1 / variance.apply<math::SqrtOp>());
  });
}

void emitRowReductions(KernelEmitter &kernel) {
  TypeSwitch<Operation *>(kernel.op.getAnchor())
      .Case<ReduceOp, SoftmaxOp, NormalizeOp>(
          [&](auto op) { emitRows(kernel, op); });
}

} // namespace oc::codegen
