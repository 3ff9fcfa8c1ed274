#include "passes/codegen/matmul/NonzeroSteps.h"

#include "passes/codegen/builder/Conversions.h"

#include "mlir/Dialect/Math/IR/Math.h"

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
    SmallVector<Lanes> carried(sums);
    carried.push_back(findNonzeros(
        space, first, space.blockLength(count, first, wordBits), row));
    Lanes &bits = carried.back();
    // The branch depends on the bits alone. So the CPU finds where it has
    // guessed wrong while it still has products to add.
    space.code.loopWhile(
        carried, [&] { return bits != 0; },
        [&] {
          llvm::copy(llvm::drop_end(carried), sums.begin());
          Lanes lowest = toIndex(bits.apply<math::CountTrailingZerosOp>());
          body(first + space.name(lowest, min(count, wordBits)));
          llvm::copy(sums, carried.begin());
          bits = bits & (bits - 1);
        });
    llvm::copy(llvm::drop_end(carried), sums.begin());
  });
}

} // namespace oc::codegen
