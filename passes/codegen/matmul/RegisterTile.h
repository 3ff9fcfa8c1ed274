// The inner loop of every matrix product: a block of sums that stays in vector
// registers while rows of the right operand stream past it.

#pragma once

#include "passes/codegen/builder/Buffer.h"

namespace oc::codegen {

struct TileShape {
  int64_t rows, vectors;

  /// The columns of each vector in a row. A tile that reaches past the last
  /// vector of `count` columns computes that one again.
  Index columnsFrom(IndexSpace &space, const Dim &firstVector,
                    const Dim &count) const;
};

/// A vector of the right operand, in the registers from which it is multiplied.
using Prepared = SmallVector<Lanes, 2>;

class RegisterTile {
public:
  /// The sums start at zero, in the type in which `element` is computed.
  /// With `inWords`, the factors are words of bytes, or of bf16 for floats.
  RegisterTile(IndexSpace &space, TileShape shape, Type element,
               bool inWords = false);

  /// Adds the outer product of a column of scalars and a row of vectors.
  void accumulate(function_ref<Lanes(int64_t row)> left,
                  function_ref<Prepared(int64_t vector)> right);
  /// Loops in which the sums stay in registers.
  void loops(ArrayRef<Dim> counts, function_ref<void(Index)> body) {
    space.loops(counts, sums, body);
  }

  /// The innermost of those loops.
  void steps(const Dim &count, function_ref<void(Dim)> body);

  /// In memory the first row starts at `offset`, and rows are `pitch` apart.
  void load(const Buffer &buffer, const Dim &offset, const Dim &pitch);
  void store(const Buffer &buffer, const Dim &offset, const Dim &pitch) const;

  const TileShape shape;
  SmallVector<Lanes, 24> sums;

private:
  Dim offsetOf(size_t sum, const Dim &pitch) const;

  IndexSpace &space;
  bool inWords;
};

/// Covers `fullRows` rows from `firstRow`, a multiple of that, or as many as
/// are left of `totalRows`, with tiles of static heights. `first` counts from
/// there.
void coverRows(IndexSpace &space, const Dim &firstRow, const Dim &totalRows,
               int64_t fullRows,
               function_ref<void(Dim first, int64_t rows)> emitTile);

} // namespace oc::codegen
