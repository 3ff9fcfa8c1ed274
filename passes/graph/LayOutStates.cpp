// Stores a state that the model only appends to with that axis first. Its rows
// then keep their places as it grows, whatever its capacity, and rewinding it
// is a change of length.
//
// Ensures: such a state's next value is an `nn.append` to the argument itself,
//          and the other readers of both take transposes.
// Skips:   a cache that drops rows or keeps its size, and one that is computed
//          in control flow.

#include "dialects/nn/Queries.h"
#include "dialects/nn/State.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/Passes.h"
#include "passes/Remarks.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace oc {

#define GEN_PASS_DEF_LAYOUTSTATES
#include "passes/Passes.h.inc"

using namespace nn;

/// True if `value` is `source`, perhaps with other symbols for its sizes.
static bool isRenamed(Tensor value, Tensor source,
                      const CheckedSizes &checked) {
  Operation *view = value.getDefiningOp();
  if (!isa_and_present<ReshapeOp, SliceOp>(view))
    return value == source;
  auto slice = dyn_cast<SliceOp>(view);
  if (slice && slice.getSteps().getValues() != ArrayRef(Shape(value.rank(), 1)))
    return false;
  Tensor input = view->getOperand(0);
  return std::ranges::equal(
             value.shape(), input.shape(),
             std::bind_front(&CheckedSizes::areEqual, &checked)) &&
         isRenamed(input, source, checked);
}

/// The axis on which `op` puts rows after those of its first operand.
static std::optional<int64_t> findAppendedAxis(Operation *op) {
  if (auto concat = dyn_cast_if_present<ConcatOp>(op);
      concat && op->getNumOperands() > 1)
    return concat.getAxis();
  auto append = dyn_cast_if_present<AppendOp>(op);
  if (!append || append.getDrops())
    return std::nullopt;
  auto axis = static_cast<int64_t>(append.getAxis());
  Dim before = Tensor(append.getCache()).size(axis),
      after = Tensor(append.getResult()).size(axis);
  return before != after && provablyAtMost(before, after) ? std::optional(axis)
                                                          : std::nullopt;
}

/// Gives an argument its axes in `order`, and returns it.
static Tensor permuteArgument(BlockArgument argument, ArrayRef<int64_t> order) {
  Block &body = *argument.getOwner();
  Tensor declared = Value(argument);
  Tensor stored = Value(
      body.insertArgument(argument.getArgNumber(),
                          tensorType(applyPermutation(declared.shape(), order),
                                     declared.elementType()),
                          argument.getLoc()));
  auto builder = OpBuilder::atBlockBegin(&body);
  argument.replaceAllUsesWith(
      TensorBuilder(builder, argument.getLoc())
          .transpose(stored, invertPermutationVector(order)));
  body.eraseArgument(argument.getArgNumber());
  return stored;
}

/// Does to `stored` what `op` does to the state in its declared layout.
static Tensor appendToStored(Operation *op, Tensor stored, const State &state) {
  OpBuilder builder(op);
  TensorBuilder b(builder, op->getLoc());
  Axes order = state.storedOrder();
  SmallVector<int64_t> inverse = invertPermutationVector(order);
  auto storedShape = [&](Tensor x) {
    return applyPermutation(x.shape(), order);
  };
  auto append = dyn_cast<AppendOp>(op);
  Tensor fresh =
      append
          ? Tensor(append.getFresh())
          : b.concat(llvm::to_vector_of<Tensor>(op->getOperands().drop_front()),
                     state.appendedAxis);
  Value starts = append ? append.getStarts() : Value();
  Tensor next = b.create<AppendOp>(
      tensorType(storedShape(Value(op->getResult(0))), fresh.elementType()),
      b.reshape(stored, storedShape(op->getOperand(0))),
      b.transpose(fresh, order), starts, /*drops=*/Value(), /*axis=*/0,
      starts ? inverse[append.getSampleAxis()] : 0);
  op->getResult(0).replaceAllUsesWith(b.transpose(next, inverse));
  return next;
}

namespace {
struct LayOutStates : impl::LayOutStatesBase<LayOutStates> {
  void runOnModel(Block &body) override {
    func::FuncOp model = getOperation();
    FailureOr<SmallVector<State, 0>> states = readStates(model);
    if (failed(states))
      return signalPassFailure();
    if (states->empty())
      return;
    CheckedSizes checked(body);
    Operation *exit = body.getTerminator();
    unsigned number = body.getNumArguments() - states->size();
    for (auto [state, result] : llvm::zip_equal(
             *states, exit->getOpOperands().take_back(states->size())))
      layOut(state, body.getArgument(number++), result, checked);
    model.setType(FunctionType::get(&getContext(), body.getArgumentTypes(),
                                    exit->getOperandTypes()));
    eraseDeadOps(body);
  }

  void layOut(State &state, BlockArgument argument, OpOperand &result,
              const CheckedSizes &checked) {
    if (state.appendedAxis != State::noAxis)
      return;
    Operation *op = result.get().getDefiningOp();
    std::optional<int64_t> axis = findAppendedAxis(op);
    if (!axis || !isRenamed(op->getOperand(0), Value(argument), checked) ||
        state.sizes[*axis].input != State::Size::grows ||
        isSmallType(Tensor(result.get()).elementType())) {
      if (op)
        remark(op, "it is written whole as a state's next value, since it does "
                   "not just append to that");
      return;
    }
    state.appendedAxis = *axis;
    if (auto append = dyn_cast<AppendOp>(op); append && append.getStarts())
      state.batchAxis = static_cast<int64_t>(append.getSampleAxis());
    getOperation().setArgAttr(argument.getArgNumber(), State::attrName,
                              state.toAttribute(&getContext()));
    result.set(appendToStored(
        op, permuteArgument(argument, state.storedOrder()), state));
  }
};
} // namespace

} // namespace oc
