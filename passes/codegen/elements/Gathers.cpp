// The value of a gather. Lanes that read close together in a row are permuted
// from whole vectors, which is several times as fast as loading each.

#include "dialects/nn/Queries.h"
#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/builder/LaneTables.h"
#include "passes/codegen/elements/ElementEmitter.h"
#include "passes/target/Tuning.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace oc::codegen {

using namespace nn;

/// True if a vector along a row of `x` is one load.
static bool hasRowsInMemory(Tensor x) {
  auto keepsRows = [](Operation *op) {
    auto slice = dyn_cast_if_present<SliceOp>(op);
    return slice ? slice.getSteps().getValues().back() == 1 : isRowGather(op);
  };
  while (keepsRows(x.getDefiningOp()))
    x = x.getDefiningOp()->getOperand(0);
  return isa<BlockArgument>(stripReshapes(x));
}

/// One list of positions along a row is likely to be in order, as in resizing.
/// In a short row any positions are close.
static bool mayReadClose(GatherOp op, int64_t lanes) {
  Tensor input = op.getInput();
  int64_t longest = input.size(-1).bounds().high;
  return int64_t(op.getAxis() + op.getIndices().size()) == input.rank() &&
         input.elementType().isF32() && hasRowsInMemory(input) &&
         longest >= lanes &&
         ((op.getIndices().size() == 1 && input.rank() > 1) ||
          longest <= tuning::maxPermutedVectors * lanes);
}

static Lanes laneAt(Lanes x, int64_t lane) {
  return x.with(vector::ExtractOp::create(x.code(), x.value(), lane));
}

/// Counts a negative position from the end, and keeps any inside the axis.
static Dim placeIn(IndexSpace &space, Lanes position, const Dim &size) {
  Lanes limit = space.evaluate(size);
  position = select(position < 0, position + limit, position);
  return space.name(atLeast(atMost(position, limit - 1), 0), size);
}

Lanes ElementEmitter::computeGather(GatherOp op, ArrayRef<Dim> index,
                                    Mask mask) {
  Tensor input = op.getInput();
  ArrayRef<Dim> selector =
      index.slice(op.getAxis(), Tensor(op.getIndices()[0]).rank());
  Index outer(index.take_front(op.getAxis()));
  for (Value indices : op.getIndices().drop_back())
    outer.push_back(placeIn(space, toIndex(get(indices, selector, mask)),
                            input.size(std::ssize(outer))));
  Lanes positions = toIndex(get(op.getIndices().back(), selector, mask));
  auto loadEach = [&] {
    Index source =
        join(outer, placeIn(space, positions, input.size(std::ssize(outer))));
    return get(input,
               join(source, index.drop_front(op.getAxis() + selector.size())),
               mask);
  };
  if (quickTableLength(positions) == 0 || space.varies(outer) ||
      !mayReadClose(op, code.lanes))
    return loadEach();
  auto readSpread = [&] {
    return mask ? loadEach() : permuteRow(input, outer, positions, loadEach);
  };
  Dim size = input.size(-1);
  if (provablyAtMost(Tensor(op.getResult()).size(-1), size))
    return readSpread();
  // Where a row is stretched, one vector holds all that the lanes read.
  Dim lastStart = max(size - code.lanes, 0);
  Lanes start =
            atLeast(atMost(laneAt(positions, 0), space.evaluate(lastStart)), 0),
        distances = positions - start, misses = (distances & -code.lanes) != 0;
  Lanes row =
      get(input, join(outer, space.name(start, lastStart + 1) + space.lane()),
          provablyAtMost(code.lanes, size) ? Mask()
                                           : space.below(space.lane(), size));
  Lanes result = permute(splat(row), fromIndex(distances, code.getI32Type()));
  code.when(anyLane(mask ? misses & mask : misses), result,
            [&] { result = readSpread(); });
  return result;
}

Lanes ElementEmitter::permuteRow(Tensor input, ArrayRef<Dim> row,
                                 Lanes positions,
                                 function_ref<Lanes()> otherwise) {
  Dim size = input.size(-1);
  int64_t reach = tuning::maxPermutedVectors * code.lanes;
  auto isBelow = [&](Lanes x, Lanes limit) {
    return Lanes(code, x.value(), /*isUnsigned=*/true) < limit;
  };
  // The part of the row that the lanes read, if they all lie in it.
  Lanes head = laneAt(positions, 0), tail = laneAt(positions, code.lanes - 1);
  Lanes span[] = {atMost(head, tail), atLeast(head, tail), {}};
  auto &[first, last, fits] = span;
  auto holdsAll = [&] {
    Lanes length = last - first + 1;
    return (first >= 0) & (last < space.evaluate(size)) &
           isBelow(length, reach + 1) &
           ~anyLane(~isBelow(positions - first, length));
  };
  fits = holdsAll();
  space.when(isLess(size, reach + 1), span, [&] {
    first = select(fits, first, 0);
    last = select(fits, last, space.evaluate(size - 1));
    fits = holdsAll();
  });
  fits = fits & space.isTrue(isLess(code.lanes - 1, size));

  auto vectorAt = [&](Lanes start) {
    return splat(get(input, join(row, space.name(start, size) + space.lane())));
  };
  auto distancesFrom = [&](Lanes start) {
    return fromIndex(positions, code.getI32Type()) -
           fromIndex(start, code.getI32Type());
  };
  Lanes result = splat(Lanes::of(code, code.getF32Type(), 0));
  code.when(fits, result, [&] {
    Lanes start = atLeast(last - (code.lanes - 1), 0);
    Lanes state[] = {permute(vectorAt(start), distancesFrom(start)),
                     distancesFrom(first)};
    auto &[found, distances] = state;
    code.loop(space.evaluate(0), (last - first) >> llvm::Log2_64(code.lanes),
              state, [&](Lanes vector) {
                found = select(
                    isBelow(distances, code.lanes),
                    permute(vectorAt(first + vector * code.lanes), distances),
                    found);
                distances = distances - code.lanes;
              });
    result = found;
  });
  code.when(~fits, result, [&] { result = otherwise(); });
  return result;
}

} // namespace oc::codegen
