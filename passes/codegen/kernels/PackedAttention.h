// Attention for many queries. A task is a strip of them. A thread packs a
// head's keys and values into panels when it comes to that head. For each strip
// it computes the scores of the keys that the strip sees, turns them into
// weights in place, and multiplies those by the values.

#pragma once

#include "passes/codegen/kernels/AttentionHead.h"
#include "passes/codegen/matmul/RegisterTile.h"

namespace oc::codegen {

class PackedAttention {
public:
  /// It takes scratch memory only in the calls in which `isUsed`.
  PackedAttention(KernelEmitter &kernel, AttentionHead &head,
                  const Dim &isUsed);

  /// The tasks of one head.
  Dim countTasks() const {
    return nn::ceilDiv(head.query.size(-2), shape.rows);
  }
  void emitTask(const Dim &task);

private:
  /// A matrix in scratch memory, in panels that are a tile wide. The columns
  /// that fill up the last panel are zero.
  struct Panels {
    Buffer buffer;
    Dim rows, count;
  };
  /// The rows and the panels of such a matrix that are needed.
  struct Part {
    KeySpan rows, panels;
  };

  Panels allocatePanels(Tensor matrix, const Dim &isUsed);
  Dim offsetIn(const Panels &panels, const Dim &row, const Dim &column) const;
  Part keysIn(const KeySpan &span);
  Part valuesIn(const KeySpan &span) const { return {span, {0, values.count}}; }
  void pack(Tensor matrix, const Panels &panels, const Part &part);
  void packRows(Tensor matrix, const Panels &panels, const Part &part);
  void packColumns(Tensor matrix, const Panels &panels, const Part &part);
  void multiply(const Strip &strip, const ScratchRows &left,
                const Panels &panels, const Part &part,
                const ScratchRows &result);

  KernelEmitter &kernel;
  IndexSpace &space;
  AttentionHead &head;
  TileShape shape;
  int64_t lanes, width;
  Panels keys, values;
  Buffer square;
  ScratchRows scores, sums;
};

} // namespace oc::codegen
