#include "passes/codegen/forest/ForestBlock.h"

#include "dialects/nn/Forest.h"
#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/elements/Reduction.h"

namespace oc::codegen {

using namespace nn;

Lanes keyOf(Lanes x) {
  int64_t largest = Forest::missingKey(x.type());
  Lanes bits = bitsOf(x), magnitude = bits & largest;
  return select(isNan(x), largest, select(bits < 0, -magnitude, magnitude));
}

ForestTable::ForestTable(KernelEmitter &kernel, Tensor table)
    : buffer(kernel.elements.bufferOf(table)), rows(table.type().getDimSize(0)),
      fields(table.rank() == 2 ? table.type().getDimSize(1) : 1),
      space(kernel.space) {}

Dim ForestTable::at(const Dim &row, int64_t field, const Dim &limit) const {
  return space.name(toIndex(buffer.load(row * fields + field)), limit);
}

ForestBlock::ForestBlock(KernelEmitter &kernel, PackedForestOp op,
                         int64_t capacity, bool isByTarget)
    : kernel(kernel), op(op), trees(kernel, op.getTrees()),
      values(kernel.elements.bufferOf(op.getValues())),
      leafCount(op.getValues().getType().getDimSize(0)), space(kernel.space),
      starts(kernel, op.getStarts()), capacity(capacity),
      targets(op.getType().getDimSize(1)),
      width(op.getValues().getType().getDimSize(1)), isByTarget(isByTarget) {
  // A sieve rounds the rows up to the words of a set.
  int64_t words = kernel.code.lanes * kernel.schedule.getVectors();
  Dim rows = isByTarget ? capacity
                        : min(ceilDiv(kernel.domain().size(0), words) * words,
                              capacity);
  totals = kernel.allocateScratch(op.getType().getElementType(),
                                  rows * targets + kernel.code.lanes);
}

void ForestBlock::begin(const Dim &start, const Dim &size) {
  first = start;
  count = size;
  Lanes identity =
      identityOf(kernel.code, op.getKind(), op.getType().getElementType());
  // Whole vectors, since a load must wait for a masked store to finish.
  int64_t lanes = kernel.code.lanes;
  space.loop(isByTarget ? targets : 1, {}, [&](const Dim &target) {
    space.loop(ceilDiv(isByTarget ? count : count * targets, lanes), {},
               [&](const Dim &i) {
                 totals.store(offsetOf(0, target) + i * lanes + space.lane(),
                              identity);
               });
  });
}

void ForestBlock::finish() {
  auto store = [&](const Dim &row, const Dim &target, Mask mask) {
    kernel.finish({first + row, target},
                  totals.load(offsetOf(row, target), mask), mask);
  };
  if (targets == 1)
    return space.vectorLoop(
        count, {}, [&](const Dim &row, Mask mask) { store(row, 0, mask); });
  space.loop(count, {}, [&](const Dim &row) {
    if (2 * targets <= kernel.code.lanes)
      space.loop(targets, {},
                 [&](const Dim &target) { store(row, target, {}); });
    else
      space.vectorLoop(targets, {}, [&](const Dim &target, Mask mask) {
        store(row, target, mask);
      });
  });
}

Lanes ForestBlock::readFeatures(const Dim &row, Lanes features, Mask mask) {
  Tensor input = op.getInput();
  return kernel.elements.get(
      input, {first + row, space.name(toIndex(features), input.size(1))}, mask);
}

Dim ForestBlock::startOf(const Dim &tree) const {
  if (width == targets || starts.rows != 0)
    return 0;
  return trees.at(tree, forest::TreeStart, targets - width + 1);
}

void ForestBlock::add(const Dim &row, const Dim &target, Lanes value) {
  Dim offset = offsetOf(row, target);
  totals.store(offset, combine(op.getKind(), totals.load(offset), value));
}

void ForestBlock::addLeaf(const Dim &row, const Dim &leaf,
                          const Dim &treeStart) {
  Dim start =
      starts.rows != 0 ? starts.at(leaf, 0, targets - width + 1) : treeStart;
  // Short vectors rather than masks, for the same reason as in `begin`.
  int64_t done = 0;
  for (int64_t length = kernel.code.lanes; length > 0; length /= 2) {
    int64_t runs = (width - done) / length;
    space.loop(runs, {}, [&](const Dim &run) {
      Dim place = done + run * length, offset = offsetOf(row, start + place);
      totals.storeRun(offset,
                      combine(op.getKind(), totals.loadRun(offset, length),
                              values.loadRun(leaf * width + place, length)));
    });
    done += runs * length;
  }
}

} // namespace oc::codegen
