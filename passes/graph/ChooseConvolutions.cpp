// Gives each convolution the form that runs fastest: Winograd's for 3x3
// filters. A picture's few channels get explicit padding, and if the result has
// as few, each of those is a convolution of its own.
//
// The choice is the same for every CPU, so that their code can share weights.
//
// Requires: channels-last layout; scales are folded into the filters.
// Ensures:  results change within the bound in `docs/numerics.md`.
// Skips:    Winograd's form for a convolution that `counts`, for quantized or
//           infinite weights, and where reading its larger filter costs more
//           than its products save.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Queries.h"
#include "dialects/nn/TensorBuilder.h"
#include "dialects/nn/Window.h"
#include "dialects/nn/Winograd.h"
#include "passes/Passes.h"
#include "passes/Remarks.h"
#include "passes/graph/WeightScans.h"
#include "passes/target/Tuning.h"
#include "passes/target/TypicalSizes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace oc {
#define GEN_PASS_DEF_CHOOSECONVOLUTIONS
#include "passes/Passes.h.inc"

using namespace nn;

/// The cycles that `conv` takes in tiles of side `tile`. 1 is the direct form.
static double estimateCycles(ConvOp conv, int64_t tile) {
  Tensor filter = conv.getFilter(), result = conv.getResult();
  auto channels = static_cast<double>(filter.size(2).getOffset());
  auto features = static_cast<double>(
      llvm::alignTo(filter.size(3).getOffset(), tuning::panelWidth));
  auto tiles = static_cast<double>(
      estimate(result, result.size(0), tuning::typicalBatch));
  for (int64_t axis : {1, 2})
    tiles *= static_cast<double>(estimate(
        result, ceilDiv(result.size(axis), tile), tuning::typicalSide));
  auto planes = static_cast<double>((tile + 2) * (tile + 2));

  double weights = planes * channels * features;
  auto [shorter, longer] = std::minmax(
      {tiles * weights / tuning::productRate, weights / tuning::weightRate});
  double transforms =
      tile == 1
          ? 0
          : tiles * planes *
                (std::max<double>(channels, tuning::panelWidth) + features);
  // Prefetching hides most of the shorter one.
  return longer + shorter / 3 + transforms / tuning::transformRate;
}

static bool fitsWinograd(ConvOp conv, const ConstantValues &constants) {
  Tensor filter = conv.getFilter();
  auto areOnes = [](ArrayRef<int64_t> values) {
    return values == ArrayRef<int64_t>{1, 1};
  };
  return areOnes(conv.getStrides()) && areOnes(conv.getDilations()) &&
         conv.getGroups() == 1 && !conv.getFill() && !conv.getCounts() &&
         filter.elementType().isF32() && filter.size(0) == 3 &&
         filter.size(1) == 3 && constants.contains(filter) &&
         (!isStoredNarrow(filter) || isStoredAsHalves(filter)) &&
         filter.size(2).getOffset() > tuning::maxPictureChannels &&
         filter.size(3).getOffset() > tuning::maxDotColumns;
}

/// The transform would make NaN of an infinite weight.
static bool hasFiniteSources(Value filter) {
  SetVector<Operation *> ops;
  ops.insert(filter.getDefiningOp());
  for (size_t i = 0; i < ops.size(); ++i) {
    if (auto constant = dyn_cast<ConstantOp>(ops[i]);
        constant && !isFinite(constant))
      return false;
    for (Value operand : ops[i]->getOperands())
      ops.insert(operand.getDefiningOp());
  }
  return true;
}

/// Transforms both axes in one product, in f64 so that it rounds once.
static Tensor transformFilter(TensorBuilder &b, Tensor filter, int64_t tile) {
  std::vector<double> line = winogradFilterMatrix(tile), square;
  int64_t side = tile + 2;
  for (int64_t plane = 0; plane < side * side; ++plane)
    for (int64_t tap = 0; tap < 9; ++tap)
      square.push_back(line[plane / side * 3 + tap / 3] *
                       line[plane % side * 3 + tap % 3]);
  Dim channels = filter.size(2), features = filter.size(3);
  Tensor planes = b.create<MatMulOp>(
      b.reals(square, {side * side, 9}),
      b.cast(b.reshape(filter, {9, channels * features}), b.doubleType()));
  return b.reshape(b.cast(planes, filter.elementType()),
                   {side, side, channels, features});
}

