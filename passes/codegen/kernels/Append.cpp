// A line is the rows of one sample, at one position on the axes before them. It
// has four stretches: kept rows, zeros, fresh rows, and zeros. A task takes a
// share of each in one line.
//
// In place the kept rows are left alone, unless some are dropped. One task then
// has the whole line, and moves the others down in order.

#include "dialects/nn/Queries.h"
#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/kernels/Emitters.h"
#include "passes/memory/InPlace.h"

namespace oc::codegen {

using namespace nn;

namespace {
class AppendEmitter {
public:
  AppendEmitter(KernelEmitter &kernel, AppendOp op);
  void emit();

private:
  Index indexOf(const Dim &row, ArrayRef<Dim> inner) const;
  /// Writes this task's share of the result's rows from `first` up to `end`.
  /// Each is the row of `source` that is `shift` further on, or else zeros.
  void write(Lanes first, Lanes end, Tensor source = {}, Lanes shift = 0);
  void emitLine();

  KernelEmitter &kernel;
  IndexSpace &space;
  AppendOp op;
  int64_t axis;
  Shape shape, lines, rowShape;
  Dim inPlace, parts;
  /// The task's.
  Index line;
  Dim part;
};
} // namespace

AppendEmitter::AppendEmitter(KernelEmitter &kernel, AppendOp op)
    : kernel(kernel), space(kernel.space), op(op),
      axis(static_cast<int64_t>(op.getAxis())), shape(shapeOf(op.getType())),
      inPlace(findUpdatedOperand(kernel.op) ? isInPlace() : 0) {
  size_t outer =
      1 + std::max(op.getAxis(), op.getStarts() ? op.getSampleAxis() : 0);
  lines = Shape(ArrayRef(shape).take_front(outer));
  lines[axis] = 1;
  rowShape = Shape(ArrayRef(shape).drop_front(outer));
}

Index AppendEmitter::indexOf(const Dim &row, ArrayRef<Dim> inner) const {
  Index index = join(line, inner);
  index[axis] = row;
  return index;
}

void AppendEmitter::write(Lanes first, Lanes end, Tensor source, Lanes shift) {
  if (source && source.size(axis) == 0)
    return;
  Lanes all = maximum(end - first, 0), ways = space.evaluate(parts),
        share = (all + ways - 1) / ways,
        skipped = minimum(share * space.evaluate(part), all);
  Dim count = space.name(minimum(share, all - skipped), shape[axis] + 1),
      target = space.name(first + skipped, shape[axis] + 1),
      origin = source
                   ? space.name(first + skipped + shift, source.size(axis) + 1)
                   : 0;
  auto copy = [&](const Dim &row, ArrayRef<Dim> inner, Mask mask) {
    kernel.result.store(
        linearize(indexOf(target + row, inner), shape),
        source ? kernel.elements.get(source, indexOf(origin + row, inner), mask)
               : Lanes::of(kernel.code, op.getType().getElementType(), 0),
        mask);
  };
  // Rows that may move within their line must do so in order.
  bool isKept = source == op.getCache() && !op.getDrops();
  if (isKept && kernel.code.target.copiesLines && kernel.code.lanes > 1 &&
      isa<BlockArgument>(stripReshapes(source)) &&
      axis + 1 == std::ssize(lines)) {
    Index start(rowShape.size(), 0);
    return kernel.result.copy(linearize(indexOf(target, start), shape),
                              kernel.elements.bufferOf(stripReshapes(source)),
                              linearize(indexOf(origin, start), source.shape()),
                              count * product(rowShape));
  }
  if (product(rowShape) == 1)
    return space.vectorLoop(count, {}, [&](const Dim &row, Mask mask) {
      copy(row, Index(rowShape.size(), 0), mask);
    });
  int64_t streams = isKept ? kernel.code.target.streams : 1;
  Dim rounds = ceilDiv(count, streams);
  space.loops({rounds, streams}, {}, [&](const Index &at) {
    Dim row = at[1] * rounds + at[0];
    space.when(streams == 1 ? 1 : isLess(row, count), {}, [&] {
      space.loops(ArrayRef(rowShape).drop_back(), {}, [&](const Index &outer) {
        space.vectorLoop(rowShape.back(), {}, [&](const Dim &i, Mask mask) {
          copy(row, join(outer, i), mask);
        });
      });
    });
  });
}

void AppendEmitter::emitLine() {
  Tensor cache = op.getCache(), fresh = op.getFresh();
  Lanes room = space.evaluate(cache.size(axis)),
        count = space.evaluate(fresh.size(axis)),
        length = space.evaluate(shape[axis]), zero = space.evaluate(0);
  auto ofSample = [&](Tensor list, Lanes fallback) {
    return list ? toIndex(kernel.elements.get(list, line[op.getSampleAxis()]))
                : fallback;
  };
  auto inResult = [&](Lanes row) { return minimum(maximum(row, 0), length); };
  Lanes start = ofSample(op.getStarts(), room),
        drop = ofSample(op.getDrops(), zero),
        freshAt = minimum(start - drop, length),
        keptEnd = inResult(minimum(start, room) - drop),
        freshEnd = inResult(freshAt + count), stays = space.isTrue(inPlace);

  write(select(stays & (drop == 0), keptEnd, zero), keptEnd, cache, drop);
  write(inResult(freshAt), freshEnd, fresh, zero - freshAt);
  if (!op.getStarts())
    return;
  write(keptEnd, inResult(freshAt));
  write(select(stays, maximum(freshEnd, room), freshEnd), length);
}

void AppendEmitter::emit() {
  Tensor fresh = op.getFresh();
  Dim rows = choose(inPlace, fresh.size(axis), shape[axis]);
  parts = max(ceilDiv(rows * product(rowShape), kernel.schedule.getGrain()), 1);
  if (op.getDrops())
    parts = choose(inPlace, 1, parts);
  Dim ops = std::ssize(kernel.op.getBody()->getOperations()),
      moved = op.getDrops() ? shape[axis] : rows,
      work = floorDiv(product(lines) * moved * product(rowShape), 2) +
             ceilDiv(fresh.numElements(), kernel.code.lanes) * ops;
  kernel.forEachTask(product(lines) * parts, work, [&](const Dim &task) {
    Dim number = space.pin(floorDiv(task, parts), product(lines));
    part = space.pin(task - number * parts, parts);
    line = delinearize(number, lines);
    emitLine();
  });
}

void emitAppend(KernelEmitter &kernel, AppendOp op) {
  AppendEmitter(kernel, op).emit();
}

} // namespace oc::codegen
