#include "passes/fusion/Reads.h"

#include <set>

namespace oc {

using namespace nn;

namespace {
class ReadFinder {
public:
  void visit(Tensor tensor, ArrayRef<Dim> index);
  SmallVector<Dim> reads;

private:
  DenseMap<Value, std::set<Index, DimOrder>> visited;
};
} // namespace

void ReadFinder::visit(Tensor tensor, ArrayRef<Dim> index) {
  if (!visited[tensor].emplace(index).second)
    return;
  Operation *op = tensor.getDefiningOp();
  if (!op || isa<IotaOp, DimOp>(op) || isAnchor(op)) {
    reads.push_back(linearize(index, tensor.shape()));
  } else if (auto view = dyn_cast<ViewOpInterface>(op)) {
    visit(op->getOperand(0), view.getSourceIndex(index));
  } else if (auto prelu = dyn_cast<PReluOp>(op)) {
    visit(prelu.getInput(), index);
    visit(prelu.getSlope(), index[prelu.getAxis()]);
  } else if (auto fields = dyn_cast<FieldsOp>(op)) {
    visit(fields.getInput(),
          {floorDiv(index[0], fields.getFieldsPerWord()), index[1]});
  } else if (auto gather = dyn_cast<GatherOp>(op)) {
    size_t axis = gather.getAxis(),
           rank = Tensor(gather.getIndices()[0]).rank();
    Index source(index.take_front(axis));
    for (Value indices : gather.getIndices()) {
      visit(indices, index.slice(axis, rank));
      // An atom over the selector stands for any function of it.
      Dim selector =
          linearize(index.slice(axis, rank), Tensor(indices).shape());
      source.push_back(
          Dim(Atom::get(Atom::Max, "", {selector, Dim::data("any")})));
    }
    visit(gather.getInput(), join(source, index.drop_front(axis + rank)));
  } else {
    if (auto concat = dyn_cast<ConcatOp>(op))
      reads.push_back(index[concat.getAxis()]);
    for (Value operand : op->getOperands())
      visit(operand, index);
  }
}

SmallVector<Dim> findReads(Tensor tensor, ArrayRef<Dim> index) {
  ReadFinder finder;
  finder.visit(tensor, index);
  return std::move(finder.reads);
}

Index anyIndex(ArrayRef<Dim> shape) {
  Index index;
  for (auto [axis, size] : llvm::enumerate(shape))
    index.push_back(
        size == 1 ? 0 : Dim::index("axis" + std::to_string(axis), size));
  return index;
}

} // namespace oc