/// In bf16 the direct form has half the weights, and twice the rate.
static void tryWinograd(ConvOp conv, bool bf16) {
  int64_t tile = std::ranges::min({1, 2, 4}, {}, [&](int64_t side) {
    return estimateCycles(conv, side) / (bf16 && side == 1 ? 2 : 1);
  });
  if (tile == 1)
    return remark(conv, "it stays direct, as Winograd's form would be slower");
  if (!hasFiniteSources(conv.getFilter()))
    return remark(conv, "it stays direct, as a weight is not finite");
  remark(conv, "it takes Winograd's form, with tiles of side " + Twine(tile));
  OpBuilder builder(conv);
  TensorBuilder b(builder, conv.getLoc());
  conv.replaceAllUsesWith(b.create<WinogradOp>(
      conv.getType(), conv.getInput(),
      transformFilter(b, conv.getFilter(), tile), conv.getPads()));
}

/// Pads under a transpose, if there is one, since a convolution can read a few
/// channels wherever they are.
static void padExplicitly(ConvOp conv) {
  OpBuilder builder(conv);
  TensorBuilder b(builder, conv.getLoc());
  Tensor x = conv.getInput(), filter = conv.getFilter(),
         result = conv.getResult();
  Axes order = axisRange(0, x.rank());
  if (auto transpose = x.getDefiningOp<TransposeOp>()) {
    order.assign(transpose.getOrder().begin(), transpose.getOrder().end());
    x = transpose.getInput();
  }
  for (auto [i, before] : llvm::enumerate(conv.getPads().getValues())) {
    auto axis = static_cast<int64_t>(i) + 1;
    if (!provablyAtMost(0, before))
      return;
    Dim span = (result.size(axis) - 1) * conv.getStrides()[i] +
               (filter.size(axis - 1) - 1) * conv.getDilations()[i] + 1;
    if (!conv.getUnpadded())
      x = b.pad(x, order[axis], before,
                max(span - before - x.size(order[axis]), 0), conv.getFill());
  }
  conv.getInputMutable().assign(b.transpose(x, order));
  conv.setPadsAttr(b.dimsAttr(Shape(x.rank() - 2, 0)));
  conv.setUnpadded(true);
}

/// Vectors then run along the rows of planes.
static void splitFeatures(ConvOp conv) {
  Tensor x = conv.getInput(), filter = conv.getFilter();
  int64_t last = x.rank() - 1,
          features = filter.size(-1).asConstant().value_or(0);
  if (features < 2 || features > tuning::maxPictureChannels ||
      !conv.getUnpadded() || !x.isFloat() ||
      (x.size(last) != 1 && !x.getDefiningOp<TransposeOp>()))
    return;
  OpBuilder builder(conv);
  TensorBuilder b(builder, conv.getLoc());
  Shape shape = shapeOf(conv.getType());
  shape.back() = 1;
  SmallVector<Tensor> planes;
  for (int64_t feature : llvm::seq(features)) {
    Dim depth = filter.size(-2);
    int64_t group = feature * int64_t(conv.getGroups()) / features;
    Tensor y =
        b.create<ConvOp>(tensorType(shape, x.elementType()),
                         b.slice(x, last, group * depth, depth),
                         b.slice(filter, last, feature, 1), /*fill=*/nullptr,
                         conv.getStrides(), conv.getDilations(), conv.getPads(),
                         /*groups=*/1, /*unpadded=*/true, conv.getCounts());
    planes.push_back(b.reshape(y, join({shape[0], 1}, spatialPart(shape))));
  }
  conv.replaceAllUsesWith(b.moveAxis(b.concat(planes, 1), 1, last));
}

namespace {
struct ChooseConvolutions : impl::ChooseConvolutionsBase<ChooseConvolutions> {
  using Base::Base;

  bool hasWork() override { return hasAny<ConvOp>(); }

  void runOnModel(Block &body) override {
    ConstantValues constants(body);
    for (Operation *op : allOps(body)) {
      auto conv = dyn_cast<ConvOp>(op);
      if (!conv)
        continue;
      if (winograd && fitsWinograd(conv, constants)) {
        tryWinograd(conv, bf16);
      } else if (Tensor(conv.getInput()).size(-1).bounds().high <=
                 tuning::maxPictureChannels) {
        padExplicitly(conv);
        splitFeatures(conv);
      }
    }
    eraseDeadOps(body);
  }
};
} // namespace
} // namespace oc
