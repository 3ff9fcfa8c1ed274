#include "passes/codegen/elements/KernelEmitter.h"

#include "dialects/nn/Queries.h"
#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/elements/Pointwise.h"
#include "passes/target/Tuning.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace oc::codegen {

using namespace nn;

KernelEmitter::KernelEmitter(KernelOp op, func::FuncOp function,
                             ArrayRef<Dim> symbols, const Cpu &target)
    : op(op), schedule(op.getScheduleAttr()),
      code(function, target, schedule.getLanes()), space(code), elements(space),
      domainValue(op.getDomain()), epilogue(op.getEpilogue()) {
  auto *argument = function.args_begin();
  for (Tensor operand : op.getBody()->getArguments())
    elements.setBuffer(operand, {space, *argument++, operand.elementType()});
  result = {space, *argument++, op.getType().getElementType()};
  for (Tensor byproduct : op.getByproducts())
    byproducts.push_back({space, *argument++, byproduct.elementType()});
  for (const Dim &symbol : symbols)
    space.define(symbol, {code, *argument++});
  scratch = *argument++;
  firstTask = *argument++;
  endTask = *argument;
}

Buffer KernelEmitter::viewScratch(Type element, const Dim &start,
                                  const Dim &count) {
  Value view = memref::ViewOp::create(code, Buffer::memrefType(element),
                                      scratch, space.evaluate(start).value(),
                                      space.evaluate(count).value());
  return {space, view, element};
}

Buffer KernelEmitter::allocateScratch(Type element, const Dim &count) {
  // The first line is for `whenChanged`.
  Dim start =
      demands.scratchBytes == 0 ? tuning::cacheLineBytes : demands.scratchBytes;
  demands.scratchBytes =
      start + ceilDiv(count * byteWidth(element), tuning::cacheLineBytes) *
                  tuning::cacheLineBytes;
  return viewScratch(element, start, count);
}

Buffer KernelEmitter::allocateFilled(Type element, const Dim &count,
                                     Lanes value) {
  Buffer buffer = allocateScratch(element, count);
  space.vectorLoop(count, {}, [&](const Dim &i, Mask mask) {
    buffer.store(i, value, mask);
  });
  return buffer;
}

void KernelEmitter::setTasks(const Dim &count, const Dim &work) {
  demands.tasks = count * isLess(0, domain().numElements());
  demands.work = work;
}

void KernelEmitter::forEachRun(const Dim &count, const Dim &work,
                               function_ref<Dim(Dim, Dim)> body) {
  setTasks(count, work);
  if (count == 1)
    return void(body(0, 1));
  Lanes next(code, firstTask), end(code, endTask);
  code.loopWhile(
      next, [&] { return next < end; },
      [&] {
        next = next + space.evaluate(body(space.name(next, count),
                                          space.name(end - next, count + 1)));
      });
}

void KernelEmitter::forEachTask(const Dim &count, const Dim &work,
                                function_ref<void(Dim)> body) {
  setTasks(count, work);
  if (count == 1)
    return body(0);
  code.loop({code, firstTask}, {code, endTask}, {},
            [&](Lanes task) { body(space.name(task, count)); });
}

void KernelEmitter::whenChanged(const Dim &key, function_ref<void()> prepare) {
  Buffer last = viewScratch(code.getI64Type(), 0, 1);
  Lanes mark = fromIndex(space.evaluate(key + 1), code.getI64Type());
  code.when(last.load(0) != mark, {}, [&] {
    last.store(0, mark);
    prepare();
  });
}

void KernelEmitter::countProducts(const Dim &count, Type element) {
  (element.isInteger(8) ? demands.byteOperations : demands.operations) +=
      2 * count;
}

/// Where a view of the epilogue puts the element at `index`. Such views are
/// followed forwards, so that no index is inverted.
static Index moveThrough(Operation *view, const Index &index) {
  if (auto transpose = dyn_cast<TransposeOp>(view))
    return Index(applyPermutation(index, transpose.getOrder()));
  return reshapeIndex(index, Tensor(view->getOperand(0)).shape(),
                      Tensor(view->getResult(0)).shape());
}

Dim KernelEmitter::resultOffset(Index index) {
  if (auto insert = op.getYielded().getDefiningOp<InsertOp>())
    for (auto [position, start] :
         llvm::zip(index, insert.getStarts().getValues()))
      position += start;
  return linearize(index, shapeOf(op.getType()));
}

void KernelEmitter::prefetchFinish(ArrayRef<Dim> domainIndex) {
  Index index(domainIndex);
  for (Operation *inner : epilogue) {
    if (isa<ViewOpInterface>(inner))
      index = moveThrough(inner, index);
    if (!isPointwise(inner))
      continue;
    for (Tensor operand : inner->getOperands())
      if (Tensor source = stripViews(operand);
          isa<BlockArgument>(source) &&
          source.numElements() == operand.numElements())
        elements.locate(operand, index).prefetch();
  }
  result.prefetch(resultOffset(index));
  for (const Buffer &byproduct : byproducts)
    byproduct.prefetch(resultOffset(index));
}

void KernelEmitter::finish(ArrayRef<Dim> domainIndex, Lanes value, Mask mask) {
  Index index(domainIndex);
  elements.set(domain(), index, mask, value);
  for (Operation *view :
       llvm::make_filter_range(epilogue, llvm::IsaPred<ViewOpInterface>)) {
    Lanes moved = elements.get(view->getOperand(0), index, mask);
    index = moveThrough(view, index);
    elements.set(view->getResult(0), index, mask, moved);
  }
  Dim offset = resultOffset(index);
  result.store(offset, elements.get(op.getStored(), index, mask), mask);
  for (auto [buffer, yielded] :
       llvm::zip_equal(byproducts, op.getAllYielded().drop_front()))
    buffer.store(offset, elements.get(yielded, index, mask), mask);
}

bool KernelEmitter::hasShortEpilogue() const {
  return std::ssize(epilogue) <= tuning::maxRepeatedOps &&
         llvm::all_of(epilogue, [&](Operation *inner) {
           return isa<AddOp, MulOp, MinOp, MaxOp>(inner) ||
                  isQuickRounding(inner, code.target);
         });
}

Demands KernelEmitter::close() {
  func::ReturnOp::create(code);
  return demands;
}

} // namespace oc::codegen
