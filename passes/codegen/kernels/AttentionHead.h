// One matrix of the batch of an attention: what its two forms of loops share.

#pragma once

#include "passes/codegen/elements/KernelEmitter.h"

namespace oc::codegen {

/// The keys from `first` up to `end`, which is not before it.
struct KeySpan {
  Dim first, end;
  Dim length() const { return end - first; }
};

/// Rows in scratch memory, which are `pitch` apart.
struct ScratchRows {
  Buffer buffer;
  Dim pitch;
};

/// Consecutive queries.
struct Strip {
  Dim first, count;
};

class AttentionHead {
public:
  /// The kernel's anchor is an `nn.attention` or an `nn.partial_attention`. A
  /// strip has at most `maxRows` queries.
  AttentionHead(KernelEmitter &kernel, int64_t maxRows);

  /// Makes it the matrix of that number.
  void moveTo(const Dim &number) { index = nn::delinearize(number, batch); }
  Lanes read(Tensor matrix, const Dim &row, const Dim &column, Mask mask) {
    return kernel.elements.get(matrix, nn::join(index, {row, column}), mask);
  }

  /// The keys that any of the matrix's queries sees.
  KeySpan findAllKeys();
  /// Starts on a strip: copies its queries, and finds the keys of `span` that
  /// each sees. Returns those that any does. With `readsBias`, that leaves out
  /// what the bias hides at either end of a long row.
  KeySpan begin(const Strip &strip, const KeySpan &span, bool readsBias);
  /// Turns the strip's products with the keys of `span` into weights. Column 0
  /// is for the key `origin`, and each row has a vector to spare. The weights
  /// of any earlier span are then too large by `correctionOf` their row.
  void weigh(const Strip &strip, const KeySpan &span, const ScratchRows &scores,
             const Dim &origin);
  Lanes correctionOf(const Dim &row) const { return corrections.load(row); }
  /// Takes the strip's weighted sums through the epilogue, as that `part`. If
  /// `isEmpty`, the part has no keys instead.
  void finish(const Strip &strip, const ScratchRows &sums, const Dim &part,
              const Dim &isEmpty = 0);

  Tensor query, key, value;
  /// What it computes in.
  Type type;
  Shape batch;
  Index index;
  /// An `nn.attention` has one.
  Dim parts = 1;
  bool isPartial = false;
  /// The strip's queries, filled up with zeros to whole vectors.
  ScratchRows queries;

private:
  /// A span whose ends are in registers.
  using Bounds = std::array<Lanes, 2>;
  Bounds findSight(const Dim &row, const KeySpan &span);
  void skipHidden(const Dim &row, Bounds &sight);
  Bounds unite(const Dim &count, function_ref<Bounds(Dim)> sightOf);
  KeySpan name(const Bounds &bounds);
  KeySpan sightAt(const Dim &row, const KeySpan &span);
  Lanes score(Lanes product, const Dim &row, const Dim &column, Mask mask);

  KernelEmitter &kernel;
  IndexSpace &space;
  Tensor bias, firsts, ends;
  double scale = 1, cap = 0;
  bool zeroesNans = false;
  /// If set, `sights` has the span of each query of the strip.
  bool hasSights = false;
  Buffer sights, peaks, totals, corrections;
};

} // namespace oc::codegen
