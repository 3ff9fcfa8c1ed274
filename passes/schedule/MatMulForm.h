// A matmul or a direct convolution, seen as a batch of matrix products.

#pragma once

#include "dialects/nn/Ops.h"
#include "dialects/symbolic/Indexing.h"
#include "passes/target/Cpu.h"

namespace oc::codegen {

/// A sum that is taken in several passes: a grid of them, each of shape
/// `depth`. Where the whole is dynamic, the last may be shorter.
struct Passes {
  nn::Shape grid, depth;
  nn::Dim count = 1;
};

struct MatMulForm {
  /// `anchor` is an `nn.matmul` or an `nn.conv` in a kernel.
  MatMulForm(Operation *anchor, const Cpu &target, int64_t lanes);

  /// A right operand that takes work to read is staged: a slab of it is put in
  /// scratch memory, each vector in this many parts. Otherwise there are none.
  int64_t countStagedParts(int64_t tileRows) const;
  /// Whether a call has so few rows that reading `right` is the limit, and
  /// tiles of that size would read it badly.
  nn::Dim isThin(int64_t tileRows, int64_t tileColumns) const;
  /// Makes each pass a run of about `steps` consecutive steps, if the sizes
  /// have such divisors. With 0, or a dynamic window, there is one pass.
  Passes splitDepth(int64_t steps) const;

  nn::Tensor left, right;
  /// The view of packed weights that `right` is or is widened from, or null.
  nn::UnpackOp packed;
  /// True for a large matrix of floats that is not packed, and whose rows, or
  /// else columns, are contiguous.
  bool isStreamed = false, isTransposed = false;
  /// True if the terms whose left factor is zero may be left out.
  bool isSparse = false;
  /// True if a vector of `right` may be read past its last column.
  bool hasWholeVectors = false;
  /// What the products are added in.
  Type sumType;
  /// If set, a step along the depth is a 32-bit word: four bytes, or two bf16.
  bool inWords = false;
  int64_t elementsPerStep = 1;
  /// If set, those of `right` are first split in two: into words of 16-bit
  /// pairs, or into floats.
  bool splitsWords = false;
  /// The steps along the depth that take their weights from the same word.
  int64_t fieldsPerWord = 1;
  /// True if finding a row is cheap. For a window it takes divisions and tests.
  bool hasEvenRows = true;
  /// The axes of the result that count as the batch, and as its rows. The batch
  /// of a convolution is its groups.
  nn::Shape batchShape, rowShape;
  nn::Dim batches, rows, columns;
  /// The axes that are summed over.
  nn::Shape depth;
};

} // namespace oc::codegen
