// Attention for few queries, which reads the keys and values where they lie. A
// task is one part of a head's keys, for all its queries. The heads of a part
// follow one another, since a cache may hold their rows side by side.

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
  /// A vector of the key at a position in a run of as many keys as lanes.
  using KeyReader = function_ref<Lanes(int64_t key, Dim column, Mask mask)>;

  void prefetch(Tensor matrix, const Index &matrixIndex, const Dim &key);
  void scoreRun(const Dim &offset, KeyReader readKey);
  void scoreKeys(const KeySpan &span);
  void sumValues(const KeySpan &span, function_ref<void(Dim)> onKey);

  KernelEmitter &kernel;
  IndexSpace &space;
  AttentionHead &head;
  int64_t lanes;
  Strip strip;
  /// The tile of the values' sums.
  TileShape shape;
  ScratchRows keys, scores, sums;
};

} // namespace oc::codegen
