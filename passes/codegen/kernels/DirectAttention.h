// Attention for few queries, which reads the keys and values where they lie. A
// task is one part of a head's keys, for all its queries. It cuts them into
// the CPU's number of streams and reads those side by side. Each round takes a
// key for each lane, an equal number from each stream.

#pragma once

#include "passes/codegen/kernels/AttentionHead.h"
#include "passes/codegen/matmul/RegisterTile.h"

namespace oc::codegen {

class DirectAttention {
public:
  /// 1 for the calls that it serves.
  static Dim suits(const AttentionHead &head);

  DirectAttention(KernelEmitter &kernel, AttentionHead &head);
  void emitTask(const Dim &task);

private:
  /// The place in the span of the key for a lane. The last few are past its
  /// end.
  Dim placeOf(const Dim &round, const Dim &stream, int64_t step) const {
    return (stream * rounds + round) * steps + step;
  }
  /// The key that is read for such a place.
  Dim keyAt(const Dim &place);
  /// Only a single stream gains by this.
  void prefetch(Tensor cache, const Dim &row, const Dim &column);
  void scoreRound(const Dim &round);
  void sumTile(const Dim &round, const Dim &firstRow, int64_t rows,
               const Dim &block);
  void sumValues();

  KernelEmitter &kernel;
  IndexSpace &space;
  AttentionHead &head;
  /// A round takes `steps` keys from each stream.
  int64_t lanes, streams, steps;
  Strip strip;
  /// The tile of the values' sums.
  TileShape shape;
  ScratchRows keys, scores, sums;
  /// The task's.
  KeySpan span;
  Dim rounds;
};

} // namespace oc::codegen
