// Checks, branches and loops. Each symbol that they bind becomes an `index`.
//
// By default, upstream bufferizes a loop only if each tensor that it carries
// stays in its memory. So a state of fixed size is copied back into its place,
// and where a loop's integers do not depend on its tensors, they are run first
// to learn how much it will collect.

#include "dialects/nn/Queries.h"
#include "passes/codegen/builder/Conversions.h"
#include "passes/export/Converters.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace oc::exporting {

using namespace nn;

void require(LinalgBuilder &b, Lanes holds, const Twine &message) {
  std::string node = describeNode(b.code.getLoc());
  cf::AssertOp::create(b.code, holds.value(),
                       (node + (node.empty() ? "" : ": ") + message).str());
}

/// An assertion's text is fixed, so it has expressions in place of values.
static std::string spellMessage(CheckOp op) {
  std::string text;
  ArrayRef<Dim> values = op.getValues().getValues();
  for (StringRef rest = op.getMessage(); !rest.empty();) {
    if (!values.empty() && rest.consume_front("{}")) {
      text += values.consume_front().str();
    } else {
      text += rest.front();
      rest = rest.drop_front(rest.starts_with("{{") ? 2 : 1);
    }
  }
  return text;
}

void convert(LinalgBuilder &b, CheckOp op) {
  Lanes all;
  for (const Dim &condition : op.getConditions().getValues()) {
    Lanes holds = b.space.isTrue(condition);
    all = all ? all & holds : holds;
  }
  if (all)
    require(b, all, spellMessage(op));
}

void convert(LinalgBuilder &b, BindDimOp op) {
  b.space.redefine(Dim::data(op.getSymbol()),
                   codegen::toIndex(b.read(b.get(op.getInput()), {})));
}

static Shape symbolsNamed(ArrayAttr names) {
  return llvm::map_to_vector<4>(names.getAsValueRange<StringAttr>(), Dim::data);
}

/// Ignores the `values` that follow those of `symbols`.
static void bindSymbols(LinalgBuilder &b, ArrayRef<Dim> symbols,
                        ArrayRef<Lanes> values) {
  for (auto [symbol, value] : llvm::zip(symbols, values))
    b.space.redefine(symbol, value);
}

static bool usesAny(ArrayRef<Dim> dims, ArrayRef<Dim> symbols) {
  bool found = false;
  for (const Dim &dim : dims)
    dim.forEachSymbol([&](const AtomRef &symbol) {
      found |= llvm::is_contained(symbols, Dim(symbol));
    });
  return found;
}

/// The elements of `tensor` as a value of `type`, whose `symbols` are about to
/// take `values`.
static Value handOver(LinalgBuilder &b, Tensor tensor, Type type,
                      ArrayRef<Dim> symbols, DimsAttr values) {
  Shape shape = shapeOf(type);
  for (Dim &size : shape)
    size = size.substitute([&](const AtomRef &symbol) {
      const Dim *found = llvm::find(symbols, Dim(symbol));
      return found == symbols.end()
                 ? Dim(symbol)
                 : values.getValues()[found - symbols.begin()];
    });
  Value value = reshape(b, b.get(tensor), shape).value;
  Type exported = exportedType(type);
  return value.getType() == exported
             ? value
             : tensor::CastOp::create(b.code, exported, value);
}

LogicalResult convert(LinalgBuilder &b, IfOp op) {
  Shape symbols = symbolsNamed(op.getSymbols());
  SmallVector<Type> types;
  for (Type type : op.getResultTypes())
    types.push_back(exportedType(type));
  types.append(symbols.size(), b.code.getIndexType());
  Lanes holds = b.space.isTrue(op.getCondition().getValues().front());
  auto branches = scf::IfOp::create(b.code, types, holds.value(),
                                    /*addThenBlock=*/true,
                                    /*addElseBlock=*/true);
  for (auto [from, to] :
       llvm::zip_equal(op->getRegions(), branches->getRegions())) {
    OpBuilder::InsertionGuard guard(b.code);
    b.code.setInsertionPointToEnd(&to.front());
    if (failed(convertBody(b, from.front())))
      return failure();
    auto exit = cast<ExitOp>(from.front().back());
    SmallVector<Value> yielded;
    for (auto [tensor, type] :
         llvm::zip_equal(exit.getTensors(), op.getResultTypes()))
      yielded.push_back(handOver(b, tensor, type, symbols, exit.getValues()));
    for (const Dim &value : exit.getValues().getValues())
      yielded.push_back(b.evaluate(value));
    scf::YieldOp::create(b.code, yielded);
  }
  for (auto [result, value] : llvm::zip(op.getResults(), branches.getResults()))
    b.set(result, value);
  for (auto [symbol, value] : llvm::zip_equal(
           symbols, branches.getResults().drop_front(op.getNumResults())))
    b.space.redefine(symbol, {b.code, value});
  return success();
}

