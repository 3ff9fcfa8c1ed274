#include "frontend/builder/ControlFlow.h"

#include "frontend/Limits.h"
#include "frontend/builder/Crossing.h"

namespace oc::frontend {

using namespace nn;

namespace {

/// Builds a loop's body until it knows which of the state's sizes change.
class LoopBuilder {
public:
  LoopBuilder(GraphBuilder &b, Iteration start)
      : b(b), start(std::move(start)) {}

  /// False if the body showed that more changes than it was built for.
  bool tryBody(function_ref<Iteration(Dim, OnnxValues)> body);
  /// True if the state takes one rank after another.
  bool ranksKeepChanging() const;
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
  /// The state as the body gives it, before it is made like the first.
  OnnxValues given;
};

} // namespace

/// Ends the search for the ranks of a state that gains an axis in each step.
static OnnxValue limitRank(GraphBuilder &b, const OnnxValue &state) {
  if (state.varying)
    for (const auto &[holds, shape] : state.varying->cases)
      if (std::ssize(shape) > maxUnknownRank)
        b.require(1 - holds, "the loop's state grows beyond {} axes",
                  {Dim(maxUnknownRank)});
  return state.narrowed(b);
}

bool LoopBuilder::acceptState(OnnxValues &next) {
  if (next.size() != start.state.size())
    refuse("the body carries {0} values, but the loop has {1}", next.size(),
           start.state.size());
  if (ranksKeepChanging())
    for (OnnxValue &value : next)
      value = limitRank(b, value);
  given = next;
  bool isSettled = true;
  for (auto [first, then] : llvm::zip(start.state, next))
    isSettled &= !reconcile(first, then);
  if (!isSettled) {
    changing.clear();
    return false;
  }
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

bool LoopBuilder::ranksKeepChanging() const {
  return llvm::any_of(start.state, [](const OnnxValue &x) {
    return x.varying && x.varying->cases.size() > 2;
  });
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
  bool runs = start.proceeds == 1 && (!count || b.isKnown(isLess(0, *count)));
  for (auto [value, next] : llvm::zip(end.state, given)) {
    if (value.presence && !next.presence)
      b.require(*std::exchange(value.presence, std::nullopt),
                "the loop ends with an empty optional");
    if (runs && value.varying)
      llvm::erase_if(value.varying->cases, [&](const VaryingTensor::Case &own) {
        return !next.asVarying().find(own.shape.size());
      });
    value = value.narrowed(b);
  }
  return end;
}

/// Builds the body once for each step. It gives nothing if the loop may end
/// early, or collects what cannot be stacked as it is.
static std::optional<Iteration>
unroll(GraphBuilder &b, int64_t count, Iteration current,
       function_ref<Iteration(Dim, OnnxValues)> body) {
  SmallVector<Tensors, 0> columns;
  for (int64_t step = 0; step < count; ++step) {
    if (current.proceeds != 1)
      return std::nullopt;
    current = body(step, current.state);
    columns.resize(current.collected.size());
    for (auto [column, one] : llvm::zip_equal(columns, current.collected)) {
      column.push_back(b.insertAxis(one, 0));
      if (column.back().getType() != column.front().getType())
        return std::nullopt;
    }
  }
  for (auto [column, all] : llvm::zip_equal(columns, current.collected))
    all = b.concat(column, 0);
  return current;
}

Iteration loop(GraphBuilder &b, const std::optional<Dim> &count,
               const Iteration &start,
               function_ref<Iteration(Dim, OnnxValues)> body) {
  int64_t fixed = count ? count->asConstant().value_or(0) : 0;
  bool mayUnroll = fixed > 0 && fixed <= maxRank;
  LoopBuilder builder(b, start);
  do {
    if (mayUnroll && (fixed == 1 || builder.ranksKeepChanging())) {
      if (std::optional<Iteration> end = unroll(b, fixed, start, body))
        return *end;
      mayUnroll = false;
    }
  } while (!builder.tryBody(body));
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
