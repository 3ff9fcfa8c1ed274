// Stores what a kernel would otherwise read with a division for each lane. That
// happens where axes are merged after ops that tell them apart, as when a
// padded picture is normalized or a rolled one is cut into windows.
//
// Requires: ops are grouped into kernels, and no result has a place yet.
// Ensures:  results are unchanged.
// Skips:    small tensors, and the kernels of products and windows, whose
//           operands fusion has left in rows.

#include "dialects/nn/Queries.h"
#include "passes/Passes.h"
#include "passes/Remarks.h"
#include "passes/fusion/Reads.h"
#include "passes/memory/KernelEditing.h"
#include "passes/target/Tuning.h"
#include "passes/target/TypicalSizes.h"

#include "llvm/ADT/TypeSwitch.h"

namespace oc {

#define GEN_PASS_DEF_SPLITKERNELS
#include "passes/Passes.h.inc"

using namespace nn;

namespace {
/// What a kernel's vectors run along.
struct Row {
  Tensor tensor;
  size_t axes = 1;
  /// A constant divisor up to this only repeats a pattern of lanes.
  int64_t harmless = 0;
};
} // namespace

static bool dividesLane(const Dim &read, const Dim &lane, int64_t harmless) {
  auto isSlow = [&](const AtomRef &atom) {
    bool hasLane = false;
    Dim(atom).forEachSymbol(
        [&](const AtomRef &symbol) { hasLane |= Dim(symbol) == lane; });
    return hasLane && ((atom->kind == Atom::FloorDiv &&
                        atom->operands[1].bounds().high > harmless) ||
                       llvm::any_of(atom->operands, [&](const Dim &operand) {
                         return dividesLane(operand, lane, harmless);
                       }));
  };
  return llvm::any_of(read.getTerms(), [&](const Dim::Term &term) {
    return llvm::any_of(term.factors, isSlow);
  });
}

static bool dividesLanes(const Row &row) {
  Shape shape = row.tensor.shape();
  ArrayRef<Dim> merged = ArrayRef(shape).take_back(row.axes);
  Dim length = product(merged), lane = Dim::index("lane", tuning::panelWidth),
      vector = Dim::index("vector", floorDiv(length, tuning::panelWidth));
  if (length.bounds().high < tuning::panelWidth ||
      typicalElements(row.tensor) < tuning::minTurnedElements)
    return false;
  Index index = join(anyIndex(ArrayRef(shape).drop_back(row.axes)),
                     delinearize(vector * tuning::panelWidth + lane, merged));
  return llvm::any_of(findReads(row.tensor, index), [&](const Dim &read) {
    return dividesLane(read, lane, row.harmless);
  });
}

static std::optional<Row> findRow(KernelOp kernel) {
  if (!kernel.getAnchor())
    return Row{kernel.getStored(), 1, 2 * tuning::panelWidth};
  return TypeSwitch<Operation *, std::optional<Row>>(kernel.getAnchor())
      .Case<ReduceOp, SoftmaxOp, NormalizeOp>(
          [](auto op) -> std::optional<Row> {
            Tensor input = op.getInput();
            if (!areTrailing(op.getAxes(), input.rank()))
              return std::nullopt;
            return Row{input, op.getAxes().size()};
          })
      .Default([](Operation *) { return std::nullopt; });
}

static void store(KernelOp kernel, Value value) {
  if (isa<BlockArgument>(value))
    return;
  KernelOp producer = extract(kernel, value);
  remark(producer, "its result is stored, since its reader merges its axes");
  value.replaceAllUsesWith(argumentFor(kernel, producer.getResult()));
}

static void split(KernelOp kernel) {
  std::optional<Row> row = findRow(kernel);
  if (!row || !dividesLanes(*row))
    return;
  SetVector<Operation *> epilogue = kernel.getEpilogue();
  for (ReshapeOp reshape : kernel.getOps<ReshapeOp>())
    if (!epilogue.contains(reshape) &&
        dividesLanes({reshape.getResult(), 1, row->harmless}))
      store(kernel, reshape.getInput());
  if (kernel.getAnchor() && dividesLanes(*findRow(kernel)))
    store(kernel, stripReshapes(row->tensor));
  prune(kernel);
}

namespace {
struct SplitKernels : impl::SplitKernelsBase<SplitKernels> {
  void runOnModel(Block &body) override {
    for (Operation *op : allOps(body))
      if (auto kernel = dyn_cast<KernelOp>(op);
          kernel && !kernel.getPlaces() && !kernel.getSchedule() &&
          !kernel.getFunction() && kernel.getNumResults() == 1)
        split(kernel);
  }
};
} // namespace

} // namespace oc
