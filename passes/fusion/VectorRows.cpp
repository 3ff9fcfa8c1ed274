#include "passes/fusion/VectorRows.h"

#include "dialects/nn/Constants.h"
#include "passes/target/Tuning.h"
#include "passes/target/TypicalSizes.h"

#include "llvm/ADT/TypeSwitch.h"

namespace oc {

using namespace nn;

bool keepsRows(Operation *op) {
  return TypeSwitch<Operation *, bool>(op)
      .Case([](TransposeOp transpose) {
        ArrayRef<int64_t> order = transpose.getOrder();
        return order.empty() || order.back() == std::ssize(order) - 1;
      })
      .Case([](SliceOp slice) {
        ArrayRef<Dim> steps = slice.getSteps().getValues();
        return steps.empty() || steps.back() == 1;
      })
      .Case([](ReshapeOp reshape) {
        Tensor from = reshape.getInput(), to = reshape.getResult();
        return !from.getDefiningOp<ViewOpInterface>() || to.rank() == 0 ||
               from.rank() == 0 || from.size(-1) == to.size(-1) ||
               from.numElements() == 1;
      })
      .Default(
          [](Operation *view) { return isa<BroadcastOp, UnpackOp>(view); });
}

bool turnsRows(Operation *op) {
  auto transpose = dyn_cast_if_present<TransposeOp>(op);
  if (!transpose)
    return false;
  Tensor input = transpose.getInput();
  Axes order(transpose.getOrder());
  llvm::erase_if(order, [&](int64_t axis) { return input.size(axis) == 1; });
  auto isLong = [&](int64_t axis) {
    return input.size(axis).bounds().high >= tuning::panelWidth / 2;
  };
  return !order.empty() && order.back() != std::ranges::max(order) &&
         isLong(order.back()) && isLong(std::ranges::max(order)) &&
         typicalElements(input) >= tuning::minTurnedElements;
}

bool fixesRows(Operation *op) {
  if (isa<ReduceOp, SoftmaxOp, NormalizeOp, ScanOp, SortOp>(op))
    return true;
  auto isPlain = [](Value x) {
    return !x.getDefiningOp<BroadcastOp>() && !matchUniform(x);
  };
  auto tensors = llvm::filter_to_vector(op->getOperands(), isPlain);
  return (isPointwise(op) || isa<ConcatOp>(op)) && tensors.size() > 1 &&
         !llvm::all_of(tensors,
                       [](Value x) { return turnsRows(x.getDefiningOp()); });
}

bool hasUnevenRows(Operation *op) {
  int64_t last = Tensor(op->getResult(0)).rank() - 1;
  return TypeSwitch<Operation *, bool>(op)
      .Case([&](ConcatOp concat) { return int64_t(concat.getAxis()) == last; })
      .Case([](GatherOp gather) {
        return gather.getAxis() + gather.getIndices().size() ==
               size_t(Tensor(gather.getInput()).rank());
      })
      .Case([](ReshapeOp reshape) {
        return reshape.getInput().getDefiningOp<BroadcastOp>() &&
               !keepsRows(reshape);
      })
      .Default([](Operation *) { return false; });
}

bool splitsVectors(Tensor sums, Tensor moved) {
  return sums.rank() > 0 && moved.rank() > 0 &&
         sums.size(-1) != moved.size(-1) &&
         moved.size(-1).asConstant().value_or(0) % tuning::panelWidth != 0;
}

bool dividesInRows(Operation *anchor, Operation *op) {
  auto normalize = dyn_cast<NormalizeOp>(anchor);
  if (!normalize || !isPointwise(op))
    return false;
  Dim length = product(ArrayRef(shapeOf(normalize.getType()))
                           .take_back(normalize.getAxes().size()));
  Tensor result = Value(op->getResult(0));
  return !length.isConstant() && result.rank() > 0 &&
         result.size(-1) != length &&
         llvm::any_of(op->getOperands(), [](Value operand) {
           return operand.getDefiningOp<BroadcastOp>() &&
                  !matchUniform(operand);
         });
}

} // namespace oc
