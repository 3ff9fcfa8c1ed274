// First each anchor takes as long an epilogue as it can. Then the remaining ops
// are visited from last to first, so that each knows how its users read it.

#include "passes/fusion/FusionPlan.h"

#include "dialects/nn/Constants.h"
#include "dialects/nn/Ops.h"
#include "dialects/nn/Queries.h"
#include "passes/fusion/VectorRows.h"
#include "passes/target/Tuning.h"
#include "passes/target/TypicalSizes.h"

#include <set>

namespace oc {

using namespace nn;

/// Each different size costs a test wherever such a vector is read.
static bool isFewSizes(Operation *op) {
  auto sizes = dyn_cast<DimOp>(op);
  return sizes && (std::ssize(sizes.getElements().getValues()) <=
                       tuning::maxInlinedSizes ||
                   llvm::all_equal(sizes.getElements().getValues()));
}

namespace {
struct Use {
  /// The op whose result the reading kernel stores.
  Operation *kernel = nullptr;
  /// Uses with the same frame read the same position at the same time.
  int64_t frame = 0;
  Access access = Access::Memory;

  bool operator==(const Use &) const = default;
};

class Planner {
public:
  explicit Planner(bool plain) : plain(plain) {}
  FusionPlan run(Block &block);

private:
  void growEpilogue(AnchorOpInterface anchor);
  /// Why `op` cannot be computed inside its readers, or "".
  StringRef whyStored(Operation *op, ArrayRef<Use> readers);
  void addUse(Value value, Use use);
  void addOperandUses(Operation *op, Use use);

