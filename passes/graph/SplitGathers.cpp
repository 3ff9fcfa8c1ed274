// Where a gather takes single elements, most of which are consecutive, those
// become a slice, which is read a vector at a time. Padding by reflection is
// such a gather.
//
// Requires: the layout is settled.
// Ensures:  results are unchanged.
// Skips:    gathers of whole rows, which are vectors already.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Queries.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/Passes.h"
#include "passes/target/Tuning.h"

#include "llvm/Support/Endian.h"

namespace oc {
#define GEN_PASS_DEF_SPLITGATHERS
#include "passes/Passes.h.inc"

using namespace nn;

namespace {
/// The `count` indices from `first` on are `source`, `source + 1` and so on.
struct IndexRun {
  Dim first, source, count;
};
} // namespace

/// The longest that lies in an axis of `size`, if it has half of the indices.
static std::optional<IndexRun> findConstantRun(ConstantOp indices,
                                               const Dim &size) {
  std::optional<Bytes> bytes =
      llvm::expectedToOptional(readConstant(indices.getValue()));
  if (!bytes || !indices.getType().getElementType().isInteger(64))
    return std::nullopt;
  auto at = [&](int64_t i) -> int64_t {
    return llvm::support::endian::read64le((*bytes)->getBufferStart() + 8 * i);
  };
  int64_t total = indices.getType().getNumElements(), limit = size.bounds().low;
  for (int64_t first = 0, end = 0; first < total;
       first = std::max(end, first + 1)) {
    for (end = first; end < total && at(end) >= 0 && at(end) < limit &&
                      at(end) == at(first) + end - first;)
      ++end;
    if (2 * (end - first) > total)
      return IndexRun{first, at(first), end - first};
  }
  return std::nullopt;
}

static std::optional<IndexRun> findRun(Tensor indices, const Dim &size) {
  if (auto constant = indices.getDefiningOp<ConstantOp>())
    return findConstantRun(constant, size);
  auto concat = indices.getDefiningOp<ConcatOp>();
  Dim first;
  for (Tensor part : concat ? concat.getInputs() : ValueRange()) {
    if (part.getDefiningOp<IotaOp>() && part.size(0) == size)
      return IndexRun{first, 0, size};
    first += part.size(0);
  }
  return std::nullopt;
}

/// If they are a part of a concatenation, the rest need not be computed.
static Tensor sliceIndices(TensorBuilder &b, Tensor indices, const Dim &first,
                           const Dim &count) {
  auto concat = indices.getDefiningOp<ConcatOp>();
  Dim start;
  for (Tensor part : concat ? concat.getInputs() : ValueRange()) {
    if (start == first && part.size(0) == count)
      return part;
    start += part.size(0);
  }
  return b.slice(indices, 0, first, count);
}

static void split(GatherOp op) {
  Tensor x = op.getInput(), indices = op.getIndices().front();
  auto axis = static_cast<int64_t>(op.getAxis());
  if (op.getIndices().size() != 1 || indices.rank() != 1 ||
      product(ArrayRef(x.shape()).drop_front(axis + 1)).bounds().high >
          tuning::maxPictureChannels)
    return;
  std::optional<IndexRun> run = findRun(indices, x.size(axis));
  if (!run || run->count.bounds().high < tuning::minGatheredRun)
    return;
  OpBuilder builder(op);
  TensorBuilder b(builder, op.getLoc());
  SmallVector<Tensor> parts;
  auto gather = [&](const Dim &first, const Dim &end) {
    if (first != end)
      parts.push_back(b.create<GatherOp>(
          x, Value(sliceIndices(b, indices, first, end - first)), axis));
  };
  gather(0, run->first);
  parts.push_back(b.slice(x, axis, run->source, run->count));
  gather(run->first + run->count, indices.size(0));
  op.replaceAllUsesWith(b.concat(parts, axis));
}

namespace {
struct SplitGathers : impl::SplitGathersBase<SplitGathers> {
  bool hasWork() override { return hasAny<GatherOp>(); }

  void runOnModel(Block &body) override {
    for (Operation *op : allOps(body))
      if (auto gather = dyn_cast<GatherOp>(op))
        split(gather);
    eraseDeadOps(body);
  }
};
} // namespace
} // namespace oc