namespace {
/// Carries the symbols, the number of elements in each collected result, the
/// states, and a vector for each collected result, in that order.
class LoopConverter {
public:
  LoopConverter(LinalgBuilder &b, LoopOp op)
      : b(b), op(op), exit(cast<ExitOp>(op.getBody()->back())),
        symbols(symbolsNamed(op.getSymbols())),
        stateCount(op.getInits().size()),
        collected(exit.getTensors().drop_front(stateCount)) {}

  LogicalResult run();

private:
  /// True if the integers need no symbol that the body binds, so that a loop
  /// over them alone finds the size of each collected result.
  bool canPresize();
  bool hasFixedSize(Value state) const {
    return !usesAny(shapeOf(state.getType()), symbols);
  }
  /// `value`, of the type of the body's `argument`, in memory of its own.
  Value copyState(Value value, Tensor argument) {
    return b.copy({value, argument.shape(), argument.elementType()}).value;
  }
  /// The symbols and the collected lengths before the first iteration.
  SmallVector<Lanes> firstIntegers();
  /// Builds the loop. `body` updates all of `carried` but the integers.
  void repeat(MutableArrayRef<Lanes> carried, function_ref<void()> body);
  /// Writes `tensor` after the first `length` elements of `vector`, which grows
  /// as needed unless it `isPresized`.
  void append(Lanes &vector, Lanes length, Tensor tensor, bool isPresized);
  /// Gives each state the value that `exit` has for it.
  void updateStates(MutableArrayRef<Lanes> states);

  LinalgBuilder &b;
  LoopOp op;
  ExitOp exit;
  Shape symbols;
  size_t stateCount;
  ValueRange collected;
};
} // namespace

bool LoopConverter::canPresize() {
  Shape inner;
  op.getBody()->walk([&](Operation *nested) {
    if (auto bind = dyn_cast<BindDimOp>(nested))
      inner.push_back(Dim::data(bind.getSymbol()));
    else if (auto key = dyn_cast<BindKeyOp>(nested))
      inner.push_back(Dim::data(key.getSymbol()));
    else if (auto branches = dyn_cast<IfOp>(nested))
      inner.append(symbolsNamed(branches.getSymbols()));
    else if (auto loop = dyn_cast<LoopOp>(nested))
      inner.append(symbolsNamed(loop.getSymbols()));
  });
  return !usesAny(exit.getValues().getValues(), inner) &&
         llvm::none_of(collected, [&](Tensor tensor) {
           return usesAny(tensor.shape(), inner);
         });
}

SmallVector<Lanes> LoopConverter::firstIntegers() {
  SmallVector<Lanes> integers;
  for (const Dim &start : op.getStarts().getValues())
    integers.push_back(b.space.evaluate(start));
  integers.append(collected.size(), b.space.evaluate(0));
  return integers;
}

void LoopConverter::repeat(MutableArrayRef<Lanes> carried,
                           function_ref<void()> body) {
  auto condition = [&] {
    bindSymbols(b, symbols, carried);
    return b.space.isTrue(op.getCondition().getValues().front());
  };
  b.code.loopWhile(carried, condition, [&] {
    bindSymbols(b, symbols, carried);
    body();
    for (auto [value, next] : llvm::zip(carried, exit.getValues().getValues()))
      value = b.space.evaluate(next);
    for (auto [length, tensor] :
         llvm::zip(carried.drop_front(symbols.size()), collected))
      length = length + b.space.evaluate(Tensor(tensor).numElements());
  });
  bindSymbols(b, symbols, carried);
}

