// A row is the elements that one softmax, normalization or reduction combines.
// It is computed once, into scratch memory, and swept from there. Each sweep
// takes all of a task's rows, so that short ones need not wait for their sums.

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
        perTask(max(floorDiv(kernel.schedule.getGrain(), max(length, 1)), 1)),
        pitch(ceilDiv(length, kernel.code.lanes) * kernel.code.lanes),
        type(computeType(input.elementType())) {}

  /// Runs `sweeps`, which take about `cycles` for each vector, on every row.
  void forEach(int64_t cycles, ArrayRef<function_ref<void()>> sweeps) {
    Dim rows = product(outer);
    Dim work = rows * (ceilDiv(length, kernel.code.lanes) + 4) * cycles;
    kernel.forEachTask(ceilDiv(rows, perTask), work, [&](const Dim &task) {
      for (function_ref<void()> sweep : sweeps)
        kernel.space.loop(
            min(rows - task * perTask, perTask), {}, [&](const Dim &i) {
              slot = i;
              row = delinearize(kernel.space.pin(task * perTask + i, rows),
                                outer);
              sweep();
            });
    });
  }

  Lanes read(const Dim &i, Mask mask) {
    return kernel.elements.get(input, join(row, delinearize(i, inner)), mask);
  }

  Lanes reduce(Reduction kind, function_ref<Lanes(Dim, Mask)> term) {
    return reduceRow(kernel.space, kind, type, length, term);
  }

  /// Makes room for what a sweep leaves to the next: each row in whole vectors,
  /// so that it needs no masks, and one number.
  void allocateCopies() {
    copies = kernel.allocateScratch(type, perTask * pitch);
    notes = kernel.allocateScratch(type, perTask);
  }
  Lanes keep(const Dim &i, Lanes value) {
    copies.store(slot * pitch + i, value);
    return value;
  }
  Lanes kept(const Dim &i) const { return copies.load(slot * pitch + i); }
  void note(Lanes value) { notes.store(slot, value); }
  Lanes noted() const { return notes.load(slot); }

  /// Reduces the row, and keeps its elements.
  Lanes reduceAndKeep(Reduction kind) {
    return reduce(
        kind, [&](const Dim &i, Mask mask) { return keep(i, read(i, mask)); });
  }

  void finish(ArrayRef<Dim> position, Lanes value, Mask mask) {
    kernel.finish(join(row, position), roundTo(value, input.elementType()),
                  mask);
  }

  /// The result is the kept elements times the noted number.
  void finishScaled() {
    Lanes factor = noted();
    kernel.space.vectorLoop(length, {}, [&](const Dim &i, Mask mask) {
      finish(delinearize(i, inner), kept(i) * factor, mask);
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
  Dim length, perTask, pitch;
  Type type;
  Buffer copies, notes;
  /// The current row, and its number in the task.
  Index row;
  Dim slot;
};
} // namespace

static void emitRows(KernelEmitter &kernel, ReduceOp op) {
  size_t axes = op.getAxes().size();
  Rows rows(kernel, op.getInput(), axes);
  auto reduce = [&] {
    Lanes total =
        rows.reduce(op.getKind(), std::bind_front(&Rows::read, &rows));
    rows.finish(Index(axes), total, {});
  };
  rows.forEach(/*cycles=*/4, {reduce});
}

static void emitRows(KernelEmitter &kernel, SoftmaxOp op) {
  Rows rows(kernel, op.getInput(), op.getAxes().size());
  rows.allocateCopies();
  auto findPeak = [&] { rows.note(rows.reduceAndKeep(Reduction::Max)); };
  auto weigh = [&] {
    Lanes peak = rows.noted();
    rows.note(1 / rows.reduce(Reduction::Sum, [&](const Dim &i, Mask) {
      return rows.keep(i, exp(rows.kept(i) - peak));
    }));
  };
  rows.forEach(/*cycles=*/16, {findPeak, weigh, [&] { rows.finishScaled(); }});
}

static void emitRows(KernelEmitter &kernel, NormalizeOp op) {
  Rows rows(kernel, op.getInput(), op.getAxes().size());
  rows.allocateCopies();
  auto findMean = [&] {
    rows.note(rows.reduceAndKeep(Reduction::Sum) / rows.count());
  };
  auto center = [&] {
    Lanes mean = rows.noted();
    Lanes squares = rows.reduce(Reduction::Sum, [&](const Dim &i, Mask) {
      Lanes centered = rows.keep(i, rows.kept(i) - mean);
      return centered * centered;
    });
    Lanes variance = squares / rows.count() + op.getEpsilon().convertToDouble();
    rows.note(1 / variance.apply<math::SqrtOp>());
  };
  rows.forEach(/*cycles=*/8, {findMean, center, [&] { rows.finishScaled(); }});
}

void emitRowReductions(KernelEmitter &kernel) {
  TypeSwitch<Operation *>(kernel.op.getAnchor())
      .Case<ReduceOp, SoftmaxOp, NormalizeOp>(
          [&](auto op) { emitRows(kernel, op); });
}

} // namespace oc::codegen
