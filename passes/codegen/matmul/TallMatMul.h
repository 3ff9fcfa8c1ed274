// A product whose columns only a call shows to be few. Ordinary tiles would be
// mostly empty, so these are one vector wide. With still fewer columns, vectors
// run along the depth. A task is a tile.

#pragma once

#include "passes/codegen/matmul/MatMulOperands.h"

namespace oc::codegen {

class TallMatMul {
public:
  TallMatMul(KernelEmitter &kernel, MatMulOperands &factors);

  /// Whether a call takes this form.
  Dim isUsed() const { return takesTiles + takesDots; }
  Dim countTasks() const { return factors.batches * tiles; }
  void emitTask(const Dim &task);

private:
  /// Copies the right operand into scratch memory, a vector's columns together.
  void stage(const Buffer &staged, const Dim &batch);
  void emitTile(const Dim &batch, const Dim &first);
  void emitDots(const Dim &batch, const Dim &first);

  KernelEmitter &kernel;
  IndexSpace &space;
  MatMulOperands &factors;
  Dim takesTiles = 0, takesDots = 0, tiles;
};

} // namespace oc::codegen
