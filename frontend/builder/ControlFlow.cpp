#include "frontend/builder/ControlFlow.h"

namespace oc::frontend {

using namespace nn;

static Tensors flattenAll(GraphBuilder &b, ArrayRef<OnnxValue> data) {
  Tensors parts;
  for (const OnnxValue &datum : data)
    parts.append(datum.flatten(b, Crossing::ControlFlow));
  return parts;
}

static OnnxValues unflattenAll(GraphBuilder &b, ArrayRef<OnnxValue> kinds,
                               ArrayRef<Tensor> parts) {
  OnnxValues data;
  for (const OnnxValue &kind : kinds)
    data.push_back(kind.unflatten(b, parts, Crossing::ControlFlow));
  return data;
}

static Tensors tensorsOf(ValueRange values) {
  return llvm::map_to_vector(values, [](Value value) { return Tensor(value); });
}

/// Makes two values of one kind, so that either can stand in the other's place.
/// Returns true if that changes the first.
static bool reconcile(OnnxValue &a, OnnxValue &b) {
  auto elementOf = [](const OnnxValue &x) {
    return x.sequence ? x.sequence->element : x.tensor.elementType();
  };
  if (!a || !b)
    refuse("a value that passes through control flow is missing");
  if (bool(a.sequence) != bool(b.sequence) || elementOf(a) != elementOf(b))
    refuse("a value is {0} on one path and {1} on another", a.describe(),
           b.describe());
  if (a.tensor && a.tensor.rank() != b.tensor.rank())
    throw RanksDiffer(llvm::formatv("a value has shape {0} on one path and {1} "
                                    "on another, but its rank must be fixed",
                                    toString(a.tensor.shape()),
                                    toString(b.tensor.shape())));
  bool changes = b.presence && !a.presence;
  if (a.presence || b.presence) {
    a.presence = a.presence.value_or(1);
    b.presence = b.presence.value_or(1);
  }
  if (a.sequence) {
    b.sequence->rank = Sequence::joinRanks(a.sequence->rank, b.sequence->rank);
    changes |=
        std::exchange(a.sequence->rank, b.sequence->rank) != b.sequence->rank;
  }
  return changes;
}

namespace {

/// The integers that an op carries: each one's name and its two values, which
/// are those of the two sides, or the first and the next.
struct Carried {
  Dim add(GraphBuilder &b, const Dim &first, const Dim &second) {
    names.push_back(b.ops().getStringAttr(b.newSymbol()));
    values[0].push_back(first);
    values[1].push_back(second);
    return Dim::data(cast<StringAttr>(names.back()));
  }

