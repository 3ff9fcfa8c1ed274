// Many rows times a matrix whose columns only a call shows to be few. Ordinary
// tiles would be mostly empty, so these are one vector wide. A task is a tile.

#pragma once

#include "passes/codegen/matmul/MatMulOperands.h"

namespace oc::codegen {

class TallMatMul {
public:
  TallMatMul(KernelEmitter &kernel, MatMulOperands &factors);

  /// Whether a call takes this form.
  const Dim &isUsed() const { return suits; }
  Dim countTasks() const { return factors.batches * tiles; }
  void emitTask(const Dim &task);

private:
  /// Copies the right operand into scratch memory, a vector's columns together.
  void stage(const Buffer &staged, const Dim &batch);

  KernelEmitter &kernel;
  IndexSpace &space;
  MatMulOperands &factors;
  Dim suits = 0, tiles;
};

} // namespace oc::codegen
