#include "passes/schedule/RowLayout.h"

#include "dialects/nn/Window.h"
#include "passes/schedule/AccessAnalysis.h"
#include "passes/target/Tuning.h"

#include <numeric>

namespace oc::codegen {

using namespace nn;

/// The axes before `end`, without those of size 1 at their end.
static int64_t trimUnitAxes(Tensor x, int64_t end) {
  while (end > 1 && x.size(end - 1) == 1)
    --end;
  return end;
}

/// The first of as many axes before `end` as can be stepped through without a
/// division.
static int64_t firstRowAxis(KernelOp kernel, int64_t end) {
  end = trimUnitAxes(kernel.getDomain(), end);
  return kernel.getAnchor() ? std::max<int64_t>(end - 1, 0)
                            : firstEvenlyStoredAxis(kernel, end);
}

/// False if the lanes would take different paths, or be stored apart.
static bool canJoinRows(KernelOp kernel, int64_t firstAxis) {
  Tensor part = kernel.getStored(), whole = kernel.getResult();
  if (part.shape() != whole.shape() &&
      (part.shape() != kernel.getDomain().shape() ||
       ArrayRef(part.shape()).drop_front(firstAxis) !=
           ArrayRef(whole.shape()).drop_front(firstAxis)))
    return false;
  return llvm::none_of(kernel.getEpilogue(), llvm::IsaPred<TransposeOp>) &&
         llvm::none_of(*kernel.getBody(), [](Operation &op) {
           return TypeSwitch<Operation *, bool>(&op)
               .Case<ConvOp, PoolOp>([](auto x) {
                 Window window(x);
                 return llvm::is_contained(window.paddedAxes,
                                           window.taps.size() - 1);
               })
               .Default([](Operation *other) { return isa<ConcatOp>(other); });
         });
}

/// A common multiple of `multiple` and the constants by which the reads divide
/// a position in the row, as far as that stays small.
static int64_t withDivisors(int64_t multiple, Tensor domain, int64_t firstAxis,
                            int64_t lanes) {
  Shape shape = domain.shape();
  ArrayRef<Dim> row = ArrayRef(shape).drop_front(firstAxis);
  Dim step = Dim::index("step", product(row));
  Index index = join(anyIndex(ArrayRef(shape).take_front(firstAxis)),
                     delinearize(step, row));
  for (const Dim &read : findReads(domain, index))
    for (const Dim::Term &term : read.getTerms())
      for (const AtomRef &atom : term.factors) {
        if (atom->kind != Atom::FloorDiv || atom->operands[0] != step)
          continue;
        int64_t divisor = atom->operands[1].asConstant().value_or(1);
        if (divisor > 0 && divisor <= 2 * lanes &&
            std::lcm(multiple, divisor) <= tuning::maxRowPeriod * lanes)
          multiple = std::lcm(multiple, divisor);
      }
  return multiple;
}

RowLayout findRowLayout(KernelOp kernel, int64_t lanes) {
  Tensor domain = kernel.getDomain();
  Shape shape = domain.shape();
  RowLayout layout{firstRowAxis(kernel, domain.rank())};
  if (lanes == 1)
    return layout;
  int64_t multiple = lanes,
          length = product(ArrayRef(shape).drop_front(layout.firstAxis))
                       .asConstant()
                       .value_or(0);
  if (layout.firstAxis > 0 && length > 1 && length < 2 * lanes &&
      length != lanes &&
      std::lcm(length, lanes) <= tuning::maxRowPeriod * lanes &&
      canJoinRows(kernel, layout.firstAxis)) {
    int64_t first = firstRowAxis(kernel, layout.firstAxis);
    // A few rows would be all remainder.
    Dim joined = product(ArrayRef(shape).drop_front(first));
    if (joined.bounds().high >=
        (joined.isConstant() ? lanes : 4 * std::lcm(length, lanes))) {
      layout = {.firstAxis = first, .joinsShortRows = true};
      multiple = std::lcm(length, lanes);
    }
  }
  layout.period =
      withDivisors(multiple, domain, layout.firstAxis, lanes) / lanes;
  return layout;
}

} // namespace oc::codegen
