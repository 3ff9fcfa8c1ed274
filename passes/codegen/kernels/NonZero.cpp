// One task. A block of flags becomes the bits of a word, and a loop then takes
// one step for each that is set.

#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/kernels/Emitters.h"

#include "mlir/Dialect/Math/IR/Math.h"

namespace oc::codegen {

using namespace nn;

void emitNonZero(KernelEmitter &kernel, NonZeroOp op) {
  constexpr int64_t block = 64;
  FunctionBuilder &code = kernel.code;
  IndexSpace &space = kernel.space;
  Type word = code.getI64Type();
  Dim length = Tensor(op.getInput()).size(0), room = kernel.domain().size(0);
  auto bitsFrom = [&](const Dim &first) {
    Lanes bits = Lanes::of(code, word, 0);
    space.vectorLoop(
        space.blockLength(length, first, block), bits,
        [&](const Dim &i, Mask mask) {
          Lanes flags =
              splat(kernel.elements.get(op.getInput(), first + i, mask));
          flags = mask ? flags & mask : flags;
          bits =
              bits | laneBits(flags)
                         << fromIndex(space.evaluate(i - space.lane()), word);
        });
    return bits;
  };

  kernel.forEachTask(1, floorDiv(length, 4) + 4 * room, [&](const Dim &) {
    Lanes state[] = {space.evaluate(0), {}};
    auto &[count, bits] = state;
    space.loop(ceilDiv(length, block), count, [&](const Dim &number) {
      bits = bitsFrom(number * block);
      code.loopWhile(
          state, [&] { return (bits != 0) & (count < space.evaluate(room)); },
          [&] {
            kernel.finish(space.name(count, room),
                          fromIndex(space.evaluate(number * block), word) +
                              bits.apply<math::CountTrailingZerosOp>(),
                          {});
            count = count + 1;
            bits = bits & (bits - 1);
          });
    });
    code.loop(count, space.evaluate(room), {}, [&](Lanes i) {
      kernel.finish(space.name(i, room), Lanes::of(code, word, 0), {});
    });
  });
}

} // namespace oc::codegen
