// Sinks the transpose after each convolution and pooling through the ops that
// work in any layout, until it meets the transpose before the next one. Where
// that one is left, it is raised above what enlarges or joins its operand.
//
// Ensures: after canonicalization, data stays channels-last between layers.
// Skips:   other transposes, which are no better in one place than another.

#include "dialects/nn/Queries.h"
#include "dialects/nn/TensorBuilder.h"
#include "dialects/symbolic/Indexing.h"
#include "passes/Passes.h"
#include "passes/target/Tuning.h"
#include "passes/target/TypicalSizes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"

namespace oc {

#define GEN_PASS_DEF_PROPAGATELAYOUT
#include "passes/Passes.h.inc"

using namespace nn;

/// Builds `op` again for data whose axis `i` is the original's `order[i]`.
/// Returns null if the op depends on the layout.
static Tensor rebuild(Operation *op, ArrayRef<int64_t> order) {
  OpBuilder builder(op);
  TensorBuilder b(builder, op->getLoc());
  SmallVector<int64_t> newAxis = invertPermutationVector(order);
  auto moved = [&](Value value) -> Value { return b.transpose(value, order); };
  auto movedType = [&] {
    Tensor result = Value(op->getResult(0));
    return tensorType(applyPermutation(result.shape(), order),
                      result.elementType());
  };
  auto movedDims = [&](DimsAttr dims) {
    return b.dimsAttr(applyPermutation(Shape(dims.getValues()), order));
  };
  auto movedAxes = [&](ArrayRef<int64_t> axes) {
    Axes result =
        llvm::map_to_vector<4>(axes, [&](int64_t a) { return newAxis[a]; });
    llvm::sort(result);
    return result;
  };

  return TypeSwitch<Operation *, Tensor>(op)
      .Case([&](PReluOp prelu) {
        return b.create<PReluOp>(moved(prelu.getInput()), prelu.getSlope(),
                                 newAxis[prelu.getAxis()]);
      })
      .Case([&](BroadcastOp broadcast) {
        return b.create<BroadcastOp>(movedType(), moved(broadcast.getInput()));
      })
      .Case([&](SliceOp slice) {
        return b.create<SliceOp>(movedType(), moved(slice.getInput()),
                                 movedDims(slice.getStarts()),
                                 movedDims(slice.getSteps()));
      })
      .Case([&](ConcatOp concat) {
        return b.create<ConcatOp>(
            llvm::map_to_vector(concat.getInputs(), moved),
            newAxis[concat.getAxis()]);
      })
      .Case([&](GatherOp gather) -> Tensor {
        ValueRange indices = gather.getIndices();
        if (indices.size() != 1 || Tensor(indices[0]).rank() != 1)
          return {};
        return b.create<GatherOp>(moved(gather.getInput()), indices,
                                  newAxis[gather.getAxis()]);
      })
      .Case([&](ReduceOp reduce) {
        return b.reduce(reduce.getKind(), moved(reduce.getInput()),
                        movedAxes(reduce.getAxes()));
      })
      .Case([&](SoftmaxOp softmax) {
        return b.create<SoftmaxOp>(moved(softmax.getInput()),
                                   movedAxes(softmax.getAxes()));
      })
      .Case([&](NormalizeOp normalize) {
        return b.create<NormalizeOp>(moved(normalize.getInput()),
                                     movedAxes(normalize.getAxes()),
                                     normalize.getEpsilon());
      })
      .Default([&](Operation *) -> Tensor {
        if (!isPointwise(op))
          return {};
        return Value(clone(builder, op, TypeRange(movedType()),
                           llvm::map_to_vector(op->getOperands(), moved))
                         ->getResult(0));
      });
}

/// Gives `op`, which reads `transpose`, as a transpose of channels-last data,
/// or null.
static TransposeOp sinkThrough(Operation *op, TransposeOp transpose) {
  OpBuilder builder(op);
  Tensor source = transpose.getInput();
  if (auto reshape = dyn_cast<ReshapeOp>(op)) {
    auto swapped = reshapeFirst(source.shape(), transpose.getOrder(),
                                shapeOf(reshape.getType()));
    if (!swapped || llvm::is_sorted(swapped->order))
      return nullptr;
    return TransposeOp::create(
        builder, op->getLoc(),
        TensorBuilder(builder, op->getLoc()).reshape(source, swapped->shape),
        swapped->order);
  }
  if (auto next = dyn_cast<TransposeOp>(op)) {
    SmallVector<int64_t> order =
        applyPermutation(transpose.getOrder(), next.getOrder());
    return TransposeOp::create(builder, op->getLoc(), source, order);
  }
  Tensor moved = rebuild(op, invertPermutationVector(transpose.getOrder()));
  return moved ? TransposeOp::create(builder, op->getLoc(), moved,
                                     transpose.getOrder())
               : nullptr;
}

static void sinkTransposes(Block &body) {
  DenseSet<Value> channelsLast;
  auto isChannelsLast = [&](Value v) { return channelsLast.contains(v); };
  for (Operation *op : allOps(body)) {
    if (op->getNumResults() != 1)
      continue;
    if (isa<ConvOp, PoolOp>(op) ||
        ((isPointwise(op) || isa<ReshapeOp>(op)) &&
         llvm::any_of(op->getOperands(), isChannelsLast))) {
      channelsLast.insert(op->getResult(0));
      continue;
    }
    for (Value operand : op->getOperands()) {
      auto transpose = operand.getDefiningOp<TransposeOp>();
      if (!transpose || !isChannelsLast(transpose.getInput()))
        continue;
      if (TransposeOp sunk = sinkThrough(op, transpose)) {
        channelsLast.insert(sunk.getInput());
        op->replaceAllUsesWith(sunk);
      }
      break;
    }
  }
}

/// So few channels are better left as planes.
static bool isFew(const Dim &channels) {
  return channels.bounds().high <= tuning::maxPictureChannels;
}

/// Gives the result of `op` with its axes in `order`, by transposing its
/// operands instead, or null.
static Tensor raiseAbove(Operation *op, ArrayRef<int64_t> order) {
  OpBuilder builder(op);
  TensorBuilder b(builder, op->getLoc());
  auto reshape = dyn_cast<ReshapeOp>(op);
  if (!reshape)
    return rebuild(op, order);
  Tensor source = reshape.getInput();
  Shape shape(applyPermutation(shapeOf(reshape.getType()), order));
  auto undone =
      reshapeFirst(shape, invertPermutationVector(order), source.shape());
  if (!undone || undone->shape.empty() || isFew(undone->shape.back()))
    return {};
  return b.reshape(b.transpose(source, invertPermutationVector(undone->order)),
                   shape);
}

/// False for a concatenation whose parts would be a few channels each.
static bool joinsManyChannels(Operation *op) {
  auto concat = dyn_cast<ConcatOp>(op);
  return concat && (concat.getAxis() != 1 ||
                    llvm::all_of(concat.getInputs(), [](Tensor part) {
                      return !isFew(part.size(1));
                    }));
}

/// The ops above which a transpose finds less to move, or plainer rows, or
/// another transpose.
static DenseSet<Operation *> findGainfulOps(ArrayRef<Operation *> ops) {
  DenseSet<Operation *> gainful;
  auto gains = [&](Value x) { return gainful.contains(x.getDefiningOp()); };
  for (Operation *op : ops) {
    Value input = op->getNumOperands() ? op->getOperand(0) : nullptr;
    if (isa<TransposeOp>(op) || joinsManyChannels(op) ||
        (isa<GatherOp>(op) &&
         typicalElements(input) <= typicalElements(Value(op->getResult(0)))) ||
        (isa<ReshapeOp>(op) && input.getDefiningOp<BroadcastOp>()) ||
        ((isPointwise(op) || isa<ReshapeOp, SliceOp>(op)) &&
         llvm::any_of(op->getOperands(), gains)))
      gainful.insert(op);
  }
  return gainful;
}

/// Raises the transposes that give a layer its channels, or give them to what
/// is computed beside those.
static void raiseTransposes(Block &body) {
  SmallVector<Operation *> ops = allOps(body);
  DenseSet<Operation *> gainful = findGainfulOps(ops), feeding;
  auto feeds = [&](Operation *op) { return feeding.contains(op); };
  auto markOperands = [&](Operation *op) {
    for (Value operand : op->getOperands())
      feeding.insert(operand.getDefiningOp());
  };
  for (Operation *op : llvm::reverse(ops)) {
    if (isOpTriviallyDead(op)) {
      op->erase();
      continue;
    }
    if (isa<ConvOp, PoolOp>(op) && !isFew(Tensor(op->getOperand(0)).size(-1)))
      feeding.insert(op->getOperand(0).getDefiningOp());
    if (feeds(op) && (isPointwise(op) || isa<ConcatOp>(op)))
      markOperands(op);
    if (op->use_empty() || !gainful.contains(op))
      continue;
    auto users = llvm::to_vector(op->getUsers());
    auto first = dyn_cast<TransposeOp>(users.front());
    if (!llvm::all_of(users, [&](Operation *user) {
          auto transpose = dyn_cast<TransposeOp>(user);
          return transpose && feeds(user) &&
                 transpose.getOrder() == first.getOrder();
        }))
      continue;
    Operation *before = op->getPrevNode();
    Tensor raised = raiseAbove(op, first.getOrder());
    if (!raised)
      continue;
    for (Operation *added = op->getPrevNode(); added != before;
         added = added->getPrevNode())
      feeding.insert(added);
    for (Operation *user : users) {
      user->getResult(0).replaceAllUsesWith(raised);
      user->erase();
    }
    op->erase();
  }
}

namespace {
struct PropagateLayout : impl::PropagateLayoutBase<PropagateLayout> {
  bool hasWork() override { return hasAny<ConvOp, PoolOp>(); }

  void runOnModel(Block &body) override {
    sinkTransposes(body);
    eraseDeadOps(body);
    raiseTransposes(body);
    eraseDeadOps(body);
  }
};
} // namespace

} // namespace oc
