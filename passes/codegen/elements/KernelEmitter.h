// The function for one `nn.kernel`: what every schedule of its loops shares.

#pragma once

#include "passes/codegen/elements/ElementEmitter.h"

namespace oc::codegen {

/// The operands of `rt.launch` that describe a kernel's
/// demands.
struct Demands {
  Dim tasks, work, scratchBytes, operations, byteOperations;
};

class KernelEmitter {
public:
  /// `function` has the arguments that `rt.launch` passes, with `symbols` as
  /// its sizes, and an empty body.
  KernelEmitter(nn::KernelOp op, func::FuncOp function, ArrayRef<Dim> symbols,
                const Cpu &target);

  Tensor domain() const { return domainValue; }

  /// Memory that belongs to this thread for as long as the function runs.
  Buffer allocateScratch(Type element, const Dim &count);
  /// The same, with every element set to `value`.
  Buffer allocateFilled(Type element, const Dim &count, Lanes value);

  /// Runs `body` for this thread's share of `count` independent tasks, which
  /// take about `work` cycles in all.
  void forEachTask(const Dim &count, const Dim &work,
                   function_ref<void(Dim)> body);
  /// The same for a `body` that takes consecutive tasks together. It is given
  /// the first and how many it may take, and returns how many it took.
  void forEachRun(const Dim &count, const Dim &work,
                  function_ref<Dim(Dim first, Dim most)> body);

  /// Runs `prepare`, which fills scratch memory, unless this thread's last task
  /// had the same `key`. One launch reaches at most one use of this.
  void whenChanged(const Dim &key, function_ref<void()> prepare);

  /// Notes for the profile that the kernel multiplies and adds this often, on
  /// factors of the type `element`.
  void countProducts(const Dim &count, Type element);

  /// Takes the elements of `domain()` at `index` through the epilogue, and
  /// stores them.
  void finish(ArrayRef<Dim> index, Lanes value, Mask mask);
  /// True if the epilogue is so short that it may be generated for each sum.
  bool hasShortEpilogue() const;
  /// Asks for the memory that `finish` will touch at `index`, which is the same
  /// in all lanes, except for operands that repeat.
  void prefetchFinish(ArrayRef<Dim> index);

  /// Ends the function.
  Demands close();

  nn::KernelOp op;
  const nn::ScheduleAttr schedule;
  FunctionBuilder code;
  IndexSpace space;
  ElementEmitter elements;
  /// Only a kernel without an epilogue may use this in place of `finish`.
  Buffer result;

  /// Where the element of what is stored at `index` goes in the result.
  Dim resultOffset(Index index);

private:
  Buffer viewScratch(Type element, const Dim &start, const Dim &count);
  void setTasks(const Dim &count, const Dim &work);

  SmallVector<Buffer, 1> byproducts;
  Tensor domainValue;
  SetVector<Operation *> epilogue;
  Value scratch, firstTask, endTask;
  Demands demands;
};

} // namespace oc::codegen
