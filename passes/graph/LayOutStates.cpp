// Gives a state that the model only appends to spare rows, so that a call
// mostly writes just the fresh ones, and rewinding is a change of length. The
// axes keep their order, as attention reads a head's rows twice as fast if they
// are adjacent.
//
// Ensures: such a state's next value is an `nn.append` to the argument itself,
//          which has the argument's size unless that is full; the other readers
//          of both take slices; a call fails unless it grows by its fresh rows.
// Skips:   a cache that drops rows or keeps its size, and one that is computed
//          in control flow.

#include "dialects/nn/Queries.h"
#include "dialects/nn/State.h"
#include "dialects/nn/TensorBuilder.h"
#include "dialects/symbolic/Indexing.h"
#include "passes/Passes.h"
#include "passes/Remarks.h"
#include "passes/target/Tuning.h"

namespace oc {

#define GEN_PASS_DEF_LAYOUTSTATES
#include "passes/Passes.h.inc"

using namespace nn;

/// `size` in a call in which the state, which has `length` rows, is not empty.
/// The other sizes of an empty operand of Concat do not count.
static Dim withSomeRows(const Dim &size, const Dim &length) {
  return size.substitute([&](const AtomRef &symbol) {
    return Dim(symbol) + (Dim(symbol) == length);
  });
}

/// True if `value` is `source`, perhaps with other symbols for its sizes.
static bool isRenamed(Tensor value, Tensor source, const Dim &length,
                      const CheckedSizes &checked) {
  Operation *view = value.getDefiningOp();
  if (!isa_and_present<ReshapeOp, SliceOp>(view))
    return value == source;
  auto slice = dyn_cast<SliceOp>(view);
  if (slice && slice.getSteps().getValues() != ArrayRef(Shape(value.rank(), 1)))
    return false;
  Tensor input = view->getOperand(0);
  auto areEqual = [&](const Dim &a, const Dim &b) {
    return checked.areEqual(a, b) ||
           withSomeRows(a, length) == withSomeRows(b, length);
  };
  return std::ranges::equal(value.shape(), input.shape(), areEqual) &&
         isRenamed(input, source, length, checked);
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

static Shape withRows(Tensor x, int64_t axis, const Dim &rows) {
  Shape shape = x.shape();
  shape[axis] = rows;
  return shape;
}

/// Gives an argument a number of rows of its own, and returns it.
static Tensor addSpareRows(BlockArgument argument, int64_t axis) {
  Block &body = *argument.getOwner();
  Tensor declared = Value(argument);
  Dim rows = Dim::size("rows of " + std::to_string(argument.getArgNumber()));
  Tensor stored = Value(body.insertArgument(
      argument.getArgNumber(),
      tensorType(withRows(declared, axis, rows), declared.elementType()),
      argument.getLoc()));
  auto builder = OpBuilder::atBlockBegin(&body);
  argument.replaceAllUsesWith(TensorBuilder(builder, argument.getLoc())
                                  .slice(stored, axis, 0, declared.size(axis)));
  body.eraseArgument(argument.getArgNumber());
  return stored;
}

/// `rows` if `length` fits, or else half as many again as that. The number is
/// odd, so that heads are not a multiple of a page apart.
static Dim grownRows(const Dim &rows, const Dim &length) {
  return max(rows, isLess(rows, length) *
                       (2 * floorDiv(3 * length, 4) + tuning::leastStateRows));
}

/// Does to `stored` what `op` does to the state without its spare rows.
static Tensor appendToStored(Operation *op, Tensor stored, const State &state) {
  OpBuilder builder(op);
  TensorBuilder b(builder, op->getLoc());
  int64_t axis = state.appendedAxis;
  Shape before = withRows(op->getOperand(0), axis, stored.size(axis)),
        after = withRows(Value(op->getResult(0)), axis,
                         grownRows(stored.size(axis), state.nextLength));
  Tensor next;
  if (auto append = dyn_cast<AppendOp>(op); append && append.getStarts()) {
    // Any other length would overwrite rows, or count some that are not there.
    Dim count = Tensor(append.getFresh()).size(axis);
    CheckOp::create(
        builder, op->getLoc(),
        b.dimsAttr(isEqual(state.nextLength, state.length + count)),
        "the state has {} rows and gets {}, so the total length, which is "
        "mostly the attention mask's, must be {}",
        b.dimsAttr({state.length, count, state.length + count}));
    next = b.create<AppendOp>(tensorType(after, stored.elementType()),
                              b.reshape(stored, before), append.getFresh(),
                              append.getStarts(), /*drops=*/Value(), axis,
                              append.getSampleAxis());
  } else {
    // All of it is one sample.
    Tensor fresh = b.concat(
        llvm::to_vector_of<Tensor>(op->getOperands().drop_front()), axis);
    next = b.create<AppendOp>(
        tensorType(join(Dim(1), after), stored.elementType()),
        b.reshape(stored, join(Dim(1), before)),
        b.reshape(fresh, join(Dim(1), fresh.shape())),
        b.integers(state.length, Dim(1), b.int64Type()), /*drops=*/Value(),
        axis + 1);
    next = b.reshape(next, after);
  }
  op->getResult(0).replaceAllUsesWith(b.slice(next, axis, 0, state.nextLength));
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
    if (state.isAppended())
      return;
    Operation *op = result.get().getDefiningOp();
    std::optional<int64_t> axis = findAppendedAxis(op);
    if (!axis || *axis >= Tensor(argument).rank() ||
        !isRenamed(op->getOperand(0), Value(argument),
                   Tensor(argument).size(*axis), checked) ||
        state.sizes[*axis].input != State::Size::grows ||
        isSmallType(Tensor(result.get()).elementType())) {
      if (op)
        remark(op, "it is written whole as a state's next value, since it does "
                   "not just append to that");
      return;
    }
    for (State::Size &size : state.sizes)
      if (size.input == State::Size::grows && &size != &state.sizes[*axis])
        size.input = State::Size::empty;
    state.appendedAxis = *axis;
    state.length = Tensor(argument).size(*axis);
    state.nextLength = Tensor(result.get()).size(*axis);
    auto append = dyn_cast<AppendOp>(op);
    state.keepsRows = !append || !append.getStarts();
    if (!state.keepsRows)
      state.batchAxis = static_cast<int64_t>(append.getSampleAxis());
    getOperation().setArgAttr(argument.getArgNumber(), State::attrName,
                              state.toAttribute(&getContext()));
    result.set(appendToStored(op, addSpareRows(argument, *axis), state));
  }
};
} // namespace

} // namespace oc