  bool plain;
  int64_t frames = 0;
  FusionPlan plan;
  /// Each anchor and epilogue op, with the kernel and frame that it is in.
  DenseMap<Operation *, Use> anchored;
  DenseMap<Value, SmallVector<Use, 1>> uses;
  DenseMap<Operation *, int64_t> kernelSizes;
  /// The values whose vectors must run along their own rows, and those that are
  /// read across them.
  DenseSet<Value> alongRows, acrossRows;
};
} // namespace

static bool isExit(Operation *op) {
  return op->hasTrait<OpTrait::IsTerminator>();
}

static Access gatherAccess(GatherOp gather, bool isInput) {
  Tensor input = gather.getInput(), result = gather.getResult();
  if (!isInput)
    return Tensor(gather.getIndices()[0]).numElements() == result.numElements()
               ? Access::Once
               : Access::Repeated;
  int64_t available = typicalElements(input), taken = typicalElements(result);
  // Rows that are taken from a transpose would be read an element at a time.
  auto transpose = stripReshapes(input).getDefiningOp<TransposeOp>();
  if (transpose && !keepsRows(transpose) &&
      gather.getAxis() + gather.getIndices().size() < size_t(input.rank()))
    return taken < available / tuning::gatheredShare ? Access::Once
                                                     : Access::Repeated;
  return taken - available <= available / 4 ? Access::Once : Access::Repeated;
}

static bool isRightFactor(OpOperand &use) {
  return isa<MatMulOp>(use.getOwner()) && use.getOperandNumber() == 1;
}

/// A product reads such a right operand a vector at a time, along the depth.
static bool isTransposedFactor(Operation *op) {
  auto transpose = dyn_cast_if_present<TransposeOp>(op);
  return transpose && llvm::all_of(op->getUses(), isRightFactor) &&
         transpose.getOrder().end()[-2] == transpose.getType().getRank() - 1;
}

/// A table's columns would be computed an element at a time where they are
/// joined. On their own they have whole vectors.
static Access concatAccess(ConcatOp concat, Tensor part) {
  bool isColumn = part.rank() == 2 && concat.getAxis() == 1 &&
                  part.size(1) == 1 && part.size(0) != 1;
  return isColumn && std::ssize(concat.getInputs()) > tuning::panelWidth / 4
             ? Access::Repeated
             : Access::Once;
}

static Access anchorAccess(AnchorOpInterface anchor, OpOperand &operand) {
  Access access = anchor.getAccess(operand.getOperandNumber());
  if (isTransposedFactor(operand.get().getDefiningOp()))
    return Access::Singly;
  // A product reads more than a picture's channels faster from rows.
  if (access == Access::Singly && anchor.getWeights() &&
      Tensor(operand.get()).size(-1).bounds().high > tuning::maxPictureChannels)
    return Access::Address;
  return access;
}

static Access operandAccess(OpOperand &operand) {
  bool isFirst = operand.getOperandNumber() == 0;
  return TypeSwitch<Operation *, Access>(operand.getOwner())
      .Case([&](AnchorOpInterface anchor) {
        return anchorAccess(anchor, operand);
      })
      .Case([&](GatherOp gather) { return gatherAccess(gather, isFirst); })
      .Case(
          [&](ConcatOp concat) { return concatAccess(concat, operand.get()); })
      .Case([&](PReluOp) { return isFirst ? Access::Once : Access::Repeated; })
      .Case<BroadcastOp, FieldsOp>([](auto) { return Access::Repeated; })
      .Case([](UnpackOp) { return Access::Memory; })
      .Default([](Operation *) { return Access::Once; });
}

/// True if computing `op` again costs less than storing and loading its result:
/// it does little, to one tensor that is no larger than that result.
static bool isCheap(Operation *op) {
  auto isRepeated = [](Value v) {
    return v.getDefiningOp<BroadcastOp>() || matchUniform(v);
  };
  return (isa<AddOp, SubOp, MulOp>(op) || isWidening(op)) &&
         llvm::count_if(op->getOperands(), std::not_fn(isRepeated)) <= 1;
}

static bool isOnlyGatheredFrom(Operation *op) {
  return llvm::all_of(op->getUses(), [](OpOperand &use) {
    Operation *user = use.getOwner();
    return isa<SliceOp>(user)
               ? isOnlyGatheredFrom(user)
               : isa<GatherOp>(user) && use.getOperandNumber() == 0;
  });
}

/// True for rows that are gathered only to be gathered from.
static bool onlyRedirects(Operation *op) {
  return isRowGather(op) && isOnlyGatheredFrom(op) &&
         Tensor(op->getResult(0)).size(-1).bounds().high >= tuning::panelWidth;
}

/// True if the readers of `op` take it a vector at a time.
static bool isReadInVectors(Operation *op, Access access) {
  return llvm::all_of(op->getUses(), [&](OpOperand &use) {
    return isRightFactor(use) || isTransposedFactor(use.getOwner()) ||
           (access == Access::Repeated &&
            !isa<MatMulOp, BroadcastOp, ViewOpInterface>(use.getOwner()));
  });
}

/// Takes the anchor's transitive users in program order, and keeps the longest
/// run after which only the last one's result is still needed.
void Planner::growEpilogue(AnchorOpInterface anchor) {
  auto earlier = [](Operation *a, Operation *b) {
    return a->isBeforeInBlock(b);
  };
  std::set<Operation *, decltype(earlier)> pending(earlier);
  SmallVector<Operation *> ops{anchor};
  size_t kept = 1, liveUses = 0;
  auto isTaken = [&](Value v) {
    return llvm::is_contained(ops, v.getDefiningOp());
  };

  StringRef reason =
      plain ? "nothing is fused" : "its anchor allows no epilogue";
  while (!plain && anchor.allowsEpilogue()) {
    Operation *last = ops.back();
    liveUses -= llvm::count_if(last->getOperands(), isTaken);
    // Quantized values are smaller to store, and cheap to dequantize.
    if (liveUses == 0 && !isa<DequantizeOp>(last))
      kept = ops.size();
    liveUses += last->getResult(0).getNumUses();
    for (Operation *user : last->getUsers())
      pending.insert(anchor->getBlock()->findAncestorOpInBlock(*user));
    reason = "the kernel is full";
    if (pending.empty() || std::ssize(ops) >= tuning::maxKernelOps / 2)
      break;

    Operation *next = pending.extract(pending.begin()).value();
    auto prelu = dyn_cast<PReluOp>(next);
    bool computes = isPointwise(next) || (prelu && !isTaken(prelu.getSlope()));
    computes &= !dividesInRows(anchor, next);
    bool moves = liveUses == 1 && (isa<ReshapeOp>(next) ||
                                   (isa<TransposeOp>(next) && keepsRows(next) &&
                                    !splitsVectors(Value(anchor->getResult(0)),
                                                   Value(next->getResult(0)))));
    reason = isExit(next)     ? "it is a result"
             : isAnchor(next) ? "a kernel has only one anchor"
             : anchored.contains(next)
                 ? "its reader is in another anchor's epilogue"
                 : "its reader cannot be in an epilogue";
    if (anchored.contains(next) || !(computes || moves))
      break;
    ops.push_back(next);
  }

  plan.reasons[ops[kept - 1]] =
      kept == ops.size() ? reason
                         : "a longer epilogue would leave more to store";
  ops.truncate(kept);
  Use use{ops.back(), ++frames, Access::Once};
  for (Operation *op : ops) {
    if (isa<ViewOpInterface>(op))
      use.frame = ++frames;
    anchored[op] = use;
  }
  plan.inlined.insert_range(ArrayRef(ops).drop_back());
  kernelSizes[ops.back()] = std::ssize(ops);
}

StringRef Planner::whyStored(Operation *op, ArrayRef<Use> readers) {
  Access access = Access::Once;
  int64_t size = 0;
  for (const Use &use : readers) {
    access = std::max(access, use.access);
    size = std::max(size, kernelSizes.lookup(use.kernel));
  }
  auto unless = [](bool isInlined, StringRef reason) {
    return isInlined ? "" : reason;
  };
  StringRef needsMemory = "a reader needs it in memory";
  if (isa<ConstantOp>(op)) {
    DenseElementsAttr dense = matchDense(op->getResult(0));
    return unless(dense && dense.isSplat() && access < Access::Address,
                  needsMemory);
  }
  if (access == Access::Memory)
    return llvm::any_of(op->getUsers(), isExit) ? "it is a result"
                                                : needsMemory;
  if (isa<BroadcastOp, UnpackOp>(op))
    return unless(access < Access::Address, needsMemory);
  if (plain)
    return "nothing is fused";
  if (size + op->getNumOperands() > tuning::maxKernelOps)
    return "its reader's kernel is full";
  if (acrossRows.contains(op->getResult(0)) && hasUnevenRows(op))
    return "a reader takes it across its rows";
  if (isa<ViewOpInterface>(op))
    return unless((access <= Access::Singly || keepsRows(op)) &&
                      !(alongRows.contains(op->getResult(0)) && turnsRows(op)),
                  "a reader takes rows, which it would break up");
  if (access == Access::Address)
    return needsMemory;
  if (isa<IotaOp>(op) || isFewSizes(op) || isStoredNarrow(op->getResult(0)))
    return "";
  if (std::ssize(readers) <= tuning::maxCheapCopies && onlyRedirects(op) &&
      llvm::none_of(readers, [&](const Use &use) {
        return anchored.contains(use.kernel);
      }))
    return "";
  if (access == Access::Once)
    return unless(
        readers.size() == 1 ||
            (std::ssize(readers) <= tuning::maxCheapCopies && isCheap(op)),
        "it has several readers");
  return unless((isa<DequantizeOp>(op) || isWidening(op)) &&
                    isReadInVectors(op, access),
                "a reader takes each element many times");
}

void Planner::addUse(Value value, Use use) {
  SmallVector<Use, 1> &known = uses[value];
  if (known.empty() || known.back() != use)
    known.push_back(use);
}

void Planner::addOperandUses(Operation *op, Use use) {
  auto inherits = [&](const DenseSet<Value> &values) {
    return !isAnchor(op) && use.kernel != op &&
           values.contains(op->getResult(0));
  };
  // `gatherAccess` knows whether enough is taken to pay for a transpose.
  if (fixesRows(op) || (inherits(alongRows) && !isa<GatherOp>(op)))
    alongRows.insert_range(op->getOperands());
  if (turnsRows(op) || inherits(acrossRows))
    acrossRows.insert_range(op->getOperands());
  for (OpOperand &operand : op->getOpOperands()) {
    bool samePosition = isPointwise(op) ||
                        (isa<PReluOp>(op) && operand.getOperandNumber() == 0);
    addUse(operand.get(), {use.kernel, samePosition ? use.frame : ++frames,
                           std::max(use.access, operandAccess(operand))});
  }
}

FusionPlan Planner::run(Block &block) {
  // Of two anchors whose results are added, the later one gets the sum.
  for (Operation &op : llvm::reverse(block))
    if (auto anchor = dyn_cast<AnchorOpInterface>(op))
      growEpilogue(anchor);

  for (Operation &op : llvm::reverse(block)) {
    if (auto member = anchored.find(&op); member != anchored.end()) {
      addOperandUses(&op, member->second);
      continue;
    }
    SmallVector<Use, 1> readers;
    if (isTensorOp(&op))
      readers = uses.lookup(op.getResult(0));
    if (isTensorOp(&op) &&
        (plan.reasons[&op] = whyStored(&op, readers)).empty()) {
      plan.inlined.insert(&op);
      for (const Use &use : readers) {
        ++kernelSizes[use.kernel];
        addOperandUses(&op, use);
      }
    } else if (isTensorOp(&op) && !isa<ReshapeOp>(op)) {
      addOperandUses(&op, {&op, ++frames, Access::Once});
    } else {
      // A reshape outside any kernel is another name for its input, and control
      // flow reads memory.
      op.walk([&](Operation *inner) {
        for (Value operand : inner->getOperands())
          addUse(operand, Use());
      });
    }
  }
  return std::move(plan);
}

FusionPlan planFusion(Block &block, bool plain) {
  return Planner(plain).run(block);
}

} // namespace oc
