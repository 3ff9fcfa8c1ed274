#include "frontend/graph/States.h"

#include "dialects/nn/State.h"
#include "frontend/Refusal.h"
#include "frontend/graph/GraphOrder.h"
#include "frontend/graph/Inputs.h"
#include "onnx_compile/model.h"

#include "onnx/onnx_pb.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

namespace oc::frontend {

using nn::State;
using DeclaredValues = google::protobuf::RepeatedPtrField<onnx::ValueInfoProto>;

static DeclaredValues::const_iterator findDeclared(const DeclaredValues &values,
                                                   StringRef name) {
  return llvm::find_if(values, [&](auto &x) { return x.name() == name; });
}

/// Adds the input for each output that `pattern` matches, or else to `missing`.
static void matchPattern(const onnx::GraphProto &graph, StringRef pattern,
                         llvm::StringMap<std::string> &pairs,
                         llvm::StringMap<std::string> &missing) {
  auto [outputs, inputs] = pattern.rsplit('=');
  if (outputs.empty() || inputs.empty() ||
      outputs.count('*') != inputs.count('*'))
    refuse("--state takes OUTPUT=INPUT with as many * in both, not '{0}'",
           pattern);
  llvm::Regex regex("^" +
                    llvm::join(llvm::map_to_vector(llvm::split(outputs, '*'),
                                                   llvm::Regex::escape),
                               "(.*)") +
                    "$");
  bool hasMatched = false;
  for (const onnx::ValueInfoProto &output : graph.output()) {
    SmallVector<StringRef> matches;
    if (!regex.match(output.name(), &matches))
      continue;
    hasMatched = true;
    std::string input;
    for (auto [number, piece] :
         llvm::enumerate(llvm::to_vector(llvm::split(inputs, '*'))))
      input += (number ? matches[number].str() : "") + piece.str();
    if (findDeclared(graph.input(), input) == graph.input().end())
      missing.try_emplace(output.name(), input);
    else if (pairs.try_emplace(output.name(), input).first->second != input)
      refuse("--state pairs output '{0}' with two inputs", output.name());
  }
  if (!hasMatched)
    refuse("--state names '{0}', but there is no such output", outputs);
}

static void moveToEnd(DeclaredValues &values, StringRef name) {
  auto place =
      values.pointer_begin() + (findDeclared(values, name) - values.cbegin());
  std::rotate(place, place + 1, values.pointer_end());
}

int selectStates(onnx::GraphProto &graph, ArrayRef<std::string> patterns) {
  llvm::StringMap<std::string> pairs, missing, outputsByInput;
  for (StringRef pattern : patterns)
    matchPattern(graph, pattern, pairs, missing);
  llvm::StringSet<> defaults = initializerNames(graph);
  for (const onnx::ValueInfoProto &output : graph.output()) {
    auto pair = pairs.find(output.name());
    if (pair == pairs.end() && missing.contains(output.name()))
      refuse("--state pairs output '{0}' with '{1}', but there is no such "
             "input; narrow the pattern, or add one for such outputs",
             output.name(), missing[output.name()]);
    if (pair == pairs.end())
      continue;
    const std::string &input = pair->second;
    if (outputsByInput.try_emplace(input, output.name()).first->second !=
        output.name())
      refuse("--state pairs input '{0}' with two outputs", input);
    if (defaults.contains(input))
      refuse("input '{0}' has a default, so it cannot be a state", input);
    if (!findDeclared(graph.input(), input)->type().has_tensor_type())
      refuse("input '{0}' is not a tensor, so it cannot be a state", input);
  }
  for (const onnx::ValueInfoProto &input : DeclaredValues(graph.input())) {
    if (!outputsByInput.contains(input.name()))
      continue;
    moveToEnd(*graph.mutable_input(), input.name());
    moveToEnd(*graph.mutable_output(), outputsByInput[input.name()]);
  }
  return static_cast<int>(pairs.size());
}

namespace {
/// An axis of one of the function's arguments.
struct ArgumentAxis {
  int64_t argument, axis;
  Dim size;
  /// As the model or `--shape` has it, even if the size has been fixed.
  std::string name;
};

class StateMarker {
public:
  StateMarker(func::FuncOp model, const onnx::GraphProto &graph, int count);
  void mark();

private:
  StringRef nameOf(unsigned argument) {
    return model.getArgAttrOfType<StringAttr>(argument,
                                              nn::NNDialect::nameAttrName);
  }
  SmallVector<ArgumentAxis, 0> axesOf(unsigned argument);
  Shape nextShape(unsigned argument);
  const ArgumentAxis *findSource(const ArgumentAxis &own, const Dim &next);
  int64_t classify(const Dim &own, const Dim &next);

