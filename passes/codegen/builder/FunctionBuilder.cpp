#include "passes/codegen/builder/FunctionBuilder.h"

#include "passes/codegen/builder/Lanes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace oc::codegen {

FunctionBuilder::FunctionBuilder(func::FuncOp function, const Cpu &target,
                                 int64_t lanes)
    : ImplicitLocOpBuilder(function.getLoc(), function.getContext()),
      target(target), lanes(lanes), function(function) {
  setInsertionPointToEnd(&function.front());
}

Value FunctionBuilder::constant(TypedAttr value) {
  Value &known = constants[value];
  if (!known) {
    InsertionGuard guard(*this);
    setInsertionPointToStart(&function.front());
    known = arith::ConstantOp::create(*this, value);
  }
  return known;
}

bool FunctionBuilder::isVisible(Value value) const {
  return value.getParentRegion()->isAncestor(getInsertionBlock()->getParent());
}

static SmallVector<Value> valuesOf(ArrayRef<Lanes> numbers) {
  return llvm::map_to_vector(numbers, [](const Lanes &n) { return n.value(); });
}

static void rebind(MutableArrayRef<Lanes> numbers, ValueRange values) {
  for (auto [number, value] : llvm::zip_equal(numbers, values))
    number = number.with(value);
}

/// Ends a region with `carried`, in the shapes that it had before the region.
static void yield(FunctionBuilder &code, ArrayRef<Lanes> carried,
                  TypeRange types) {
  SmallVector<Value> values;
  for (auto [number, type] : llvm::zip_equal(carried, types))
    values.push_back((isa<VectorType>(type) ? splat(number) : number).value());
  scf::YieldOp::create(code, values);
}

void FunctionBuilder::loop(Lanes begin, Lanes end,
                           MutableArrayRef<Lanes> carried,
                           function_ref<void(Lanes)> body) {
  auto op = scf::ForOp::create(*this, begin.value(), end.value(),
                               end.literal(1).value(), valuesOf(carried),
                               [](OpBuilder &, Location, Value, ValueRange) {});
  InsertionGuard guard(*this);
  setInsertionPointToEnd(op.getBody());
  rebind(carried, op.getRegionIterArgs());
  body(end.with(op.getInductionVar()));
  yield(*this, carried, op.getResultTypes());
  rebind(carried, op.getResults());
}

void FunctionBuilder::loopWhile(MutableArrayRef<Lanes> carried,
                                function_ref<Lanes()> condition,
                                function_ref<void()> body) {
  SmallVector<Value> starts = valuesOf(carried);
  auto op = scf::WhileOp::create(*this, ValueRange(starts).getTypes(), starts,
                                 nullptr, nullptr);
  InsertionGuard guard(*this);
  setInsertionPointToEnd(op.getBeforeBody());
  rebind(carried, op.getBeforeArguments());
  scf::ConditionOp::create(*this, condition().value(), op.getBeforeArguments());
  setInsertionPointToEnd(op.getAfterBody());
  rebind(carried, op.getAfterArguments());
  body();
  yield(*this, carried, op.getResultTypes());
  rebind(carried, op.getResults());
}

void FunctionBuilder::when(Lanes condition, MutableArrayRef<Lanes> carried,
                           function_ref<void()> body) {
  SmallVector<Value> before = valuesOf(carried);
  auto op = scf::IfOp::create(*this, ValueRange(before).getTypes(),
                              condition.value(), /*addThenBlock=*/true,
                              /*addElseBlock=*/!carried.empty());
  InsertionGuard guard(*this);
  setInsertionPointToEnd(op.thenBlock());
  body();
  yield(*this, carried, op.getResultTypes());
  if (carried.empty())
    return;
  setInsertionPointToEnd(op.elseBlock());
  scf::YieldOp::create(*this, before);
  rebind(carried, op.getResults());
}

void FunctionBuilder::keepOrder() {
  LLVM::FenceOp::create(*this, LLVM::AtomicOrdering::seq_cst, "singlethread");
}

Lanes FunctionBuilder::callLibm(StringRef name, Lanes x) {
  auto call = [&](Value argument) {
    return func::CallOp::create(*this, name, x.type(), argument).getResult(0);
  };
  if (!x.isVector())
    return x.with(call(x.value()));
  Value result = x.value();
  for (int64_t lane = 0; lane < lanes; ++lane)
    result = vector::InsertOp::create(
        *this, call(vector::ExtractOp::create(*this, x.value(), lane)), result,
        lane);
  return x.with(result);
}

void declareCallees(ModuleOp module) {
  SymbolTable symbols(module);
  module.walk([&](func::CallOp call) {
    if (symbols.lookup(call.getCallee()))
      return;
    auto callee = func::FuncOp::create(module.getLoc(), call.getCallee(),
                                       call.getCalleeType());
    callee.setPrivate();
    symbols.insert(callee, module.getBody()->begin());
  });
}

} // namespace oc::codegen