void LoopConverter::append(Lanes &vector, Lanes length, Tensor tensor,
                           bool isPresized) {
  Array part = reshape(b, b.get(tensor), tensor.numElements());
  if (!isPresized) {
    Lanes room(b.code,
               tensor::DimOp::create(b.code, vector.value(), b.evaluate(0)));
    Lanes needed = length + b.space.evaluate(tensor.numElements());
    b.code.when(room < needed, vector, [&] {
      Array larger = b.empty(b.name(needed * 2), part.element);
      vector = vector.with(
          b.insertSlice({vector.value(), {b.name(room)}, part.element},
                        larger.value, Dim(0)));
    });
  }
  vector = vector.with(b.insertSlice(part, vector.value(), b.name(length)));
}

void LoopConverter::updateStates(MutableArrayRef<Lanes> states) {
  // A next state may be a view of any present one, so all are in memory of
  // their own before the first is replaced.
  SmallVector<Value> nexts;
  for (auto [state, argument, tensor] :
       llvm::zip(states, op.getBody()->getArguments(), exit.getTensors())) {
    Value next =
        handOver(b, tensor, argument.getType(), symbols, exit.getValues());
    if (next != state.value() && hasFixedSize(argument) &&
        !next.getDefiningOp<linalg::LinalgOp>())
      next = copyState(next, argument);
    nexts.push_back(next);
  }
  for (auto [state, argument, next] :
       llvm::zip_equal(states, op.getBody()->getArguments(), nexts))
    state = state.with(next != state.value() && hasFixedSize(argument)
                           ? b.copyInto(next, state.value())
                           : next);
}

LogicalResult LoopConverter::run() {
  bool isPresized = !collected.empty() && canPresize();
  SmallVector<Lanes> carried = firstIntegers(), totals = carried;
  if (isPresized)
    repeat(totals, [] {});

  ValueRange arguments = op.getBody()->getArguments();
  for (auto [init, argument, next] :
       llvm::zip(op.getInits(), arguments, exit.getTensors())) {
    Value first =
        handOver(b, init, argument.getType(), symbols, op.getStarts());
    if (next != argument && hasFixedSize(argument))
      first = copyState(first, argument);
    carried.emplace_back(b.code, first);
  }
  for (auto [tensor, total] :
       llvm::zip_equal(collected, ArrayRef(totals).drop_front(symbols.size())))
    carried.emplace_back(
        b.code, b.empty(b.name(total), Tensor(tensor).elementType()).value);

  MutableArrayRef<Lanes> all(carried),
      lengths = all.slice(symbols.size(), collected.size()),
      states = all.slice(totals.size(), stateCount),
      vectors = all.take_back(collected.size());
  LogicalResult status = success();
  repeat(carried, [&] {
    for (auto [argument, state] : llvm::zip_equal(arguments, states))
      b.set(argument, state.value());
    if (failed(status = convertBody(b, *op.getBody()))) {
      // Nothing will run, and symbols that the body binds may be missing.
      b.space.defineUnknown = [&b = b](const Dim &symbol) {
        b.space.define(symbol, b.space.evaluate(0));
      };
      return;
    }
    for (auto [vector, length, tensor] :
         llvm::zip_equal(vectors, lengths, collected))
      append(vector, length, tensor, isPresized);
    updateStates(states);
  });

  for (auto [result, state] : llvm::zip(op.getResults(), states))
    b.set(result, state.value());
  for (auto [value, vector] :
       llvm::zip_equal(op.getResults().drop_front(stateCount), vectors)) {
    Tensor result = Value(value);
    Array filled = slice(b, {vector.value(), Shape(1), result.elementType()},
                         Dim(0), result.numElements());
    b.set(result, reshape(b, filled, result.shape()).value);
  }
  return status;
}

LogicalResult convert(LinalgBuilder &b, LoopOp op) {
  return LoopConverter(b, op).run();
}

} // namespace oc::exporting
