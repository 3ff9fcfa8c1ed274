// One task, which takes a step for each flag that is set.

#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/builder/TruePositions.h"
#include "passes/codegen/kernels/Emitters.h"

namespace oc::codegen {

using namespace nn;

void emitNonZero(KernelEmitter &kernel, NonZeroOp op) {
  FunctionBuilder &code = kernel.code;
  IndexSpace &space = kernel.space;
  Type word = code.getI64Type();
  Dim length = Tensor(op.getInput()).size(0), room = kernel.domain().size(0);
  auto isSet = [&](const Dim &i, Mask mask) {
    return kernel.elements.get(op.getInput(), i, mask);
  };
  kernel.forEachTask(1, floorDiv(length, 4) + 4 * room, [&](const Dim &) {
    Lanes count = space.evaluate(0);
    forEachTrue(space, length, isSet, count, [&](const Dim &i) {
      code.when(count < space.evaluate(room), count, [&] {
        kernel.finish(space.name(count, room),
                      fromIndex(space.evaluate(i), word), {});
        count = count + 1;
      });
    });
    code.loop(count, space.evaluate(room), {}, [&](Lanes i) {
      kernel.finish(space.name(i, room), Lanes::of(code, word, 0), {});
    });
  });
}

} // namespace oc::codegen
