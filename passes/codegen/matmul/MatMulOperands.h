// A matmul or a direct convolution, seen as a batch of matrix products.

#pragma once

#include "passes/codegen/elements/KernelEmitter.h"

namespace oc::codegen {

class MatMulOperands {
public:
  static std::unique_ptr<MatMulOperands> of(KernelEmitter &kernel,
                                            nn::MatMulOp op);
  /// If it has padding, the input's channels must be contiguous in memory.
  static std::unique_ptr<MatMulOperands> of(KernelEmitter &kernel,
                                            nn::ConvOp op);
  virtual ~MatMulOperands() = default;

  /// Gives the left operand's elements for positions on the last summed axis.
  using RowReader = std::function<Lanes(Dim, Mask)>;
  /// Prepares to read one row, at a position on all other summed axes.
  virtual RowReader readRow(const Dim &batch, const Dim &row,
                            ArrayRef<Dim> outerDepth) = 0;
  Lanes readRight(const Dim &batch, ArrayRef<Dim> position, const Dim &column,
                  Mask mask);
  /// Takes a finished sum through the kernel's epilogue.
  void finish(const Dim &batch, const Dim &row, const Dim &column, Lanes sum,
              Mask mask);

  void prefetchFinish(const Dim &batch, const Dim &row, const Dim &column) {
    kernel.prefetchFinish(resultIndex(batch, row, column));
  }

  Tensor left, right;
  /// The view of packed weights that `right` is or is widened from, or null.
  nn::UnpackOp packed;
  /// True if a vector of `right` may be read past its last column.
  bool hasWholeVectors = false;
  /// What the products are added in.
  Type sumType;
  /// If set, a step along the depth is a 32-bit word of four bytes.
  bool inWords = false;
  /// If set, those of `right` are first split into two words of 16-bit pairs.
  bool splitsWords = false;
  /// The steps along the depth that take their weights from the same word.
  int64_t fieldsPerWord = 1;
  /// True if finding a row is cheap. For a window it takes divisions and tests.
  bool hasEvenRows = true;
  Dim batches, rows, columns;
  /// The axes that are summed over.
  Shape depth;

protected:
  MatMulOperands(KernelEmitter &kernel, Tensor left, Tensor right);
  Lanes read(Tensor tensor, Index index, int64_t depthAxis, Mask mask);

  virtual Index rightIndex(const Dim &batch, ArrayRef<Dim> position,
                           const Dim &column) = 0;
  virtual Index resultIndex(const Dim &batch, const Dim &row,
                            const Dim &column) = 0;

  KernelEmitter &kernel;
};

} // namespace oc::codegen
