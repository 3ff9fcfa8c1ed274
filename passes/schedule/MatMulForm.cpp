#include "passes/schedule/MatMulForm.h"

#include "dialects/nn/Queries.h"
#include "dialects/nn/Window.h"
#include "passes/schedule/AccessAnalysis.h"
#include "passes/target/Tuning.h"

namespace oc::codegen {

using namespace nn;

/// The ops that widen or repeat `weights`, and last the one under them, if any.
static SmallVector<Operation *> traceWeights(Value weights) {
  SmallVector<Operation *> ops{weights.getDefiningOp()};
  while (isWidening(ops.back()) || isa_and_present<BroadcastOp>(ops.back()))
    ops.push_back(ops.back()->getOperand(0).getDefiningOp());
  return ops;
}

MatMulForm::MatMulForm(Operation *anchor, const Cpu &target, int64_t lanes)
    : left(anchor->getOperand(0)), right(anchor->getOperand(1)) {
  Tensor result = Value(anchor->getResult(0));
  sumType = computeType(result.elementType());
  SmallVector<Operation *> ops = traceWeights(right);
  packed = dyn_cast_if_present<UnpackOp>(ops.pop_back_val());
  if (auto fields = ops.empty() ? nullptr : dyn_cast<FieldsOp>(ops.back()))
    fieldsPerWord = fields.getFieldsPerWord();
  // The last panel is whole, but the scales of quantized weights end early.
  hasWholeVectors = packed && packed.getWidth() % lanes == 0 &&
                    llvm::none_of(ops, llvm::IsaPred<DequantizeOp>);
  Dim length = right.size(-2);
  // The instructions for words fill the CPU's own vectors.
  int64_t perWord = tuning::wordBytes / byteWidth(left.elementType());
  inWords = packed && int64_t(packed.getInterleave()) == perWord &&
            lanes * tuning::wordBytes == target.vectorBytes &&
            left.elementType() != result.elementType() &&
            isa<BlockArgument>(stripViews(right)) &&
            isContiguousAlong(left, left.rank() - 1) &&
            mod(length, perWord) == 0;
  if (inWords) {
    elementsPerStep = perWord;
    splitsWords =
        left.isFloat()
            ? target.halfDot.empty()
            : target.byteDot.empty() && !target.pairDot.empty() &&
                  (target.bytePairDot.empty() || !packed.getSmallPairs());
  }
  depth = {floorDiv(length, elementsPerStep)};

  rowShape = result.shape();
  columns = rowShape.pop_back_val();
  if (auto conv = dyn_cast<ConvOp>(anchor)) {
    Window window(conv);
    isSparse = conv.getSparse();
    batchShape = {static_cast<int64_t>(conv.getGroups())};
    columns = floorDiv(columns, batchShape.front());
    hasWholeVectors &= conv.getGroups() == 1 || mod(columns, lanes) == 0;
    depth = join(window.taps, depth);
    Dim area = product(ArrayRef(rowShape).drop_front());
    hasEvenRows = product(window.taps) == 1 &&
                  (area.isConstant() || area == product(window.inputSizes));
  } else {
    isSparse = cast<MatMulOp>(anchor).getSparse();
    // A batch that shares its right operand is one tall matrix.
    batchShape = Shape(ArrayRef(rowShape).take_front(right.rank() - 2));
    rowShape = Shape(ArrayRef(rowShape).drop_front(batchShape.size()));
    if (!packed && fieldsPerWord == 1 && lanes > 1) {
      isTransposed = isTransposedInMemory(right);
      isStreamed = isa<FloatType>(sumType) &&
                   (isTransposed ||
                    (isEvenAlong(right, right.rank() - 1, right.rank(), 1) &&
                     columns.bounds().high >=
                         tuning::minStagedPitchBytes / byteWidth(sumType)));
    }
  }
  batches = product(batchShape);
  rows = product(rowShape);
}

int64_t MatMulForm::countStagedParts(int64_t tileRows) const {
  if (isStreamed)
    return 1;
  if (rows.bounds().high <= tileRows)
    return 0;
  if (inWords)
    return splitsWords ? 2 : 0;
  bool isPlain =
      isa<BlockArgument>(stripViews(right)) && right.elementType() == sumType &&
      (packed || isEvenAlong(right, right.rank() - 1, right.rank(), 1));
  return isPlain ? 0 : 1;
}

Dim MatMulForm::isThin(int64_t tileRows, int64_t tileColumns) const {
  // One row needs a wider tile, to have enough sums and streams.
  if (packed && depth.size() == 1)
    return hasWholeVectors && !inWords && isa<FloatType>(sumType) &&
                   tileColumns < tuning::singleRowColumns &&
                   columns.bounds().low >= tuning::singleRowColumns &&
                   depth.back().bounds().high <= tuning::longSumLength
               ? isLess(rows, 2)
               : 0;
  // Those loops add up several terms at a time, but set no sums aside.
  return isStreamed ? isLess(rows, tileRows + 1) *
                          isLess(depth.back(), 4 * tuning::longSumLength + 1)
                    : 0;
}

Passes MatMulForm::splitDepth(int64_t steps) const {
  Passes passes{Shape(depth.size(), 1), depth};
  if (steps != 0 && !packed && depth.size() == 1 && !depth[0].isConstant()) {
    passes.count = max(ceilDiv(depth[0], steps), 1);
    return {{passes.count}, {steps}, passes.count};
  }
  if (steps == 0 || !product(depth).isConstant() || product(depth) == 0)
    return passes;
  for (auto [parts, length] :
       llvm::reverse(llvm::zip_equal(passes.grid, passes.depth))) {
    int64_t size = length.getOffset(), best = size;
    auto misfit = [&](int64_t part) {
      return std::abs(std::log2(double(part) / double(steps)));
    };
    for (int64_t part = 1; part < std::min(size, 8 * steps); ++part)
      if (size % part == 0 && misfit(part) + 0.1 < misfit(best))
        best = part;
    parts = size / best;
    length = best;
    passes.count *= size / best;
    steps = best == size ? std::max<int64_t>(steps / size, 1) : 1;
  }
  return passes;
}

} // namespace oc::codegen
