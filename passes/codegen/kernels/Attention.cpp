// Each call takes the form of attention that suits its number of queries.

#include "dialects/nn/AttentionParts.h"
#include "passes/codegen/kernels/DirectAttention.h"
#include "passes/codegen/kernels/Emitters.h"
#include "passes/codegen/kernels/PackedAttention.h"
#include "passes/target/Tuning.h"

namespace oc::codegen {

using namespace nn;

void emitAttention(KernelEmitter &kernel) {
  AttentionHead head(
      kernel,
      std::max(kernel.schedule.getRows() * tuning::stripsPerBlock, fewQueries));
  Dim isDirect = DirectAttention::suits(head), tasks;
  std::optional<DirectAttention> direct;
  std::optional<PackedAttention> packed;
  if (isDirect != 0) {
    direct.emplace(kernel, head);
    tasks += isDirect * head.parts;
  }
  if (isDirect != 1) {
    packed.emplace(kernel, head, 1 - isDirect);
    tasks += (1 - isDirect) * packed->countTasks();
  }

  // A cache may have room for far more keys than its parts hold.
  Dim keys = head.key.size(-1);
  keys = choose(isDirect,
                min(keys, head.parts * keysPerPart(head.query.size(-1))), keys);
  Dim heads = product(head.batch), rows = head.query.size(-2),
      sizes = head.query.size(-1) + head.value.size(-1);
  kernel.countProducts(heads * rows * keys * sizes, head.type);
  // Reading a key and its value takes about as long as four queries do.
  Dim work =
      floorDiv(heads * (rows + 4) * keys * (sizes + 32), 2 * kernel.code.lanes);
  kernel.forEachTask(heads * tasks, work, [&](const Dim &task) {
    if (direct)
      kernel.space.when(isDirect, {}, [&] { direct->emitTask(task); });
    if (packed)
      kernel.space.when(1 - isDirect, {}, [&] { packed->emitTask(task); });
  });
}

} // namespace oc::codegen
