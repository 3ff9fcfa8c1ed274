// Fusion stores a value that has several readers, and ends the kernel there. A
// reader that only works on each element need not load it again: its ops join
// that kernel, which then has several results.
//
// Requires: ops are grouped into kernels, and memory is not planned.
// Ensures:  results are unchanged, and no kernel crosses a check or another
//           that overwrites memory.
// Skips:    kernels that write in place, which saves more.

#include "dialects/nn/Queries.h"
#include "passes/Passes.h"
#include "passes/Remarks.h"
#include "passes/memory/KernelEditing.h"
#include "passes/target/Tuning.h"

#include "mlir/IR/IRMapping.h"

#define DEBUG_TYPE "nn-merge-kernels"
ALWAYS_ENABLED_STATISTIC(mergedKernels, "Kernels that became part of another");
#undef DEBUG_TYPE

namespace oc {

#define GEN_PASS_DEF_MERGEKERNELS
#include "passes/Passes.h.inc"

using namespace nn;

static bool storesWholeResults(KernelOp kernel) {
  return !kernel.getFunction() && !kernel.getPlaces() &&
         !kernel.getSchedule() && kernel.getStored() == kernel.getYielded();
}

/// A kernel that transposes wants its own order of loops.
static bool fitsAnyLoops(KernelOp kernel) {
  return !kernel.getAnchor() && kernel.getBody()->getOps<TransposeOp>().empty();
}

/// True if each result of `reader` needs only the elements of `producer` that
/// are at its own position, and does need some.
static bool readsPointwise(KernelOp reader, KernelOp producer) {
  DenseSet<Value> derived;
  for (auto [operand, argument] :
       llvm::zip_equal(reader.getInputs(), reader.getBody()->getArguments()))
    if (operand.getDefiningOp() == producer)
      derived.insert(argument);
  auto isDerived = [&](Value x) { return derived.contains(x); };
  for (Operation &op : reader.getBody()->without_terminator()) {
    if (llvm::none_of(op.getOperands(), isDerived))
      continue;
    auto prelu = dyn_cast<PReluOp>(op);
    if (!isPointwise(&op) && !(prelu && !isDerived(prelu.getSlope())))
      return false;
    derived.insert(op.getResult(0));
  }
  return llvm::all_of(reader.getAllYielded(), isDerived);
}

static bool hasRoomFor(KernelOp producer, KernelOp reader) {
  auto size = [](KernelOp kernel) {
    return std::ssize(kernel.getBody()->getOperations());
  };
  AnchorOpInterface anchor = producer.getAnchor();
  if (anchor)
    return anchor.allowsEpilogue() &&
           std::ssize(producer.getEpilogue()) + size(reader) <=
               tuning::maxKernelOps / 2;
  // Without an anchor, the loops are chosen for what the first result reads.
  return fitsAnyLoops(producer) &&
         llvm::is_contained(reader.getInputs(), producer.getResult()) &&
         size(producer) + size(reader) <= tuning::maxKernelOps;
}

/// Replaces both by one kernel, just before `position`.
static KernelOp merge(KernelOp producer, KernelOp reader, Operation *position) {
  auto results = llvm::to_vector(
      llvm::concat<Value>(reader.getResults(), producer.getResults()));
  OpBuilder builder(position);
  auto merged =
      KernelOp::create(builder, producer.getLoc(),
                       ValueRange(results).getTypes(), producer.getInputs());
  merged.getRegion().takeBody(producer.getRegion());
  IRMapping mapping;
  mapping.map(producer.getResults(), merged.getAllYielded());
  for (auto [operand, argument] :
       llvm::zip_equal(reader.getInputs(), reader.getBody()->getArguments()))
    mapping.map(argument, mapping.contains(operand)
                              ? mapping.lookup(operand)
                              : argumentFor(merged, operand));
  Operation *yield = &merged.getBody()->back();
  builder.setInsertionPoint(yield);
  for (Operation &op : reader.getBody()->without_terminator())
    builder.clone(op, mapping);
  yield->insertOperands(
      0, llvm::map_to_vector(reader.getAllYielded(),
                             [&](Value x) { return mapping.lookup(x); }));

  for (auto [old, result] : llvm::zip_equal(results, merged.getResults()))
    old.replaceAllUsesWith(result);
  reader.erase();
  producer.erase();
  return merged;
}

namespace {
class Merger {
public:
  void run(Block &block);

private:
  Operation *findPosition(KernelOp producer, KernelOp reader);

  /// The order of the block's ops so far. MLIR's own is recomputed on each
  /// edit.
  DenseMap<Operation *, size_t> numbers;
  /// The last op that kernels cannot be moved across.
  size_t barrier = 0;
};
} // namespace

/// Whichever of the two stands where both can be computed, or null.
Operation *Merger::findPosition(KernelOp producer, KernelOp reader) {
  size_t first = numbers.lookup(producer), last = numbers.lookup(reader);
  if (first <= barrier)
    return nullptr;
  if (llvm::all_of(reader.getInputs(), [&](Value x) {
        return numbers.lookup(x.getDefiningOp()) <= first;
      }))
    return producer;
  bool isFirstReader = llvm::all_of(producer->getUsers(), [&](Operation *user) {
    return numbers.lookup_or(user, last) >= last;
  });
  return isFirstReader ? reader : nullptr;
}

void Merger::run(Block &block) {
  size_t count = 0;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    numbers[&op] = ++count;
    auto reader = dyn_cast<KernelOp>(op);
    if (reader ? bool(reader.getPlaces()) : !isa<ConstantOp, ReshapeOp>(op))
      barrier = count;
    if (!reader || !storesWholeResults(reader) || !fitsAnyLoops(reader))
      continue;
    for (Value operand : reader.getInputs()) {
      auto producer = operand.getDefiningOp<KernelOp>();
      if (!producer || operand.hasOneUse() || !storesWholeResults(producer) ||
          !hasRoomFor(producer, reader) || !readsPointwise(reader, producer))
        continue;
      Operation *position = findPosition(producer, reader);
      if (!position)
        continue;
      tally(mergedKernels, reader);
      remark(reader, "it joins the kernel whose result it reads");
      size_t number = numbers.lookup(position);
      numbers.erase(producer);
      numbers.erase(reader);
      numbers[merge(producer, reader, position)] = number;
      break;
    }
  }
}

namespace {
struct MergeKernels : impl::MergeKernelsBase<MergeKernels> {
  void runOnModel(Block &body) override {
    for (Block *block : allBodies(body))
      Merger().run(*block);
  }
};
} // namespace

} // namespace oc
