#include "passes/graph/WeightScans.h"

#include "dialects/nn/Constants.h"

namespace oc {

/// True if the bits of some element, without the sign, are in `[low, high)`.
/// `low` is not 0. `Bits` is an unsigned integer as wide as an element.
template <typename Bits>
static bool hasMagnitudeIn(StringRef floats, uint64_t low, uint64_t high) {
  using Vector [[gnu::vector_size(64)]] = Bits;
  constexpr Bits magnitudeMask = std::numeric_limits<Bits>::max() / 2;
  Vector found{};
  auto scan = [&](const char *start, size_t bytes) {
    Vector bits{};
    std::memcpy(&bits, start, bytes);
    found |= Vector((bits & magnitudeMask) - Bits(low) < Bits(high - low));
  };
  for (; floats.size() >= sizeof found;
       floats = floats.drop_front(sizeof found))
    scan(floats.data(), sizeof found);
  scan(floats.data(), floats.size());
  return llvm::any_of(llvm::seq(sizeof found / sizeof(Bits)),
                      [&](size_t lane) { return found[lane] != 0; });
}

static auto *scanFor(FloatType type) {
  return type.isF64()   ? hasMagnitudeIn<uint64_t>
         : type.isF32() ? hasMagnitudeIn<uint32_t>
                        : hasMagnitudeIn<uint16_t>;
}

bool hasDenormals(StringRef floats, FloatType type) {
  return scanFor(type)(floats, 1, 1ULL << (type.getFPMantissaWidth() - 1));
}

bool isFinite(nn::ConstantOp constant) {
  auto type = dyn_cast<FloatType>(constant.getType().getElementType());
  if (!type || type.getWidth() < 16)
    return !type;
  APInt infinity = APFloat::getInf(type.getFloatSemantics()).bitcastToAPInt();
  std::optional<nn::Bytes> bytes =
      llvm::expectedToOptional(nn::readConstant(constant.getValue()));
  return bytes && !scanFor(type)((*bytes)->getBuffer(), infinity.getZExtValue(),
                                 1ULL << (type.getWidth() - 1));
}

} // namespace oc
