#include "passes/codegen/matmul/NonzeroSteps.h"

#include "passes/codegen/builder/Conversions.h"

namespace oc::codegen {

using namespace nn;

/// The elements that one word has bits for.
constexpr int64_t wordBits = 64;

static Lanes findNonzeros(IndexSpace &space, const Dim &first, const Dim &count,
                          const MatMulOperands::RowReader &row) {
  Type word = space.code.getI64Type();
  Lanes bits = Lanes::of(space.code, word, 0);
  space.vectorLoop(count, bits, [&](const Dim &i, Mask mask) {
    Lanes counts = splat(row(first + i, mask) != 0);
    bits = bits | laneBits(mask ? counts & mask : counts)
                      << fromIndex(space.evaluate(i - space.lane()), word);
  });
  return bits;
}

void forEachNonzero(IndexSpace &space, const Dim &count,
                    const MatMulOperands::RowReader &row,
                    MutableArrayRef<Lanes> sums, function_ref<void(Dim)> body) {
  space.loop(ceilDiv(count, wordBits), sums, [&](const Dim &word) {
    Dim first = word * wordBits;
    Lanes bits = findNonzeros(space, first,
                              space.blockLength(count, first, wordBits), row);
    // The branch depends on the bits alone. So the CPU finds where it has
    // guessed wrong while it still has products to add.
    forEachSetBit(bits, sums, [&](Lanes step) {
      body(first + space.name(step, min(count, wordBits)));
    });
  });
}

} // namespace oc::codegen
