// The function that is being generated, and its structured control flow.

#pragma once

#include "passes/target/Cpu.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"

namespace oc::codegen {

class Lanes;

/// Appends to a function's body. Ops are created in the order in which they
/// run, and one with regions is in place before its regions are filled, so that
/// what does not vary can be moved out of them at once.
class FunctionBuilder : public ImplicitLocOpBuilder {
public:
  FunctionBuilder(func::FuncOp function, const Cpu &target, int64_t lanes);

  /// A scalar or vector constant, which is made once for the function.
  Value constant(TypedAttr value);
  VectorType vectorOf(Type element) const {
    return VectorType::get(lanes, element);
  }
  /// True if `value` may be used at the insertion point.
  bool isVisible(Value value) const;

  /// Runs `body` for each counter in `[begin, end)`. `body` updates `carried`,
  /// which afterwards holds the last values.
  void loop(Lanes begin, Lanes end, MutableArrayRef<Lanes> carried,
            function_ref<void(Lanes)> body);
  /// The same for as long as `condition`, which reads `carried`, holds.
  void loopWhile(MutableArrayRef<Lanes> carried,
                 function_ref<Lanes()> condition, function_ref<void()> body);

  /// Runs `body`, which updates `carried`, only if a scalar `condition` holds.
  void when(Lanes condition, MutableArrayRef<Lanes> carried,
            function_ref<void()> body);
  /// Keeps loads and stores from moving past here. It costs no instruction.
  void keepOrder();
  /// Calls a function of the C library on each lane of `x`. `declareCallees`
  /// must follow.
  Lanes callLibm(StringRef name, Lanes x);

  const Cpu &target;
  /// The elements in every vector of this function. 1 means scalar code.
  const int64_t lanes;

private:
  func::FuncOp function;
  DenseMap<Attribute, Value> constants;
};

/// Declares the functions that `module` calls and does not have.
void declareCallees(ModuleOp module);

} // namespace oc::codegen