  func::FuncOp model;
  const onnx::GraphProto &graph;
  unsigned firstState;
  nn::CheckedSizes checked;
  /// Those of the inputs that are plain tensors.
  SmallVector<ArgumentAxis, 0> given;
};
} // namespace

StateMarker::StateMarker(func::FuncOp model, const onnx::GraphProto &graph,
                         int count)
    : model(model), graph(graph), firstState(model.getNumArguments() - count),
      checked(model.front()) {
  for (unsigned argument : llvm::seq(firstState))
    if (!model.getArgAttr(argument, nn::NNDialect::formAttrName))
      given.append(axesOf(argument));
}

SmallVector<ArgumentAxis, 0> StateMarker::axesOf(unsigned argument) {
  const onnx::ValueInfoProto &declared =
      *findDeclared(graph.input(), nameOf(argument));
  SmallVector<ArgumentAxis, 0> axes;
  for (const Dim &size : nn::shapeOf(model.getArgumentTypes()[argument]))
    axes.push_back(
        {argument, std::ssize(axes), size,
         size.isConstant()
             ? declaredSizeName(declared, static_cast<int>(axes.size()))
             : Namesakes::asDeclared(size).str()});
  return axes;
}

/// Refuses a next value that the state can never take.
Shape StateMarker::nextShape(unsigned argument) {
  unsigned result =
      model.getNumResults() - (model.getNumArguments() - argument);
  Tensor now = Value(model.getArgument(argument)),
         next = model.front().back().getOperand(result);
  Shape shape = next.shape();
  if (model.getResultAttr(result, nn::NNDialect::rankAttrName))
    shape = Shape(ArrayRef(shape).take_back(now.rank()));
  auto mayAgree = [](const Dim &a, const Dim &b) {
    return !a.isConstant() || nn::isEqual(a, b) != 0;
  };
  if (next.elementType() != now.elementType() ||
      !std::ranges::equal(now.shape(), shape, mayAgree))
    refuse("output '{0}' is {1} {2}, so it cannot be the next value of state "
           "'{3}', which is {4} {5}",
           model
               .getResultAttrOfType<StringAttr>(result,
                                                nn::NNDialect::nameAttrName)
               .getValue(),
           next.elementType(), nn::toString(next.shape()), nameOf(argument),
           now.elementType(), nn::toString(now.shape()));
  return shape;
}

/// The input's axis that has the same size, or null. `next` is what the size
/// becomes.
const ArgumentAxis *StateMarker::findSource(const ArgumentAxis &own,
                                            const Dim &next) {
  bool isFormula = false;
  next.forEachSymbol(
      [&](const nn::AtomRef &symbol) { isFormula |= Dim(symbol) == own.size; });
  const nn::Atom *atom = next.asAtom();
  if (isFormula && next != own.size &&
      !(atom && atom->kind == nn::Atom::Broadcast))
    return nullptr;
  const ArgumentAxis *namesake = nullptr;
  for (const ArgumentAxis &axis : given) {
    if (!own.size.isConstant() && checked.areEqual(own.size, axis.size))
      return &axis;
    if (!namesake && !own.name.empty() && axis.name == own.name)
      namesake = &axis;
  }
  if (namesake || !atom || atom->kind != nn::Atom::Broadcast)
    return namesake;
  const auto *partner = llvm::find_if(given, [&](const ArgumentAxis &axis) {
    return llvm::is_contained(atom->operands, axis.size);
  });
  return partner == given.end() ? nullptr : partner;
}

/// For a dynamic size that no input gives. `next` is what it becomes.
int64_t StateMarker::classify(const Dim &own, const Dim &next) {
  if (checked.areEqual(own, next))
    return State::Size::open;
  bool usesInputs = next.dependsOnData();
  next.forEachSymbol([&](const nn::AtomRef &symbol) {
    usesInputs |= llvm::is_contained(
        llvm::map_range(given, std::mem_fn(&ArgumentAxis::size)), Dim(symbol));
  });
  int64_t first = next.estimate(0);
  return !usesInputs && first > 0 && next.estimate(first) == first
             ? State::Size::empty
             : State::Size::grows;
}

/// The one of the sizes that states share with inputs that is the batch, or "".
static std::string chooseBatch(std::set<std::string> shared) {
  if (shared.size() > 1)
    std::erase_if(shared, [](StringRef name) {
      return !name.contains_insensitive("batch");
    });
  return shared.size() == 1 ? *shared.begin() : "";
}

void StateMarker::mark() {
  SmallVector<State, 0> states;
  SmallVector<SmallVector<const ArgumentAxis *>, 0> sources;
  std::set<std::string> shared;
  for (unsigned argument : llvm::seq(firstState, model.getNumArguments())) {
    State &state = states.emplace_back();
    sources.emplace_back();
    for (auto [own, next] :
         llvm::zip_equal(axesOf(argument), nextShape(argument))) {
      const ArgumentAxis *source = findSource(own, next);
      sources.back().push_back(source);
      if (source && !source->name.empty())
        shared.insert(source->name);
      std::optional<int64_t> fixed = own.size.isConstant()
                                         ? own.size.asConstant()
                                         : checked.findConstant(own.size);
      state.sizes.push_back(fixed ? State::Size{State::Size::fixed, *fixed}
                            : source
                                ? State::Size{source->argument, source->axis}
                                : State::Size{classify(own.size, next)});
    }
  }

  std::string batch = chooseBatch(shared);
  bool isBatchDynamic = llvm::any_of(given, [&](const ArgumentAxis &axis) {
    return axis.name == batch && !axis.size.isConstant();
  });
  auto isBatch = [&](const ArgumentAxis *axis) {
    return axis && !batch.empty() && axis->name == batch;
  };
  for (auto [number, state, axes] : llvm::enumerate(states, sources)) {
    unsigned argument = firstState + number;
    if (llvm::count_if(axes, isBatch) == 1)
      state.batchAxis = llvm::find_if(axes, isBatch) - axes.begin();
    // What has a fixed size beside a dynamic batch belongs to all samples.
    else if (!isBatchDynamic ||
             !cast<ShapedType>(model.getArgumentTypes()[argument])
                  .hasStaticShape())
      state.batchAxis = State::unknownAxis;
    model.setArgAttr(argument, State::attrName,
                     state.toAttribute(model.getContext()));
  }
}

void markStates(func::FuncOp model, const onnx::GraphProto &graph, int count) {
  if (count == 0)
    return;
  for (int back = count; back > 0; --back) {
    auto form = model.getResultAttrOfType<IntegerAttr>(
        model.getNumResults() - back, nn::NNDialect::formAttrName);
    if (form && form.getInt() != OC_ANY_RANK)
      refuse("a sequence, an optional or a map cannot be the next value of a "
             "state");
    Type next = model.getResultTypes()[model.getNumResults() - back];
    if (nn::isStringType(cast<ShapedType>(next).getElementType()))
      refuse("a state cannot hold strings; feed that output back as an input");
  }
  StateMarker(model, graph, count).mark();
}

} // namespace oc::frontend
