// Replaces the denormal weights of products by zero. Weight decay leaves them
// in trained models, and some CPUs take a hundred cycles over each use of one.
//
// Requires: the weights are evaluated.
// Ensures:  a sum loses only the terms of those weights.
// Skips:    a constant that any other op computes on.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Ops.h"
#include "dialects/nn/Queries.h"
#include "passes/Passes.h"
#include "passes/graph/WeightScans.h"

namespace oc {

#define GEN_PASS_DEF_ZERODENORMALWEIGHTS
#include "passes/Passes.h.inc"

using namespace nn;

static bool feedsOnlyProducts(Value value) {
  return llvm::all_of(value.getUsers(), [](Operation *user) {
    return weightsOf(user) ||
           ((isa<ViewOpInterface>(user) || isWidening(user)) &&
            feedsOnlyProducts(user->getResult(0)));
  });
}

/// A copy of `floats` without denormals, or null if it has none. `Bits` is an
/// unsigned integer as wide as the `type` of the floats.
template <typename Bits>
static Bytes withoutDenormals(StringRef floats, FloatType type) {
  constexpr Bits magnitudeMask = std::numeric_limits<Bits>::max() / 2;
  Bits smallestNormal = Bits(1) << (type.getFPMantissaWidth() - 1);
  if (!hasDenormals(floats, type))
    return nullptr;
  auto copy = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(floats.size());
  llvm::copy(floats, copy->getBufferStart());
  for (size_t at = 0; at < floats.size(); at += sizeof(Bits)) {
    Bits bits = 0;
    std::memcpy(&bits, floats.data() + at, sizeof bits);
    if (Bits((bits & magnitudeMask) - 1) < smallestNormal - 1)
      std::memset(copy->getBufferStart() + at, 0, sizeof bits);
  }
  return copy;
}

static void zeroDenormals(ConstantOp op) {
  // The denormals of f16 are normal once they are widened.
  Type element = op.getType().getElementType();
  auto *clean = element.isBF16()  ? withoutDenormals<uint16_t>
                : element.isF32() ? withoutDenormals<uint32_t>
                : element.isF64() ? withoutDenormals<uint64_t>
                                  : nullptr;
  if (!clean || !feedsOnlyProducts(op))
    return;
  if (std::optional<Bytes> stored =
          llvm::expectedToOptional(readConstant(op.getValue())))
    if (Bytes cleaned = clean((*stored)->getBuffer(), cast<FloatType>(element)))
      op.setValueAttr(makeConstant(op.getType(), std::move(cleaned)));
}

namespace {
struct ZeroDenormalWeights
    : impl::ZeroDenormalWeightsBase<ZeroDenormalWeights> {
  void runOnModel(Block &body) override { body.walk(zeroDenormals); }
};
} // namespace

} // namespace oc
