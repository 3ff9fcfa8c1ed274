#include "frontend/builder/ShapeFolding.h"

#include "dialects/nn/Constants.h"
#include "dialects/nn/Ops.h"
#include "dialects/symbolic/Indexing.h"
#include "frontend/Limits.h"

#include "llvm/ADT/TypeSwitch.h"

namespace oc::frontend {

using namespace nn;

/// Room for the pads of a tensor of any sensible rank.
constexpr int64_t maxElements = 64;

static bool isShapeLike(Tensor tensor) {
  Type element = tensor.elementType();
  return tensor.type().hasStaticShape() &&
         tensor.type().getNumElements() <= maxElements &&
         (element.isSignlessInteger(1) || element.isSignlessInteger(32) ||
          element.isSignlessInteger(64));
}

std::optional<Shape> knownElements(Tensor tensor) {
  if (!isShapeLike(tensor))
    return std::nullopt;
  if (auto dims = tensor.getDefiningOp<DimOp>())
    return Shape(dims.getElements().getValues());
  DenseElementsAttr dense = matchDense(tensor);
  if (!dense)
    return std::nullopt;
  Shape elements;
  for (const APInt &value : dense.getValues<APInt>())
    elements.push_back(value.getBitWidth() == 1 ? value.getBoolValue()
                                                : value.getSExtValue());
  return elements;
}

using MaybeDim = std::optional<Dim>;

static Dim magnitude(const Dim &x) { return max(max(x, -x), 0); }

static MaybeDim truncatedQuotient(const Dim &a, const Dim &b) {
  if (a.bounds().low == INT64_MIN || b.bounds().low == INT64_MIN)
    return std::nullopt;
  Dim sign = (1 - 2 * isLess(a, 0)) * (1 - 2 * isLess(b, 0));
  return sign * floorDiv(magnitude(a), magnitude(b));
}

static MaybeDim foldPointwise(Operation *op, ArrayRef<Dim> x) {
  if (isa<AndOp, OrOp, XorOp, NotOp>(op) && !Tensor(op->getResult(0)).isBool())
    return std::nullopt;
  return TypeSwitch<Operation *, MaybeDim>(op)
      .Case([&](AddOp) { return x[0] + x[1]; })
      .Case([&](SubOp) { return x[0] - x[1]; })
      .Case<MulOp, AndOp>([&](auto) { return x[0] * x[1]; })
      .Case([&](DivOp) { return truncatedQuotient(x[0], x[1]); })
      .Case([&](RemOp) -> MaybeDim {
        MaybeDim quotient = truncatedQuotient(x[0], x[1]);
        if (!quotient)
          return std::nullopt;
        Dim rest = x[0] - *quotient * x[1];
        return x[0].bounds().low >= 0 ? max(rest, 0) : rest;
      })
      .Case([&](XorOp) { return 1 - isEqual(x[0], x[1]); })
      .Case([&](NegOp) { return -x[0]; })
      .Case([&](AbsOp) { return max(x[0], -x[0]); })
      .Case([&](MinOp) { return min(x[0], x[1]); })
      .Case<MaxOp, OrOp>([&](auto) { return max(x[0], x[1]); })
      .Case([&](NotOp) { return 1 - x[0]; })
      .Case([&](EqualOp) { return isEqual(x[0], x[1]); })
      .Case([&](LessOp) { return isLess(x[0], x[1]); })
      .Case([&](LessEqualOp) { return 1 - isLess(x[1], x[0]); })
      .Case([&](SelectOp) { return choose(x[0], x[1], x[2]); })
      .Case([&](CastOp cast) {
        bool toBool = cast.getType().getElementType().isInteger(1);
        return toBool ? 1 - isEqual(x[0], 0) : x[0];
      })
      .Default([](Operation *) { return std::nullopt; });
}

namespace {
class Folder {
public:
  Folder(Operation *op, ArrayRef<Shape> operands)
      : op(op), operands(operands) {}

  MaybeDim resultAt(const Index &index) const;

private:
  MaybeDim operandAt(size_t number, ArrayRef<Dim> index) const;
  MaybeDim concatAt(ConcatOp concat, Index index) const;
  MaybeDim reduceAt(ReduceOp reduce, ArrayRef<Dim> index) const;
  MaybeDim gatherAt(GatherOp gather, ArrayRef<Dim> index) const;

