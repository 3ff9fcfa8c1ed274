#include "frontend/builder/GraphBuilder.h"

#include "dialects/nn/Queries.h"
#include "frontend/Limits.h"
#include "frontend/builder/IndexLimit.h"
#include "frontend/builder/ShapeFolding.h"
#include "frontend/file/TensorDecoding.h"

#include "mlir/IR/Diagnostics.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/SaveAndRestore.h"

namespace oc::frontend {

using namespace nn;

/// The longest list of sizes or axes that a node may take from a tensor.
constexpr int64_t maxListLength = 128;

/// Runs `action`, and refuses the model with its diagnostic if it fails.
static void refuseOnFailure(MLIRContext *context,
                            function_ref<LogicalResult()> action) {
  std::string problem;
  ScopedDiagnosticHandler handler(context, [&](Diagnostic &diagnostic) {
    problem = describeBriefly(diagnostic);
  });
  if (failed(action()))
    refuse("{0}", problem);
}

Tensor GraphBuilder::finish(Operation *op) {
  if (--opBudget < 0)
    throw TooComplex("the model expands to too many operations");
  Tensor result = Value(op->getResult(0));
  // This comes first, since a verifier may multiply the sizes.
  checkShape(result.shape());
  if (Tensor replacement = finishStrings(op))
    return replacement;
  // The op's own rules are the last word on which element types it takes.
  refuseOnFailure(getContext(),
                  [&] { return op->getName().verifyInvariants(op); });
  return finishHalves(op);
}

Tensor GraphBuilder::fold(Operation *op) {
  Tensor result = Value(op->getResult(0));
  if (std::optional<Shape> elements = foldElements(op)) {
    // The tensor would wrap, and its symbolic elements would not.
    int64_t bits = result.elementType().getIntOrFloatBitWidth();
    if (bits > 1 &&
        isa<AddOp, SubOp, MulOp, NegOp, AbsOp, CastOp, ReduceOp>(op))
      for (const Dim &element : *elements)
        if (!element.isConstant())
          require((1 - isLess(llvm::maxIntN(bits), element)) *
                      (1 - isLess(element, llvm::minIntN(bits))),
                  "size {} does not fit {} bits", {element, Dim(bits)});
    Tensor folded = integers(*elements, result.shape(), result.elementType());
    op->erase();
    return folded;
  }
  result = TensorBuilder::finish(op);
  if (Operation *definition = result.getDefiningOp())
    constants.add(definition);
  return result;
}

void GraphBuilder::require(const Dim &condition, StringRef format,
                           ArrayRef<Detail> details) {
  if (condition.isConstant() ? condition != 0
                             : !scope.established.insert(condition).second)
    return;

  bool atRunTime = !condition.isConstant();
  std::string message;
  Shape values;
  auto addText = [&](StringRef text) {
    for (char c : text)
      message.append(atRunTime && c == '{' ? 2 : 1, c);
  };
  auto addSize = [&](const Dim &size) {
    if (!atRunTime || size.isConstant())
      return addText(size.str());
    message += "{}";
    values.push_back(size);
  };
  for (const Detail &detail : details) {
    auto [before, after] = format.split("{}");
    addText(before);
    format = after;
    if (const auto *text = std::get_if<StringRef>(&detail)) {
      addText(*text);
    } else if (const auto *size = std::get_if<Dim>(&detail)) {
      addSize(*size);
    } else {
      addText("[");
      llvm::interleave(std::get<Shape>(detail), addSize,
                       [&] { addText(", "); });
      addText("]");
    }
  }
  addText(format);
  if (!atRunTime)
    refuse("{0}", message);
  if (observer)
    observer->checks(condition);
  CheckOp::create(builder, loc, dimsAttr(condition), message, dimsAttr(values));
}

Tensor GraphBuilder::requireSize(Tensor x, int64_t axis, const Dim &size,
                                 StringRef what) {
  require(isEqual(x.size(axis), size),
          "{} has shape {}, but axis {} must have size {}",
          {what, x.shape(), Dim(axis), size});
  return slice(x, axis, 0, size);
}

Tensor GraphBuilder::requireLength(Tensor x, const Dim &length,
                                   StringRef what) {
  require(x.rank() == 1 ? isEqual(x.size(0), length) : 0,
          "{} has shape {}, but must be a vector of length {}",
          {what, x.shape(), length});
  return slice(x, 0, 0, length);
}

Tensor GraphBuilder::requireScalar(Tensor x, StringRef what) {
  require(isEqual(x.numElements(), 1),
          "{} has shape {}, but must have one element", {what, x.shape()});
  return reshape(x, {});
}

Tensor GraphBuilder::requireShape(Tensor x, ArrayRef<Dim> shape,
                                  StringRef what) {
  StringRef message = "{} has shape {}, but must have shape {}";
  Detail details[] = {what, x.shape(), Shape(shape)};
  require(x.rank() == std::ssize(shape), message, details);
  for (auto [given, wanted] : llvm::zip(x.shape(), shape))
    require(isEqual(given, wanted), message, details);
  return reshape(x, shape);
}

static void requireIntegers(Tensor x) {
  if (x.isFloat() || x.isBool() || x.isString() || isSmallType(x.elementType()))
    refuse("expected integers, but got {0}", x.elementType());
}

void GraphBuilder::requireIndices(Tensor indices, const Dim &size) {
  requireIntegers(indices);
  if (std::optional<Dim> limit = indexLimit(indices);
      limit && isLess(size, *limit) == 0)
    return;
  std::optional<Shape> lowest = knownElements(indices), highest = lowest;
  if (!lowest) {
    Axes all = axisRange(0, indices.rank());
    Tensor wide = cast(indices, int64Type());
    lowest = readIntegers(reduce(Reduction::Min, wide, all));
    highest = readIntegers(reduce(Reduction::Max, wide, all));
  }
  StringRef message = "index {} is out of range for an axis of size {}";
  for (const Dim &index : *lowest)
    require(1 - isLess(index, -size), message, {index, size});
  for (const Dim &index : *highest)
    require(isLess(index, size), message, {index, size});
}

Tensor GraphBuilder::resolveIndices(Tensor indices, const Dim &size) {
  requireIndices(indices, size);
  indices = cast(indices, int64Type());
  return select(less(indices, 0.0), add(indices, index(size)), indices);
}

void GraphBuilder::requireSameType(Tensor a, Tensor b) {
  if (a.elementType() != b.elementType())
    refuse("operands have different types, {0} and {1}", a.elementType(),
           b.elementType());
}

Tensor GraphBuilder::withKnownLength(Tensor list) {
  if (!list.type().hasStaticShape())
    for (int64_t length = 0; length <= 2 * maxRank; ++length)
      if (isKnown(isEqual(list.numElements(), length)))
        return reshape(list, Dim(length));
  return list;
}

/// Null unless `x`, which is small, depends on constants alone.
DenseElementsAttr GraphBuilder::evaluate(Tensor x) {
  if (!x.type().hasStaticShape() || x.type().getNumElements() > maxListLength)
    throw UnknownLength("expected a short list, but got shape " +
                            toString(x.shape()),
                        x.numElements());
  if (DenseElementsAttr dense = matchDense(x))
    return dense;
  if (!constants.contains(x))
    return nullptr;
  DenseElementsAttr &known = evaluated[x];
  if (!known)
    refuseOnFailure(getContext(), [&] {
      FailureOr<SmallVector<TypedAttr>> values = evaluateConstants(x);
      if (succeeded(values))
        known = mlir::cast<DenseElementsAttr>(values->front());
      return LogicalResult(values);
    });
  return known;
}

Dim GraphBuilder::bind(Tensor scalar) {
  std::string name = newSymbol();
  BindDimOp::create(builder, loc, scalar, name);
  return Dim::data(name);
}

Dim GraphBuilder::bindKey(uint64_t stream, bool hasOwnSeed) {
  std::string name = newSymbol();
  BindKeyOp::create(builder, loc, name, stream, hasOwnSeed);
  return Dim::data(name);
}

Shape GraphBuilder::readIntegers(Tensor x) {
  requireIntegers(x);
  x = cast(withKnownLength(x), int64Type());
  if (std::optional<Shape> known = knownElements(x))
    return *known;
  if (DenseElementsAttr dense = evaluate(x))
    return llvm::to_vector_of<Dim, 4>(dense.getValues<int64_t>());
  // In `x[i:i+1]`, the end stays related to the start.
  auto sum = stripReshapes(x).getDefiningOp<AddOp>();
  std::optional<double> offset =
      sum ? matchUniform(sum.getRhs()) : std::nullopt;
  if (!offset || std::abs(*offset) > maxListLength)
    return bindElements(x);
  Shape elements = bindElements(reshape(sum.getLhs(), x.shape()));
  for (Dim &element : elements)
    element += static_cast<int64_t>(*offset);
  return elements;
}

Shape GraphBuilder::bindElements(Tensor x) {
  Value source = stripReshapes(x);
  if (auto known = scope.reads.find(source); known != scope.reads.end())
    return known->second;
  Tensor flat = flatten(x);
  Shape elements;
  for (int64_t i = 0; i < x.type().getNumElements(); ++i)
    elements.push_back(bind(pick(flat, 0, i)));
  return scope.reads[source] = elements;
}

Shape GraphBuilder::readShape(Tensor x) {
  Shape given = readIntegers(x), shape;
  for (const Dim &size : given) {
    require(1 - isLess(size, 0), "shape {} has a negative size", {given});
    shape.push_back(nn::max(size, 0));
  }
  checkShape(shape);
  if (product(shape).dependsOnData()) {
    // Dividing the limit cannot overflow, as multiplying the sizes could.
    Dim room = maxAxisSize;
    for (const Dim &size : shape)
      room = floorDiv(room, nn::max(size, 1));
    require(isLess(0, room), "shape {} is too large", {given});
  }
  return shape;
}

std::optional<SmallVector<double>> GraphBuilder::readReals(Tensor x) {
  x = withKnownLength(x);
  DenseElementsAttr dense =
      evaluate(x.isFloat() ? unrounded.lookup_or(x, x) : cast(x, doubleType()));
  if (!dense)
    return std::nullopt;
  return llvm::map_to_vector(dense.getValues<APFloat>(), [](const APFloat &v) {
    return FloatAttr::getValueAsDouble(v);
  });
}

Dim GraphBuilder::readFlag(Tensor x, StringRef what) {
  if (!x.isBool())
    refuse("{0} has type {1}, but must be boolean", what, x.elementType());
  return isLess(0, readInteger(cast(x, int64Type()), what));
}

Dim GraphBuilder::shorten(const Dim &size) {
  // A new symbol hides how a size relates to the inputs' shapes, and its memory
  // cannot be planned ahead. With data in it, little is lost.
  if (size.countAtoms() <= maxFoldedAtoms) {
    int64_t symbols = 0;
    size.forEachSymbol([&](const AtomRef &) { ++symbols; });
    if (symbols <= (size.dependsOnData() ? 2 : 32))
      return size;
  }
  return bindOnce(size);
}

Dim GraphBuilder::bindOnce(const Dim &size) {
  auto [known, isNew] = scope.abbreviations.try_emplace(size);
  if (isNew)
    known->second = bind(index(size));
  return known->second;
}

Tensor GraphBuilder::vectorOf(ArrayRef<Dim> sizes) {
  return integers(sizes, Dim(std::ssize(sizes)), int64Type());
}

/// True if an axis of size `from` can be repeated to size `to`.
static Dim broadcastsTo(const Dim &from, const Dim &to) {
  return nn::max(isEqual(from, 1), isEqual(from, to));
}

Shape GraphBuilder::broadcastShapes(ArrayRef<Dim> a, ArrayRef<Dim> b) {
  constexpr size_t maxBroadcastSizes = 8;
  size_t rank = std::max(a.size(), b.size());
  Shape shape;
  for (auto [x, y] : llvm::zip(join(Shape(rank - a.size(), 1), a),
                               join(Shape(rank - b.size(), 1), b))) {
    expectEqual(x, y);
    require(nn::max(broadcastsTo(x, y), isEqual(y, 1)),
            "shapes {} and {} do not broadcast", {Shape(a), Shape(b)});
    // A sum of many inputs would list them all in each of its sizes.
    Dim size = broadcastSize(x, y);
    if (const Atom *atom = size.asAtom();
        atom && atom->kind == Atom::Broadcast &&
        atom->operands.size() > maxBroadcastSizes)
      size = nn::max(bindOnce(size), 0);
    shape.push_back(size);
  }
  return shape;
}

Tensor GraphBuilder::broadcastOnto(Tensor x, ArrayRef<Dim> shape,
                                   StringRef what) {
  StringRef message = "{} has shape {}, which does not broadcast onto {}";
  Detail details[] = {what, x.shape(), Shape(shape)};
  require(x.rank() <= std::ssize(shape), message, details);
  for (auto [from, to] : llvm::zip(x.shape(), shape.take_back(x.rank()))) {
    expectEqual(from, to);
    require(broadcastsTo(from, to), message, details);
  }
  return broadcast(x, shape);
}

std::pair<Tensor, Tensor> GraphBuilder::align(const Operand &lhs,
                                              const Operand &rhs) {
  auto toTensor = [&](const Operand &operand, const Operand &other) {
    if (const auto *number = std::get_if<double>(&operand))
      return full({}, std::get<Tensor>(other).elementType(), *number);
    return std::get<Tensor>(operand);
  };
  Tensor x = toTensor(lhs, rhs), y = toTensor(rhs, lhs);
  requireSameType(x, y);
  Shape shape = broadcastShapes(x.shape(), y.shape());
  return {broadcast(x, shape), broadcast(y, shape)};
}

Tensor GraphBuilder::select(Tensor condition, const Operand &ifTrue,
                            const Operand &ifFalse) {
  if (condition.elementType() != boolType())
    refuse("the condition has type {0}, but must be boolean",
           condition.elementType());
  auto [x, y] = align(ifTrue, ifFalse);
  Shape shape = broadcastShapes(condition.shape(), x.shape());
  return create<SelectOp>(broadcast(condition, shape), broadcast(x, shape),
                          broadcast(y, shape));
}

Tensor GraphBuilder::gather(Tensor x, Tensor indices, int64_t axis) {
  return create<GatherOp>(x, ValueRange(indices), axis);
}

Tensor GraphBuilder::gather(Tensor x, ArrayRef<Tensor> coordinates,
                            int64_t axis) {
  Shape shape;
  for (Tensor coordinate : coordinates)
    shape = broadcastShapes(shape, coordinate.shape());
  auto spread = llvm::map_to_vector(
      coordinates, [&](Tensor c) -> Value { return broadcast(c, shape); });
  return create<GatherOp>(x, spread, axis);
}

Tensor GraphBuilder::around(Tensor x, int64_t axis) {
  Shape shape = x.shape();
  return reshape(x, {product(ArrayRef(shape).take_front(axis)), shape[axis],
                     product(ArrayRef(shape).drop_front(axis + 1))});
}

Tensor GraphBuilder::insertAxis(Tensor x, int64_t axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis, 1);
  return reshape(x, shape);
}

