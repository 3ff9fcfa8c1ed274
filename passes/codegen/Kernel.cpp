#include "passes/codegen/Kernel.h"

#include "passes/codegen/Conversions.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace oc::codegen {

using namespace nn;

Kernel::Kernel(KernelOp op, func::FuncOp function, ArrayRef<Dim> symbols,
               const Target &target, int64_t lanes)
    : op(op), code(function, target, lanes), space(code), elements(space) {
  Operation *anchor = op.getAnchor();
  domainValue = anchor ? anchor->getResult(0) : op.getYielded();

  auto *argument = function.args_begin();
  for (Tensor operand : op.getBody()->getArguments())
    elements.setBuffer(operand, {space, *argument++, operand.elementType()});
  result = {space, *argument++, op.getType().getElementType()};
  for (const Dim &symbol : symbols)
    space.define(symbol, {code, *argument++});
  scratch = *argument++;
  firstTask = *argument++;
  endTask = *argument;
}

Buffer Kernel::viewScratch(Type element, const Dim &start, const Dim &count) {
  Value view = memref::ViewOp::create(code, Buffer::memrefType(element), scratch,
                                      space.evaluate(start).value(), space.evaluate(count).value());
  return {space, view, element};
}

Buffer Kernel::allocateScratch(Type element, const Dim &count) {
  // The first line is for `whenChanged`.
  Dim start = demands.scratchBytes == 0 ? Target::cacheLineBytes : demands.scratchBytes;
  demands.scratchBytes = start + ceilDiv(count * byteWidth(element), Target::cacheLineBytes) * Target::cacheLineBytes;
  return viewScratch(element, start, count);
}

Buffer Kernel::allocateFilled(Type element, const Dim &count, Number value) {
  Buffer buffer = allocateScratch(element, count);
  space.vectorLoop(count, {}, [&](const Dim &i, Mask mask) { buffer.store(i, value, mask); });
  return buffer;
}

void Kernel::forEachTask(const Dim &count, const Dim &work,
                         function_ref<void(Dim)> body) {
  demands.tasks = count * isLess(0, domain().numElements());
  demands.work = work;
  if (count == 1)
    return body(0);
  code.loop({code, firstTask}, {code, endTask}, {},
            [&](Number task) { body(space.name(task, count)); });
}

void Kernel::whenChanged(const Dim &key, function_ref<void()> prepare) {
  Buffer last = viewScratch(code.getI64Type(), 0, 1);
  Number mark = fromIndex(space.evaluate(key + 1), code.getI64Type());
  code.when(last.load(0) != mark, {}, [&] {
    last.store(0, mark);
    prepare();
  });
}

void Kernel::countProducts(const Dim &count, Type element) {
  (element.isInteger(8) ? demands.byteOperations : demands.operations) += 2 * count;
}

void Kernel::finish(ArrayRef<Dim> domainIndex, Number value, Mask mask) {
  Index index(domainIndex);
  elements.set(domain(), index, mask, value);
  // The epilogue's views are followed forwards, so that no index is inverted.
  DenseSet<Value> epilogue{domain()};
  for (Operation &inner : op.getBody()->without_terminator()) {
    if (llvm::none_of(inner.getOperands(),
                      [&](Value v) { return epilogue.contains(v); }))
      continue;
    Tensor output = inner.getResult(0);
    epilogue.insert(output);
    if (!isa<ViewOpInterface>(inner))
      continue;
    Tensor input = inner.getOperand(0);
    Number moved = elements.get(input, index, mask);
    if (auto transpose = dyn_cast<TransposeOp>(inner))
      index = Index(applyPermutation(index, transpose.getOrder()));
    else
      index = reshapeIndex(index, input.shape(), output.shape());
    elements.set(output, index, mask, moved);
  }
  Tensor yielded = op.getYielded();
  result.store(linearize(index, yielded.shape()),
               elements.get(yielded, index, mask), mask);
}

Demands Kernel::close() {
  func::ReturnOp::create(code);
  return demands;
}

} // namespace oc::codegen
