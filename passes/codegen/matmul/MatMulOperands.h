// Reads the operands of a matmul or a direct convolution as those of a batch of
// matrix products.

#pragma once

#include "passes/codegen/elements/KernelEmitter.h"
#include "passes/schedule/MatMulForm.h"

namespace oc::codegen {

class MatMulOperands : public MatMulForm {
public:
  /// If the kernel's anchor is a convolution with padding, the input's channels
  /// must be contiguous in memory.
  static std::unique_ptr<MatMulOperands> of(KernelEmitter &kernel);
  virtual ~MatMulOperands() = default;

  /// Gives the left operand's elements for positions on the last summed axis.
  using RowReader = std::function<Lanes(Dim, Mask)>;
  /// Prepares to read one row, at a position on all other summed axes.
  virtual RowReader readRow(const Dim &batch, const Dim &row,
                            ArrayRef<Dim> outerDepth) = 0;
  Lanes readRight(const Dim &batch, ArrayRef<Dim> position, const Dim &column,
                  Mask mask);
  /// Whether a row may read anything but zeros at a position on the outer
  /// summed axes. Null where that is too often so to be worth testing.
  virtual Lanes readsInput(const Dim &row, ArrayRef<Dim> outerDepth) {
    return {};
  }
  /// Takes a finished sum through the kernel's epilogue.
  void finish(const Dim &batch, const Dim &row, const Dim &column, Lanes sum,
              Mask mask);

  /// Asks for the right operand's memory that is `ahead` of an element.
  void prefetchRight(const Dim &batch, ArrayRef<Dim> position,
                     const Dim &column, const Dim &ahead) {
    kernel.elements.prefetch(right, rightIndex(batch, position, column), ahead);
  }
  void prefetchLeft(const Dim &batch, const Dim &row, ArrayRef<Dim> position) {
    kernel.elements.prefetch(left, leftIndex(batch, row, position), 0);
  }
  void prefetchFinish(const Dim &batch, const Dim &row, const Dim &column) {
    kernel.prefetchFinish(resultIndex(batch, row, column));
  }

protected:
  MatMulOperands(KernelEmitter &kernel, Operation *anchor);
  Lanes read(Tensor tensor, Index index, int64_t depthAxis, Mask mask);

  /// It may lie in the padding.
  virtual Index leftIndex(const Dim &batch, const Dim &row,
                          ArrayRef<Dim> position) = 0;
  virtual Index rightIndex(const Dim &batch, ArrayRef<Dim> position,
                           const Dim &column) = 0;
  virtual Index resultIndex(const Dim &batch, const Dim &row,
                            const Dim &column) = 0;

  KernelEmitter &kernel;
};

} // namespace oc::codegen
