// A few rows times a large matrix. Reading that matrix is
// the limit, so it is read once, in the order in which it lies. A task is a
// block of columns.

#pragma once

#include "passes/codegen/matmul/MatMulOperands.h"

namespace oc::codegen {

class ThinMatMul {
public:
  ThinMatMul(KernelEmitter &kernel, MatMulOperands &factors);

  Dim countTasks() const { return factors.batches * blocks; }
  /// Takes up to `most` tasks from `task` on, and returns how many.
  Dim emitTasks(const Dim &task, const Dim &most);

private:
  /// The columns of a task.
  struct Block {
    Dim batch, first, count;
  };
  /// For one row and packed weights: takes several panels side by side.
  void readPanels(const Block &block);
  /// Adds up the matrix's rows, each times its factor.
  void addRows(const Block &block);
  /// For a transposed one: takes the dot product with each of its columns.
  void takeDots(const Block &block);

  KernelEmitter &kernel;
  IndexSpace &space;
  MatMulOperands &factors;
  int64_t lanes, width;
  Dim blocks;
};

} // namespace oc::codegen