  Operation *op;
  ArrayRef<Shape> operands;
};
} // namespace

MaybeDim Folder::operandAt(size_t number, ArrayRef<Dim> index) const {
  Dim offset = linearize(index, Tensor(op->getOperand(number)).shape());
  if (!offset.isConstant() ||
      uint64_t(offset.getOffset()) >= operands[number].size())
    return std::nullopt;
  return operands[number][offset.getOffset()];
}

MaybeDim Folder::concatAt(ConcatOp concat, Index index) const {
  Dim &position = index[concat.getAxis()];
  for (auto [number, input] : llvm::enumerate(concat.getInputs())) {
    Dim size = Tensor(input).shape()[concat.getAxis()];
    if (isLess(position, size) == 1)
      return operandAt(number, index);
    position = position - size;
  }
  llvm_unreachable("the position is inside the result");
}

MaybeDim Folder::gatherAt(GatherOp gather, ArrayRef<Dim> index) const {
  size_t axis = gather.getAxis(), rank = Tensor(gather.getIndices()[0]).rank();
  Shape sizes = Tensor(gather.getInput()).shape();
  Index source(index.take_front(axis));
  for (size_t number = 1; number < operands.size(); ++number) {
    MaybeDim position = operandAt(number, index.slice(axis, rank));
    if (!position)
      return std::nullopt;
    source.push_back(*position + isLess(*position, 0) * sizes[source.size()]);
  }
  return operandAt(0, join(source, index.drop_front(axis + rank)));
}

/// The input is not empty.
MaybeDim Folder::reduceAt(ReduceOp reduce, ArrayRef<Dim> index) const {
  MaybeDim total;
  for (auto [offset, x] : llvm::enumerate(operands[0])) {
    Index target = delinearize(static_cast<int64_t>(offset),
                               shapeOf(reduce.getInput().getType()));
    for (int64_t axis : reduce.getAxes())
      target[axis] = 0;
    if (ArrayRef(target) != index)
      continue;
    Reduction kind = reduce.getKind();
    total = !total                       ? x
            : kind == Reduction::Sum     ? *total + x
            : kind == Reduction::Product ? *total * x
            : kind == Reduction::Max     ? max(*total, x)
                                         : min(*total, x);
    if (total->countAtoms() > maxFoldedAtoms)
      return std::nullopt;
  }
  return total;
}

MaybeDim Folder::resultAt(const Index &index) const {
  if (auto reduce = dyn_cast<ReduceOp>(op); reduce && !operands[0].empty())
    return reduceAt(reduce, index);
  if (auto view = dyn_cast<ViewOpInterface>(op))
    return operandAt(0, view.getSourceIndex(index));
  if (auto concat = dyn_cast<ConcatOp>(op))
    return concatAt(concat, index);
  if (auto gather = dyn_cast<GatherOp>(op))
    return gatherAt(gather, index);
  if (isa<IotaOp>(op))
    return index[0];
  if (!isPointwise(op))
    return std::nullopt;
  Shape arguments;
  for (size_t number = 0; number < operands.size(); ++number)
    arguments.push_back(*operandAt(number, index));
  return foldPointwise(op, arguments);
}

/// True if `element` is likely to wrap, as a hash or the sum of a sentinel
/// does. A tensor's arithmetic can do that, and a symbolic integer cannot.
static bool isMeantToWrap(const Dim &element) {
  return element.hasGroup() ||
         (!element.isConstant() && !element.bounds().isBounded() &&
          (!llvm::isInt<33>(element.getOffset()) ||
           llvm::any_of(element.getTerms(), [](const Dim::Term &term) {
             return !llvm::isInt<33>(term.coefficient);
           })));
}

std::optional<Shape> foldElements(Operation *op) {
  Tensor result = Value(op->getResult(0));
  if (isa<ConstantOp, DimOp>(op) || !isShapeLike(result))
    return std::nullopt;
  SmallVector<Shape> operands;
  for (Value operand : op->getOperands()) {
    std::optional<Shape> elements = knownElements(operand);
    if (!elements)
      return std::nullopt;
    operands.push_back(std::move(*elements));
  }

  Folder folder(op, operands);
  bool computes = isPointwise(op) || isa<ReduceOp>(op);
  Shape elements;
  for (int64_t i = 0; i < result.type().getNumElements(); ++i) {
    MaybeDim element = folder.resultAt(delinearize(i, result.shape()));
    if (!element || (computes && (element->countAtoms() > maxFoldedAtoms ||
                                  isMeantToWrap(*element))))
      return std::nullopt;
    elements.push_back(*element);
  }
  return elements;
}

} // namespace oc::frontend
