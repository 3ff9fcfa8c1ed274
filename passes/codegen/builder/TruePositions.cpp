#include "passes/codegen/builder/TruePositions.h"

#include "passes/codegen/builder/Conversions.h"

namespace oc::codegen {

void forEachTrue(IndexSpace &space, const Dim &count,
                 function_ref<Lanes(Dim, Mask)> test,
                 MutableArrayRef<Lanes> carried, function_ref<void(Dim)> body) {
  constexpr int64_t wordBits = 64;
  Type word = space.code.getI64Type();
  space.loop(nn::ceilDiv(count, wordBits), carried, [&](const Dim &block) {
    Dim first = block * wordBits;
    Lanes bits = Lanes::of(space.code, word, 0);
    space.vectorLoop(space.blockLength(count, first, wordBits), bits,
                     [&](const Dim &i, Mask mask) {
                       Lanes holds = splat(test(first + i, mask));
                       bits = bits |
                              laneBits(mask ? holds & mask : holds)
                                  << fromIndex(space.evaluate(i - space.lane()),
                                               word);
                     });
    forEachSetBit(bits, carried, [&](Lanes bit) {
      body(first + space.name(bit, nn::min(count, wordBits)));
    });
  });
}

} // namespace oc::codegen
