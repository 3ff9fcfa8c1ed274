// A forest becomes loops that walk each row through each tree.

#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/forest/ForestBlock.h"
#include "passes/export/Converters.h"

namespace oc::exporting {

using namespace nn;
using codegen::toIndex;

static Dim findLeaf(LinalgBuilder &b, ForestOp op, const Dim &row,
                    const Dim &tree) {
  Lanes child = toIndex(b.read(b.get(op.getRoots()), tree));
  Array nodes = b.get(op.getNodes()), bounds = b.get(op.getBounds());
  auto step = [&] {
    Dim node = b.name(child);
    auto field = [&](int64_t number) {
      return toIndex(b.read(nodes, {node, number}));
    };
    Lanes key = codegen::keyOf(
              b.read(b.get(op.getInput()), {row, b.name(field(0))})),
          isOdd = Lanes::of(b.code, b.code.getI1Type(), 0);
    b.code.loop(field(1), field(2), isOdd, [&](Lanes i) {
      isOdd = isOdd ^ (key > b.read(bounds, b.name(i)));
    });
    child = select(isOdd, field(4), field(3));
  };
  if (!nodes.isEmpty())
    b.code.loopWhile(child, [&] { return child >= 0; }, step);
  return b.name(~child);
}

Array convert(LinalgBuilder &b, ForestOp op) {
  Array values = b.get(op.getValues()),
        totals = startReduction(b, op.getKind(), shapeOf(op.getType()),
                                values.element);
  Lanes state(b.code, totals.value);
  Shape walks{totals.shape[0], Tensor(op.getRoots()).size(0)};
  b.space.loops(walks, state, [&](const Index &at) {
    Dim leaf = findLeaf(b, op, at[0], at[1]),
        start = b.name(toIndex(b.read(b.get(op.getStarts()), leaf)));
    b.space.loop(values.shape[1], state, [&](const Dim &i) {
      totals.value = state.value();
      Lanes total = accumulate(op.getKind(), b.read(totals, {at[0], start + i}),
                               b.read(values, {leaf, i}));
      state = state.with(b.insert(b.encode(total, totals.element), totals.value,
                                  {at[0], start + i}));
    });
  });
  totals.value = state.value();
  return totals;
}

} // namespace oc::exporting
