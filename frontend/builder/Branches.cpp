#include "frontend/builder/ControlFlow.h"

#include "frontend/builder/Crossing.h"
#include "frontend/builder/ShapeFolding.h"

namespace oc::frontend {

using namespace nn;

/// The two integers that `condition` says are equal, if it says just that.
static std::optional<std::pair<Dim, Dim>> findEquality(const Dim &condition) {
  for (const Dim::Term &term : condition.getTerms()) {
    const Atom &atom = *term.factors.front();
    if (atom.kind != Atom::Less)
      continue;
    const Dim &x = atom.operands[0], &y = atom.operands[1];
    if (condition == isEqual(x, y))
      return x.isConstant() ? std::pair(y, x) : std::pair(x, y);
    if (x == 0 && condition == Dim(term.factors.front()))
      return findEquality(y);
  }
  return std::nullopt;
}

/// True if `general` is `special` where `condition` holds, as a batch's size is
/// 1 in the branch that squeezes it.
static bool specializes(const Dim &condition, const Dim &general,
                        const Dim &special) {
  std::optional<std::pair<Dim, Dim>> equality = findEquality(condition);
  if (!equality)
    return false;
  auto [x, y] = *equality;
  if (general - special == x - y || (y == 1 && general == special * x))
    return true;
  return !general.dependsOnData() &&
         general.substitute([&](const AtomRef &symbol) {
           return Dim(symbol) == x ? y : Dim(symbol);
         }) == special;
}

namespace {

struct Side {
  Block &block;
  Dim condition;
  OnnxValues results;
};

/// Builds the `nn.if` that runs one of two sides.
class IfBuilder {
public:
  IfBuilder(GraphBuilder &b, Side first, Side second)
      : b(b), sides{std::move(first), std::move(second)} {}

  OnnxValues run();

private:
  Dim joinIntegers(const Dim &first, const Dim &second);
  Shape joinShapes(Tensor first, Tensor second);

  GraphBuilder &b;
  std::array<Side, 2> sides;
  Carried carried;
};

} // namespace

Dim IfBuilder::joinIntegers(const Dim &first, const Dim &second) {
  if (first == second || specializes(sides[1].condition, first, second))
    return first;
  if (specializes(sides[0].condition, second, first))
    return second;
  // A flag that stays the condition lets a later branch on it be decided.
  if (first + second == 1 && (first == 0 || second == 0))
    return choose(sides[0].condition, first, second);
  return carried.add(b, first, second);
}

Shape IfBuilder::joinShapes(Tensor first, Tensor second) {
  Shape shape = first.shape();
  for (auto [size, other] : llvm::zip_equal(shape, second.shape()))
    if (size != other)
      size = max(joinIntegers(size, other), 0);
  return shape;
}

OnnxValues IfBuilder::run() {
  if (sides[0].results.size() != sides[1].results.size())
    refuse("the branches have {0} and {1} outputs", sides[0].results.size(),
           sides[1].results.size());
  for (auto [first, second] : llvm::zip(sides[0].results, sides[1].results))
    reconcile(first, second);
  std::array<Tensors, 2> parts, passed;
  for (auto [side, own] : llvm::zip_equal(sides, parts))
    b.fill(side.block, side.condition,
           [&] { own = flattenAll(b, side.results); });

  // What is empty or a list of known integers needs no memory to pass.
  struct Joined {
    RankedTensorType type;
    std::optional<Shape> elements;
  };
  SmallVector<Joined, 0> joined;
  SmallVector<Type> types;
  for (auto [first, second] : llvm::zip_equal(parts[0], parts[1])) {
    Joined &result = joined.emplace_back(
        tensorType(joinShapes(first, second), first.elementType()));
    std::optional<Shape> own = knownElements(first),
                         other = knownElements(second);
    if (product(shapeOf(result.type)) == 0) {
      result.elements.emplace();
    } else if (own && other && result.type.hasStaticShape()) {
      for (auto [element, partner] : llvm::zip_equal(*own, *other)) {
        element = joinIntegers(element, partner);
        element = first.isBool() ? clamp(element, 0, 1) : element;
      }
      result.elements = own;
    } else {
      types.push_back(result.type);
      passed[0].push_back(first);
      passed[1].push_back(second);
    }
  }

  auto op = IfOp::create(b.ops(), b.getLocation(), types,
                         b.dimsAttr(sides[0].condition),
                         b.ops().getArrayAttr(carried.names));
  for (auto [number, side] : llvm::enumerate(sides)) {
    b.fill(side.block, side.condition,
           [&] { leave(b, passed[number], carried.values[number]); });
    b.adopt(op->getRegion(number), side.block);
  }
  Tensors results;
  unsigned next = 0;
  for (const auto &[type, elements] : joined)
    results.push_back(
        !elements ? Tensor(Value(op.getResult(next++)))
        : elements->empty()
            ? b.full(shapeOf(type), type.getElementType(), 0)
            : b.integers(*elements, shapeOf(type), type.getElementType()));
  return unflattenAll(b, sides[0].results, results);
}

Fork::Fork(GraphBuilder &builder, ArrayRef<Dim> conditions) : b(builder) {
  for (size_t number : findOpenCases(b, conditions))
    open.push_back({number, conditions[number], &b.draft()});
}

void Fork::forEach(function_ref<void(size_t)> build) {
  SmallVector<Path, 0> kept, refused;
  for (Path path : open) {
    try {
      b.fill(*path.block, path.condition, [&] { build(path.number); });
      kept.push_back(path);
    } catch (const Refusal &refusal) {
      path.refusal = refusal.what();
      refused.push_back(path);
    }
  }
  if (kept.empty())
    throw Refusal(refused.front().refusal);
  open = kept;
  closed.append(refused);
}

OnnxValues Fork::joinPaths(ArrayRef<Path> paths) {
  const Path &first = paths.front();
  if (paths.size() == 1) {
    Block *here = b.ops().getInsertionBlock();
    here->getOperations().splice(here->end(), first.block->getOperations());
    return first.results;
  }
  auto sideOf = [](const Path &path) {
    return Side{*path.block, path.condition, path.results};
  };
  if (paths.size() == 2)
    return IfBuilder(b, sideOf(first), sideOf(paths[1])).run();
  Side others{b.draft(), 1 - first.condition};
  b.fill(others.block, others.condition,
         [&] { others.results = joinPaths(paths.drop_front()); });
  return IfBuilder(b, sideOf(first), others).run();
}

OnnxValues Fork::join(function_ref<OnnxValues(size_t)> finish) {
  std::map<size_t, OnnxValues> results;
  forEach([&](size_t number) { results[number] = finish(number); });
  for (Path &path : open)
    path.results = results[path.number];
  for (const Path &path : closed)
    b.require(1 - path.condition,
              "the branch that these inputs take cannot run: {}",
              {StringRef(path.refusal)});
  return joinPaths(open);
}

OnnxValues branch(GraphBuilder &b, const Dim &condition,
                  function_ref<OnnxValues()> ifTrue,
                  function_ref<OnnxValues()> ifFalse) {
  if (b.isKnown(condition) || b.isKnown(1 - condition))
    return b.isKnown(condition) ? ifTrue() : ifFalse();
  return Fork(b, {condition, 1 - condition}).join([&](size_t number) {
    return number == 0 ? ifTrue() : ifFalse();
  });
}

} // namespace oc::frontend