  SmallVector<Attribute> names;
  std::array<Shape, 2> values;
};

struct Side {
  Block &block;
  Dim assumption;
  OnnxValues results;
  Tensors parts;
  std::optional<std::string> refusal;
};

} // namespace

static void leave(GraphBuilder &b, ArrayRef<Tensor> tensors,
                  ArrayRef<Dim> values) {
  ExitOp::create(b.ops(), b.getLocation(), llvm::to_vector_of<Value>(tensors),
                 b.dimsAttr(values));
}

static Side buildSide(GraphBuilder &b, const Dim &assumption,
                      function_ref<OnnxValues()> build) {
  Side side{b.draft(), assumption};
  try {
    b.fill(side.block, assumption, [&] { side.results = build(); });
  } catch (const RanksDiffer &) {
    throw;
  } catch (const Refusal &refusal) {
    side.refusal = refusal.what();
  }
  return side;
}

static OnnxValues merge(GraphBuilder &b, std::array<Side, 2> &sides) {
  if (sides[0].results.size() != sides[1].results.size())
    refuse("the branches have {0} and {1} outputs", sides[0].results.size(),
           sides[1].results.size());
  for (auto [first, second] : llvm::zip(sides[0].results, sides[1].results))
    reconcile(first, second);
  for (Side &side : sides)
    b.fill(side.block, side.assumption,
           [&] { side.parts = flattenAll(b, side.results); });

  Carried carried;
  SmallVector<Type> types;
  for (auto [first, second] : llvm::zip(sides[0].parts, sides[1].parts)) {
    Shape shape = first.shape();
    for (auto [size, other] : llvm::zip(shape, second.shape()))
      if (size != other)
        size = max(carried.add(b, size, other), 0);
    types.push_back(tensorType(shape, first.elementType()));
  }
  auto op = IfOp::create(b.ops(), b.getLocation(), types,
                         b.dimsAttr(sides[0].assumption),
                         b.ops().getArrayAttr(carried.names));
  for (auto [number, side] : llvm::enumerate(sides)) {
    b.fill(side.block, 1,
           [&] { leave(b, side.parts, carried.values[number]); });
    b.adopt(op->getRegion(number), side.block);
  }
  return unflattenAll(b, sides[0].results, tensorsOf(op.getResults()));
}

OnnxValues branch(GraphBuilder &b, const Dim &condition,
                  function_ref<OnnxValues()> ifTrue,
                  function_ref<OnnxValues()> ifFalse) {
  if (b.isKnown(condition) || b.isKnown(1 - condition))
    return b.isKnown(condition) ? ifTrue() : ifFalse();
  std::array sides{buildSide(b, condition, ifTrue),
                   buildSide(b, 1 - condition, ifFalse)};
  if (!sides[0].refusal && !sides[1].refusal)
    return merge(b, sides);
  if (sides[0].refusal && sides[1].refusal)
    throw Refusal(*sides[0].refusal);

  bool keepsFirst = !sides[0].refusal;
  Side &kept = sides[!keepsFirst];
  b.require(kept.assumption, "the branch that these inputs take cannot run: {}",
            {StringRef(*sides[keepsFirst].refusal)});
  Block *here = b.ops().getInsertionBlock();
  here->getOperations().splice(here->end(), kept.block.getOperations());
  return kept.results;
}

namespace {

/// Builds a loop's body until it knows which of the state's sizes change.
class LoopBuilder {
public:
  LoopBuilder(GraphBuilder &b, Iteration start)
      : b(b), start(std::move(start)) {}

  /// False if the body showed that more changes than it was built for.
  bool tryBody(function_ref<Iteration(Dim, OnnxValues)> body);
  Iteration finish(const std::optional<Dim> &count);

private:
  bool acceptState(OnnxValues &next);
  Type collectedType(Tensor one, const Dim &steps);

  GraphBuilder &b;
  Iteration start, last;
  /// The parts of the state and their axes that change.
  std::set<std::pair<size_t, size_t>> changing;

