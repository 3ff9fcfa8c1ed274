// Attention for many queries. A task is a strip of them. A thread packs a
// head's keys and values into panels when it comes to that head. For each strip
// it computes the scores of the keys that the strip sees, turns them into
// weights in place, and multiplies those by the values. Keys that outgrow the
// cache are packed and taken a block at a time, by a strip that is several
// tiles high.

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
  Dim countTasks() const { return nn::ceilDiv(head.query.size(-2), stripRows); }
  void emitTask(const Dim &task);

private:
  /// A matrix in scratch memory, in panels that are a tile wide. The columns
  /// that fill up the last panel are zero.
  struct Panels {
    Buffer buffer;
    Dim rows, count;
    /// Where in the matrix they begin.
    Dim firstRow, firstColumn;
  };
  /// The rows and the panels of such a matrix that are needed.
  struct Part {
    KeySpan rows, panels;
  };

  /// Packs `span`, or all keys unless `isLong`, if `number` has changed.
  void packBlock(const Dim &number, const KeySpan &span);
  Dim offsetIn(const Panels &panels, const Dim &row, const Dim &column) const;
  Part keysIn(const KeySpan &span);
  Part valuesIn(const KeySpan &span) const { return {span, {0, values.count}}; }
  void pack(Tensor matrix, const Panels &panels, const Part &part);
  void packRows(Tensor matrix, const Panels &panels, const Part &part);
  void packColumns(Tensor matrix, const Panels &panels, const Part &part);
  /// Column 0 of `left` is for the row `origin`. `finish` gets each tile, with
  /// its first row and column.
  void multiply(const Strip &strip, const ScratchRows &left, const Dim &origin,
                const Panels &panels, const Part &part,
                function_ref<void(RegisterTile &, Dim, Dim)> finish);
  /// Adds the keys of `span` to the strip's sums. Unless `isLater`, there are
  /// none yet.
  void attend(const Strip &strip, const KeySpan &span, const Dim &isLater);

  KernelEmitter &kernel;
  IndexSpace &space;
  AttentionHead &head;
  TileShape shape;
  int64_t lanes, width;
  Panels keys, values;
  Dim isLong, stripRows, blockKeys;
  Buffer square;
  ScratchRows scores, sums;
};

} // namespace oc::codegen
