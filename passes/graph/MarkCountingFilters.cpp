// Marks the convolutions whose filters were written down, not trained: boxes,
// masks, Sobel's and the like. A model may compare their results for equality,
// which is safe on small integers as long as no pass rewrites the weights.
//
// Requires: small constants are evaluated.
// Ensures:  `counts` is set if some feature's weights are all whole multiples
//           of 2^-10, or are two or more of one magnitude among zeros.
// Skips:    weights that are stored narrow, which no pass rewrites, and large
//           computed ones that are no candidates for Winograd's form.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Ops.h"
#include "dialects/nn/Queries.h"
#include "dialects/symbolic/Indexing.h"
#include "passes/Passes.h"
#include "passes/Remarks.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace oc {

#define GEN_PASS_DEF_MARKCOUNTINGFILTERS
#include "passes/Passes.h.inc"

using namespace nn;

/// Fine enough for binomial filters, and far too coarse for trained ones.
constexpr double countingUnit = 0x1p-10;
/// Weight decay can leave equal weights below this.
constexpr double smallestBoxWeight = 0x1p-30;

namespace {
/// Where the elements of a filter are in a constant.
struct StoredFilter {
  TypedAttr constant;
  int64_t offset;
  SmallVector<int64_t> strides;
};
} // namespace

/// Finds a filter that is an evenly spaced view of a constant.
static std::optional<StoredFilter> findStored(Tensor filter) {
  Index positions;
  for (auto [axis, size] : llvm::enumerate(filter.shape()))
    positions.push_back(Dim::index(std::to_string(axis), size));
  Index index = positions;
  while (auto view = filter.getDefiningOp<ViewOpInterface>()) {
    index = view.getSourceIndex(index);
    filter = view->getOperand(0);
  }
  auto constant = filter.getDefiningOp<ConstantOp>();
  if (!constant)
    return std::nullopt;
  Dim offset = linearize(index, filter.shape());
  StoredFilter stored{constant.getValue(), offset.getOffset(),
                      SmallVector<int64_t>(positions.size())};
  for (const Dim::Term &term : offset.getTerms()) {
    auto *axis = llvm::find(positions, Dim(Dim::Term{1, term.factors}));
    if (axis == positions.end())
      return std::nullopt;
    stored.strides[axis - positions.begin()] = term.coefficient;
  }
  return stored;
}

namespace {
/// What the weights of one feature have in common, as far as they are seen.
struct Regularity {
  /// Returns false once it is nothing.
  bool add(double weight) {
    double magnitude = std::abs(weight), units = magnitude / countingUnit;
    if (magnitude == 0)
      return true;
    areWhole &= units == std::floor(units);
    areEqual &=
        magnitude >= smallestBoxWeight && (count == 0 || magnitude == last);
    last = magnitude;
    ++count;
    return areWhole || areEqual;
  }
  bool counts() const {
    return (areWhole && count > 0) || (areEqual && count > 1);
  }

  bool areWhole = true, areEqual = true;
  int64_t count = 0;
  double last = 0;
};
} // namespace

template <typename Float>
static bool hasCountingFeature(ArrayRef<int64_t> shape,
                               const StoredFilter &filter, StringRef bytes) {
  auto visit = [&](auto &self, Regularity &seen, size_t axis,
                   int64_t offset) -> bool {
    if (axis + 1 < shape.size())
      return llvm::all_of(llvm::seq(shape[axis]), [&](int64_t i) {
        return self(self, seen, axis + 1, offset + i * filter.strides[axis]);
      });
    Float weight = 0;
    std::memcpy(&weight, bytes.data() + offset * sizeof weight, sizeof weight);
    return seen.add(weight);
  };
  return llvm::any_of(llvm::seq(shape.back()), [&](int64_t feature) {
    Regularity seen;
    visit(visit, seen, 0, filter.offset + feature * filter.strides.back());
    return seen.counts();
  });
}

static void mark(ConvOp conv, const StoredFilter &filter) {
  RankedTensorType type = conv.getFilter().getType();
  auto *test = type.getElementType().isF32() ? hasCountingFeature<float>
                                             : hasCountingFeature<double>;
  std::optional<Bytes> bytes =
      llvm::expectedToOptional(readConstant(filter.constant));
  if (!bytes || !test(type.getShape(), filter, (*bytes)->getBuffer()))
    return;
  conv.setCounts(true);
  remark(conv, "its filter looks written down, so it is used as it is");
}

namespace {
struct MarkCountingFilters
    : impl::MarkCountingFiltersBase<MarkCountingFilters> {
  bool hasWork() override { return hasAny<ConvOp>(); }

  void runOnModel(Block &body) override {
    ConstantValues constants(body);
    SmallVector<ConvOp> waiting;
    SmallVector<Value> computed;
    body.walk([&](ConvOp conv) {
      Tensor filter = conv.getFilter();
      if (!isa<Float32Type, Float64Type>(filter.elementType()) ||
          !constants.contains(filter) || isStoredNarrow(filter))
        return;
      if (std::optional<StoredFilter> stored = findStored(filter))
        return mark(conv, *stored);
      if (filter.type().getShape().drop_back(2) == ArrayRef<int64_t>{3, 3}) {
        waiting.push_back(conv);
        computed.push_back(filter);
      }
    });
    if (computed.empty())
      return;
    FailureOr<SmallVector<TypedAttr>> filters = evaluateConstants(computed);
    if (failed(filters))
      return signalPassFailure();
    for (auto [conv, filter] : llvm::zip_equal(waiting, *filters))
      mark(conv,
           {filter, 0, computeStrides(conv.getFilter().getType().getShape())});
  }
};
} // namespace

} // namespace oc
