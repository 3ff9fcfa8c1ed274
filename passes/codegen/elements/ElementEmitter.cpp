#include "passes/codegen/elements/ElementEmitter.h"

#include "dialects/nn/Queries.h"
#include "dialects/nn/Window.h"
#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/elements/Pointwise.h"
#include "passes/codegen/elements/Reduction.h"

#include "llvm/ADT/TypeSwitch.h"

namespace oc::codegen {

using namespace nn;

void ElementEmitter::setBuffer(Tensor operand, Buffer buffer) {
  // LLVM would not take such a load out of a loop that stores.
  if (operand.numElements() == 1)
    scalars[operand] = buffer.load(0);
  buffers[operand] = buffer;
}

void ElementEmitter::set(Tensor tensor, ArrayRef<Dim> index, Mask mask,
                         Lanes value) {
  known[tensor].push_back({Index(index), mask.value(), value});
}

Lanes ElementEmitter::get(Tensor tensor, ArrayRef<Dim> index, Mask mask) {
  if (Lanes scalar = scalars.lookup(tensor))
    return scalar;
  for (const Known &earlier : llvm::reverse(known[tensor]))
    if (earlier.mask == mask.value() && ArrayRef(earlier.index) == index &&
        code.isVisible(earlier.value.value()))
      return earlier.value;

  Lanes value;
  if (Operation *op = tensor.getDefiningOp()) {
    Location outer = code.getLoc();
    code.setLoc(op->getLoc());
    value = compute(op, index, mask);
    code.setLoc(outer);
  } else {
    value = bufferOf(tensor).load(linearize(index, tensor.shape()), mask);
  }
  set(tensor, index, mask, value);
  return value;
}

Address ElementEmitter::locate(Tensor tensor, Index index) const {
  while (auto view = tensor.getDefiningOp<ViewOpInterface>()) {
    index = view.getSourceIndex(index);
    tensor = view->getOperand(0);
  }
  return {bufferOf(tensor), linearize(index, tensor.shape())};
}

void ElementEmitter::prefetch(Tensor tensor, ArrayRef<Dim> index,
                              const Dim &ahead) const {
  Operation *op = tensor.getDefiningOp();
  if (!op)
    bufferOf(tensor).prefetch(linearize(index, tensor.shape()) + ahead,
                              /*isSoon=*/true);
  else if (auto view = dyn_cast<ViewOpInterface>(op))
    prefetch(op->getOperand(0), view.getSourceIndex(index), ahead);
  else if (isa<CastOp>(op))
    prefetch(op->getOperand(0), index, ahead);
}

Lanes ElementEmitter::fillOf(ConvOp op) {
  return op.getFill() ? get(op.getFill(), {})
                      : Lanes::of(code, Tensor(op.getInput()).elementType(), 0);
}

Lanes ElementEmitter::compute(Operation *op, ArrayRef<Dim> index, Mask mask) {
  Type element = Tensor(op->getResult(0)).elementType();
  auto rounded = [&](Lanes sum) { return roundTo(sum, element); };
  return TypeSwitch<Operation *, Lanes>(op)
      .Case([&](ViewOpInterface view) {
        return get(op->getOperand(0), view.getSourceIndex(index), mask);
      })
      .Case([&](PReluOp prelu) {
        return computePointwise(
            op, {get(prelu.getInput(), index, mask),
                 get(prelu.getSlope(), index[prelu.getAxis()], mask)});
      })
      .Case(
          [&](IotaOp) { return fromIndex(space.evaluate(index[0]), element); })
      .Case([&](ConstantOp constant) { return computeConstant(constant); })
      .Case([&](DimOp dim) { return computeDim(dim, index); })
      .Case([&](ConcatOp concat) { return computeConcat(concat, index, mask); })
      .Case([&](GatherOp gather) { return computeGather(gather, index, mask); })
      .Case([&](FieldsOp fields) { return computeFields(fields, index, mask); })
      .Case(
          [&](PoolOp pool) { return rounded(computePool(pool, index, mask)); })
      .Case([&](ReduceOp reduce) {
        return rounded(computeReduce(reduce, index, mask));
      })
      .Case([&](MatMulOp matmul) {
        return rounded(computeMatMul(matmul, index, mask));
      })
      .Case(
          [&](ConvOp conv) { return rounded(computeConv(conv, index, mask)); })
      .Default([&](Operation *) {
        auto operandsOf = [&](Operation *user) {
          return llvm::map_to_vector(user->getOperands(), [&](Value operand) {
            return get(operand, index, mask);
          });
        };
        if (QuantizeOp undone = findUndone(op))
          return computeRoundTrip(undone, operandsOf(undone));
        if (auto [value, gate] = matchGated(op); gate) {
          Lanes x = get(value, index, mask);
          return computeGated(x, get(gate, index, mask));
        }
        return computePointwise(op, operandsOf(op));
      });
}

Lanes ElementEmitter::shapedFor(ArrayRef<Dim> index, Lanes x) {
  return space.varies(index) ? splat(x) : x;
}

void ElementEmitter::where(Lanes condition, Mask mask,
                           MutableArrayRef<Lanes> carried,
                           function_ref<void(Mask)> body) {
  if (!condition)
    return body(mask);
  if (!condition.isVector())
    return code.when(condition, carried, [&] { body(mask); });
  Mask active = mask ? mask & condition : condition;
  code.when(anyLane(active), carried, [&] {
    SmallVector<Lanes> before(carried);
    body(active);
    for (auto [value, old] : llvm::zip_equal(carried, before))
      value = select(active, value, old);
  });
}

Lanes ElementEmitter::computeConstant(ConstantOp op) {
  auto value = cast<DenseElementsAttr>(op.getValue());
  Type element = value.getElementType();
  if (isSmallType(element))
    return Lanes::of(code, element, value.getRawData().front());
  if (isa<FloatType>(element))
    return Lanes::of(code, element,
                     value.getSplatValue<FloatAttr>().getValueAsDouble());
  return Lanes::of(code, element, value.getSplatValue<APInt>().getSExtValue());
}

Lanes ElementEmitter::computeDim(DimOp op, ArrayRef<Dim> index) {
  Lanes position = space.evaluate(linearize(index, shapeOf(op.getType())));
  ArrayRef<Dim> values = op.getElements().getValues();
  Dim first = values.empty() ? 0 : values.front();
  Lanes result = space.evaluate(first);
  for (auto [number, value] : llvm::enumerate(values))
    if (value != first)
      result = select(position == number, space.evaluate(value), result);
  return fromIndex(result, op.getType().getElementType());
}

Lanes ElementEmitter::computeConcat(ConcatOp op, ArrayRef<Dim> index,
                                    Mask mask) {
  Lanes result =
      shapedFor(index, Lanes::of(code, op.getType().getElementType(), 0));
  Index source(index);
  Dim &position = source[op.getAxis()];
  for (Tensor input : op.getInputs()) {
    Dim size = input.size(static_cast<int64_t>(op.getAxis()));
    Dim inside = isLess(-1, position) * isLess(position, size);
    // A vector that cannot straddle the input's ends is tested as a whole.
    auto [uniform, stride, irregular] = space.split(position);
    if (stride == 1 && irregular == 0 && mod(uniform, code.lanes) == 0 &&
        mod(size, code.lanes) == 0)
      inside = isLess(-1, uniform) * isLess(uniform, size);
    if (space.varies(inside) && stride == 1 && irregular == 0 && !mask) {
      // Whether any lane is inside takes only scalars to find.
      space.when(isLess(-code.lanes, uniform) * isLess(uniform, size) *
                     isLess(0, size),
                 result, [&] {
                   Mask active = space.below(position, size);
                   if (!provablyAtMost(0, position)) {
                     Mask hasBegun = ~space.below(position, 0);
                     active = active ? active & hasBegun : hasBegun;
                   }
                   Lanes x = get(input, source, active);
                   result = active ? select(active, x, result) : x;
                 });
    } else if (inside != 0 && size != 0) {
      where(inside == 1 ? Lanes() : space.isTrue(inside), mask, result,
            [&](Mask active) { result = get(input, source, active); });
    }
    position = position - size;
  }
  return result;
}

Lanes ElementEmitter::computeFields(FieldsOp op, ArrayRef<Dim> index,
                                    Mask mask) {
  auto bits = static_cast<int64_t>(op.getBits());
  Lanes word = get(op.getInput(),
                   {floorDiv(index[0], op.getFieldsPerWord()), index[1]}, mask);
  Lanes shift = fromIndex(
      space.evaluate(mod(index[0], op.getFieldsPerWord()) * bits), word.type());
  return castTo((word >> shift) & ((1 << bits) - 1),
                op.getType().getElementType());
}

Lanes ElementEmitter::computeReduce(ReduceOp op, ArrayRef<Dim> index,
                                    Mask mask) {
  Tensor input = op.getInput();
  Lanes identity =
      shapedFor(index, identityOf(code, op.getKind(), input.elementType()));
  auto sizes = llvm::map_to_vector(
      op.getAxes(), [&](int64_t axis) { return input.size(axis); });
  return reduceLoops(
      space, op.getKind(), identity, sizes, [&](const Index &positions) {
        Index source(index);
        for (auto [axis, position] : llvm::zip(op.getAxes(), positions))
          source[axis] = position;
        return get(input, source, mask);
      });
}

Lanes ElementEmitter::computePool(PoolOp op, ArrayRef<Dim> index, Mask mask) {
  Tensor input = op.getInput();
  Window window(op);
  Lanes identity =
      shapedFor(index, identityOf(code, reductionOf(op), input.elementType()));
  auto read = [&](const Index &source, Mask active) {
    return get(input, join(join(index.front(), source), index.back()), active);
  };
  if (op.getKind() != Pooling::ArgMax)
    return reduceLoops(space, reductionOf(op), identity, window.taps,
                       [&](const Index &tap) {
                         Index source = window.source(spatialPart(index), tap);
                         Lanes x = identity;
                         where(space.isInside(window, source), mask, x,
                               [&](Mask active) { x = read(source, active); });
                         return x;
                       });

  SmallVector<Lanes, 2> best{identity, shapedFor(index, space.evaluate(-1))};
  space.loops(window.taps, best, [&](const Index &tap) {
    Index source = window.source(spatialPart(index), tap);
    where(space.isInside(window, source), mask, best, [&](Mask active) {
      Lanes x = read(source, active);
      Lanes wins = (x > best[0]) | (best[1] < 0);
      if (x.isFloat())
        wins = wins | (isNan(x) & ~isNan(best[0]));
      best[1] = select(
          wins, space.evaluate(linearize(source, window.inputSizes)), best[1]);
      best[0] = maximum(best[0], x);
    });
  });
  return fromIndex(best[1], code.getI64Type());
}

Lanes ElementEmitter::computeMatMul(MatMulOp op, ArrayRef<Dim> index,
                                    Mask mask) {
  Tensor lhs = op.getLhs(), rhs = op.getRhs();
  Type type = computeType(op.getType().getElementType());
  Lanes zero = shapedFor(index, Lanes::of(code, type, 0));
  return reduceLoop(
      space, Reduction::Sum, zero, lhs.size(-1), [&](const Dim &k) {
        Lanes left = get(lhs, join(index.drop_back(), k), mask);
        Lanes right =
            get(rhs, join(index.take_front(rhs.rank() - 2), {k, index.back()}),
                mask);
        return castTo(left, type) * castTo(right, type);
      });
}

Lanes ElementEmitter::computeConv(ConvOp op, ArrayRef<Dim> index, Mask mask) {
  Tensor filter = op.getFilter();
  Window window(op);
  Dim feature = index.back(), depth = filter.size(-2);
  auto groups = static_cast<int64_t>(op.getGroups());
  Dim group =
      groups == 1 ? 0 : floorDiv(feature, floorDiv(filter.size(-1), groups));
  Type type = computeType(op.getType().getElementType());
  Lanes zero = shapedFor(index, Lanes::of(code, type, 0));

  auto sumChannels = [&](const Index &tap) {
    Index source = window.source(spatialPart(index), tap);
    Lanes inside = space.isInside(window, source);
    return reduceLoop(space, Reduction::Sum, zero, depth, [&](const Dim &k) {
      Lanes x = shapedFor(index, fillOf(op));
      where(inside, mask, x, [&](Mask active) {
        x = get(op.getInput(),
                join(join(index.front(), source), group * depth + k), active);
      });
      return castTo(x, type) *
             castTo(get(filter, join(tap, {k, feature}), mask), type);
    });
  };
  return reduceLoops(space, Reduction::Sum, zero, window.taps, sumChannels);
}

} // namespace oc::codegen
