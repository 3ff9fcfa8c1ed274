// Marks packed bytes whose products can be added in pairs within 16 bits, as
// those of 7-bit weights can. x86 has a quicker instruction for that, which
// saturates on other weights.
//
// Requires: the packing is evaluated.
// Ensures:  results are unchanged.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Ops.h"
#include "passes/Passes.h"

namespace oc {

#define GEN_PASS_DEF_BOUNDWEIGHTS
#include "passes/Passes.h.inc"

using namespace nn;

static bool hasSmallPairs(StringRef bytes) {
  for (size_t i = 0; i + 1 < bytes.size(); i += 2)
    if (std::abs(int8_t(bytes[i]) + int8_t(bytes[i + 1])) >
        INT16_MAX / UINT8_MAX)
      return false;
  return true;
}

namespace {
struct BoundWeights : impl::BoundWeightsBase<BoundWeights> {
  void runOnModel(Block &body) override {
    body.walk([](UnpackOp op) {
      auto constant = op.getInput().getDefiningOp<ConstantOp>();
      if (!constant || op.getInterleave() % 2 ||
          !op.getType().getElementType().isSignlessInteger(8))
        return;
      std::optional<Bytes> bytes =
          llvm::expectedToOptional(readConstant(constant.getValue()));
      op.setSmallPairs(bytes && hasSmallPairs((*bytes)->getBuffer()));
    });
  }
};
} // namespace

} // namespace oc