Tensor GraphBuilder::pick(Tensor x, int64_t axis, const Dim &position) {
  Shape shape = x.shape();
  shape.erase(shape.begin() + axis);
  return reshape(slice(x, axis, position, 1), shape);
}

Tensor GraphBuilder::globalConstant(Block &body, TypedAttr value) {
  OpBuilder::InsertionGuard guard(builder);
  if (builder.getInsertionBlock() != &body)
    builder.setInsertionPointToStart(&body);
  return constant(value);
}

void GraphBuilder::fill(Block &block, const Dim &assumption,
                        function_ref<void()> build) {
  OpBuilder::InsertionGuard guard(builder);
  Scope &inner = draftScopes.try_emplace(&block, scope).first->second;
  std::swap(scope, inner);
  auto leave = llvm::make_scope_exit([&] { std::swap(scope, inner); });
  llvm::SaveAndRestore outerLocation(loc);
  scope.established.insert(assumption);
  builder.setInsertionPointToEnd(&block);
  build();
}

void GraphBuilder::adopt(Region &region, Block &draft) {
  auto owner = llvm::find_if(llvm::reverse(drafts), [&](const auto &block) {
    return block.get() == &draft;
  });
  draftScopes.erase(&draft);
  region.push_back(owner->release());
  drafts.erase(std::prev(owner.base()));
}

void GraphBuilder::discardDrafts() {
  for (const std::unique_ptr<Block> &block : drafts)
    block->dropAllReferences();
}

} // namespace oc::frontend
