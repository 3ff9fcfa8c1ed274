// The domain is seen as rows, which vectors run along. A task is several short
// rows, or a part of a long one.

#include "passes/codegen/kernels/Emitters.h"
#include "passes/schedule/AccessAnalysis.h"
#include "passes/schedule/RowLayout.h"
#include "passes/target/Tuning.h"

namespace oc::codegen {

using namespace nn;

/// True if rows from `axis` on are only copied, and `memcpy` does that faster.
static bool copiesRows(KernelEmitter &kernel, int64_t axis) {
  Tensor domain = kernel.domain();
  return kernel.code.target.copiesLines && kernel.code.lanes > 1 &&
         kernel.op.getNumResults() == 1 && kernel.op.getStored() == domain &&
         !domain.isBool() && domain.rank() > 0 &&
         isContiguousAlong(domain, domain.rank() - 1) &&
         isEvenAlong(domain, axis, domain.rank(), 1) && domain.size(-1) != 1;
}

/// Gives `body` the index of each of `count` rows from `first` on, and how many
/// come after it. With `stepsLastAxis`, only a row that starts a run along that
/// axis takes divisions to find.
static void forEachRow(IndexSpace &space, ArrayRef<Dim> shape, const Dim &first,
                       const Dim &count, bool stepsLastAxis,
                       function_ref<void(const Index &, const Dim &)> body) {
  auto indexOf = [&](const Dim &number) {
    return delinearize(space.pin(first + number, product(shape)), shape);
  };
  if (!stepsLastAxis)
    return space.loop(count, {}, [&](const Dim &number) {
      body(indexOf(number), count - number - 1);
    });
  Lanes next = space.evaluate(0);
  space.code.loopWhile(
      next, [&] { return next < space.evaluate(count); },
      [&] {
        Dim done = space.name(next, count);
        Index index = indexOf(done);
        for (auto [position, size] : llvm::zip_equal(index, shape))
          position = space.pin(position, size);
        Dim start = index.back(), run = min(count - done, shape.back() - start);
        space.loop(run, {}, [&](const Dim &i) {
          index.back() = space.pin(start + i, shape.back());
          body(index, count - done - i - 1);
        });
        next = next + space.evaluate(run);
      });
}

void emitLoopNest(KernelEmitter &kernel) {
  IndexSpace &space = kernel.space;
  int64_t lanes = kernel.code.lanes;
  Shape shape = kernel.domain().shape();
  auto [axis, period, joinsShortRows] = findRowLayout(kernel.op, lanes);
  int64_t stepLength = period * lanes;
  ArrayRef<Dim> outer = ArrayRef(shape).take_front(axis);
  ArrayRef<Dim> inner = ArrayRef(shape).drop_front(axis);
  Dim rows = product(outer), length = product(inner);

  int64_t taskLength =
      llvm::divideCeilSigned(kernel.schedule.getGrain(), stepLength) *
      stepLength;
  Dim parts =
      length.bounds().high <= taskLength ? 1 : ceilDiv(length, taskLength);
  Dim rowsPerTask = max(floorDiv(taskLength, max(length, 1)), 1);

  // A masked store is slow on some CPUs. A whole vector will do where the same
  // task overwrites the lanes that are too many.
  bool mayOverrun = !kernel.op.getAnchor() && kernel.op.getNumResults() == 1 &&
                    kernel.op.getStored() == kernel.op.getYielded() &&
                    rows != 1 && length.bounds().low < 4 * lanes;
  bool repeatsPixels = joinsShortRows &&
                       kernel.op.getStored() == kernel.op.getYielded() &&
                       kernel.domain().getDefiningOp<BroadcastOp>();
  auto emitRow = [&](const Index &prefix, const Dim &first, const Dim &count,
                     const Dim &rowsAfter) {
    auto emit = [&](const Dim &i, Mask mask) {
      Index index = join(prefix, delinearize(first + i, inner));
      Lanes value = kernel.elements.get(kernel.domain(), index, mask);
      Dim overruns = mask && mayOverrun ? isLess(lanes, rowsAfter * length) : 0;
      space.when(overruns, {}, [&] {
        kernel.result.store(linearize(prefix, outer) * length + first + i,
                            value);
      });
      space.when(1 - overruns, {}, [&] { kernel.finish(index, value, mask); });
    };
    if (length != 1 && period == 1 && !joinsShortRows)
      return space.vectorLoop(count, {}, emit);
    // A masked vector would gather its lanes, so the rest is scalar.
    Dim steps = length == 1 ? 0 : floorDiv(count, stepLength);
    space.loop(steps, {}, [&](const Dim &step) {
      for (int64_t vector : llvm::seq(period)) {
        Dim i = step * stepLength + vector * lanes;
        if (repeatsPixels)
          kernel.result.prefetch(linearize(prefix, outer) * length + first + i +
                                     tuning::repeatedPixelsAhead,
                                 /*isSoon=*/true);
        emit(i + space.lane(), {});
      }
    });
    // In a fixed row, the last vectors are moved back until they fit.
    if (int64_t end = count.asConstant().value_or(0);
        length != 1 && end >= lanes) {
      for (int64_t next = end - end % stepLength; next < end; next += lanes)
        emit(std::min(next, end - lanes) + space.lane(), {});
      return;
    }
    space.loop(count - steps * stepLength, {},
               [&](const Dim &i) { emit(steps * stepLength + i, {}); });
  };
  auto copyRow = [&](const Index &prefix, const Dim &first, const Dim &count) {
    Index index = join(prefix, delinearize(first, inner));
    auto [source, origin] = kernel.elements.locate(kernel.domain(), index);
    kernel.result.copy(kernel.resultOffset(index), source, origin, count);
  };

  bool stepsLastAxis = rowsPerTask != 1 && axis > 1 && !kernel.op.getAnchor() &&
                       outer.back().bounds().high >= tuning::minSteppedRows &&
                       firstEvenlyStoredAxis(kernel.op, axis) > 0;
  AnchorOpInterface anchor = kernel.op.getAnchor();
  Dim terms = anchor ? anchor.getTerms() : 1;
  Dim ops = std::ssize(kernel.op.getBody()->getOperations());
  Dim work = rows * ceilDiv(length, lanes) * (terms + ops);
  kernel.forEachTask(
      ceilDiv(rows, rowsPerTask) * parts, work, [&](const Dim &task) {
        Dim block = floorDiv(task, parts), firstRow = block * rowsPerTask;
        Dim first = parts == 1
                        ? 0
                        : space.pin(task - block * parts, parts) * taskLength;
        Dim count = space.blockLength(length, first, taskLength);
        int64_t least =
            byteWidth(kernel.domain().elementType()) < tuning::wordBytes
                ? tuning::minCopiedNarrowElements
                : tuning::taskElements;
        Dim isCopied = copiesRows(kernel, axis) ? isLess(least - 1, count) : 0;
        Dim height = rowsPerTask == 1 ? 1 : min(rows - firstRow, rowsPerTask);
        forEachRow(
            space, outer, firstRow, height, stepsLastAxis,
            [&](const Index &prefix, const Dim &rowsAfter) {
              space.when(isCopied, {}, [&] { copyRow(prefix, first, count); });
              space.when(1 - isCopied, {},
                         [&] { emitRow(prefix, first, count, rowsAfter); });
            });
      });
}

} // namespace oc::codegen