  Block *block = nullptr;
  Carried carried;
  Dim step;
  Tensors inits, nexts;
  /// For each part of the state, whether the body gives it as an optional.
  SmallVector<bool> endsOptional;
};

} // namespace

bool LoopBuilder::acceptState(OnnxValues &next) {
  if (next.size() != start.state.size())
    refuse("the body carries {0} values, but the loop has {1}", next.size(),
           start.state.size());
  endsOptional = llvm::map_to_vector(
      next, [](const OnnxValue &x) { return bool(x.presence); });
  bool isSettled = true;
  for (auto [first, then] : llvm::zip(start.state, next))
    isSettled &= !reconcile(first, then);
  if (!isSettled)
    return false;
  nexts = flattenAll(b, next);
  for (auto [part, argument, then] :
       llvm::enumerate(block->getArguments(), nexts))
    for (auto [axis, size, nextSize] :
         llvm::enumerate(shapeOf(argument.getType()), then.shape()))
      if (size != nextSize)
        isSettled &= !changing.emplace(part, axis).second;
  if (isSettled)
    for (auto [place, value] :
         llvm::zip(changing, llvm::drop_begin(carried.values[1])))
      value = nexts[place.first].shape()[place.second];
  return isSettled;
}

bool LoopBuilder::tryBody(function_ref<Iteration(Dim, OnnxValues)> body) {
  block = &b.draft();
  carried = {};
  step = carried.add(b, 0, 0);
  carried.values[1][0] = step + 1;
  inits = flattenAll(b, start.state);
  for (auto [part, init] : llvm::enumerate(inits)) {
    Shape shape = init.shape();
    for (auto [axis, size] : llvm::enumerate(shape))
      if (changing.contains({part, axis}))
        size = max(carried.add(b, size, 0), 0);
    block->addArgument(tensorType(shape, init.elementType()), b.getLocation());
  }
  bool isSettled = false;
  b.fill(*block, 1, [&] {
    b.enterLoop(step);
    last = body(step,
                unflattenAll(b, start.state, tensorsOf(block->getArguments())));
    isSettled = acceptState(last.state);
  });
  return isSettled;
}

/// A size that may come from inside the body is carried out of it.
Type LoopBuilder::collectedType(Tensor one, const Dim &steps) {
  Shape shape = one.shape();
  for (Dim &size : shape) {
    if (!size.dependsOnData())
      continue;
    Dim earlier = carried.add(b, 0, size);
    b.require(max(isLess(step, 1), isEqual(earlier, size)),
              "an output that the loop collects changes its size from {} to {}",
              {earlier, size});
    size = max(earlier, 0);
  }
  return tensorType(join(steps, shape), one.elementType());
}

Iteration LoopBuilder::finish(const std::optional<Dim> &count) {
  Dim condition = count ? isLess(step, *count) : 1, steps = max(step, 0);
  if (start.proceeds != 1 || last.proceeds != 1)
    condition *= carried.add(b, start.proceeds, last.proceeds);
  else if (count)
    steps = max(*count, 0);
  else
    refuse(
        "the loop has no trip count and no condition, so it would never end");

  // What the body only passes on is read from outside, where it may be
  // constant.
  BitVector isFixed;
  for (auto [argument, next] : llvm::zip(block->getArguments(), nexts))
    isFixed.push_back(next == argument);
  auto changed = [&](const Tensors &parts) {
    Tensors kept;
    for (auto [number, part] : llvm::enumerate(parts))
      if (!isFixed[number])
        kept.push_back(part);
    return kept;
  };
  nexts = changed(nexts);
  SmallVector<Type> types;
  for (Tensor init : changed(tensorsOf(block->getArguments())))
    types.push_back(init.getType());
  b.fill(*block, 1, [&] {
    for (Tensor one : last.collected)
      types.push_back(collectedType(one, steps));
    nexts.append(last.collected);
    leave(b, nexts, carried.values[1]);
  });
  for (unsigned number : isFixed.set_bits())
    block->getArgument(number).replaceAllUsesWith(inits[number]);
  block->eraseArguments(isFixed);
  auto op =
      LoopOp::create(b.ops(), b.getLocation(), types,
                     llvm::to_vector_of<Value>(changed(inits)),
                     b.ops().getArrayAttr(carried.names),
                     b.dimsAttr(carried.values[0]), b.dimsAttr(condition));
  b.adopt(op.getRegion(), *block);

  Tensors results = tensorsOf(op.getResults());
  for (unsigned number : isFixed.set_bits())
    results.insert(results.begin() + number, inits[number]);
  Iteration end{0, unflattenAll(b, start.state, results),
                Tensors(ArrayRef(results).drop_front(inits.size()))};
  for (auto [value, isOptional] : llvm::zip(end.state, endsOptional))
    if (value.presence && !isOptional)
      b.require(*std::exchange(value.presence, std::nullopt),
                "the loop ends with an empty optional");
  return end;
}

Iteration loop(GraphBuilder &b, const std::optional<Dim> &count,
               const Iteration &start,
               function_ref<Iteration(Dim, OnnxValues)> body) {
  if (count == 1 && start.proceeds == 1) {
    Iteration only = body(0, start.state);
    for (Tensor &one : only.collected)
      one = b.insertAxis(one, 0);
    return only;
  }
  LoopBuilder builder(b, start);
  while (!builder.tryBody(body))
    continue;
  return builder.finish(count);
}

Tensors repeat(GraphBuilder &b, const Dim &count, ArrayRef<Tensor> state,
               function_ref<Tensors(Dim, ArrayRef<Tensor>)> body) {
  auto unwrap = [](const OnnxValues &data) {
    return llvm::map_to_vector(data,
                               [](const OnnxValue &x) { return x.tensor; });
  };
  Iteration end = loop(b, count, {1, OnnxValues(state.begin(), state.end())},
                       [&](const Dim &step, const OnnxValues &current) {
                         Tensors all = body(step, unwrap(current));
                         Tensor *split = all.begin() + state.size();
                         return Iteration{1, OnnxValues(all.begin(), split),
                                          Tensors(split, all.end())};
                       });
  Tensors results = unwrap(end.state);
  results.append(end.collected);
  return results;
}

} // namespace oc::frontend
