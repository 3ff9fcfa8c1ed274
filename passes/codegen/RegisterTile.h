// The inner loop of every matrix product: a block of sums that stays in vector
// registers while rows of the right operand stream past it.

#pragma once

#include "passes/codegen/Buffer.h"

namespace oc::codegen {

struct TileShape {
  int64_t rows, vectors;

  /// The shape that covers a result of this size with the least waste.
  static TileShape choose(const Code &code, const Dim &rows,
                          const Dim &columns);
};

class RegisterTile {
public:
  /// The sums start at zero, in the type in which `element` is computed.
  RegisterTile(IndexSpace &space, TileShape shape, Type element);

  /// Adds the outer product of a column of scalars and a row of vectors.
  void accumulate(function_ref<Number(int64_t row)> left,
                  function_ref<Number(int64_t vector)> right);
  /// Loops in which the sums stay in registers.
  void loops(ArrayRef<Dim> counts, function_ref<void(Index)> body) {
    space.loops(counts, sums, body);
  }

  /// In memory the first row starts at `offset`, and rows are `pitch` apart.
  void load(const Buffer &buffer, const Dim &offset, const Dim &pitch);
  void store(const Buffer &buffer, const Dim &offset, const Dim &pitch) const;

  const TileShape shape;
  SmallVector<Number, 24> sums;

private:
  Dim offsetOf(size_t sum, const Dim &pitch) const;

  IndexSpace &space;
};

/// Covers `count` rows, between 1 and `fullRows`, with tiles of static heights.
/// They are one of the runs of `fullRows` into which `totalRows` is cut.
void coverRows(IndexSpace &space, const Dim &count, int64_t fullRows,
               const Dim &totalRows,
               function_ref<void(Dim first, int64_t rows)> emitTile);

} // namespace oc::codegen
