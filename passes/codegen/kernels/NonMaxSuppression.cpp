// A task is a row. Each candidate is tested against a vector of the kept boxes
// at a time.

#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/kernels/Emitters.h"

namespace oc::codegen {

using namespace nn;

using Box = SmallVector<Lanes, 4>;

static Lanes areaOf(const Box &box) {
  return (box[2] - box[0]) * (box[3] - box[1]);
}

static Lanes overlap(const Box &a, const Box &b, Lanes threshold) {
  auto extent = [&](int axis) {
    return atLeast(atMost(a[axis + 2], b[axis + 2]) - atLeast(a[axis], b[axis]),
                   0);
  };
  Lanes common = extent(0) * extent(1);
  return (common > 0) & (common / (areaOf(a) + areaOf(b) - common) > threshold);
}

void emitNonMaxSuppression(KernelEmitter &kernel, SuppressOp op) {
  FunctionBuilder &code = kernel.code;
  IndexSpace &space = kernel.space;
  Dim rows = kernel.domain().size(0), length = kernel.domain().size(1);
  Buffer kept = kernel.allocateScratch(code.getF32Type(), 4 * length);
  auto makeBox = [](function_ref<Lanes(int64_t)> coordinate) {
    return llvm::map_to_vector<4>(llvm::seq<int64_t>(4), coordinate);
  };

  kernel.forEachTask(rows, 100 * rows * length, [&](const Dim &row) {
    Lanes threshold = kernel.elements.get(op.getThreshold(), {});
    Lanes limit = toIndex(kernel.elements.get(op.getLimit(), {}));
    Lanes count = space.evaluate(0);
    space.loop(length, count, [&](const Dim &i) {
      Lanes keeps =
          kernel.elements.get(op.getCandidates(), {row, i}) & (count < limit);
      code.when(keeps, keeps, [&] {
        Box box = makeBox([&](int64_t k) {
          return kernel.elements.get(op.getBoxes(), {row, i, k});
        });
        Dim earlier = space.name(count, length);
        Lanes isCovered = splat(keeps.literal(0));
        space.vectorLoop(earlier, isCovered, [&](const Dim &j, Mask mask) {
          Lanes hits = overlap(makeBox([&](int64_t k) {
                                 return kept.load(k * length + j, mask);
                               }),
                               box, threshold);
          isCovered = isCovered | (mask ? hits & mask : hits);
        });
        for (int64_t k = 0; k < 4; ++k)
          kept.store(k * length + earlier, box[k]);
        keeps = ~anyLane(isCovered);
      });
      kernel.finish({row, i}, keeps, {});
      count = count + toIndex(keeps);
    });
  });
}

} // namespace oc::codegen
