#include "frontend/graph/SuppliedOperator.h"

#include "frontend/file/ElementTypes.h"
#include "frontend/file/ModelFile.h"
#include "frontend/file/TensorDecoding.h"

namespace oc::frontend {

using onnx::AttributeProto;

static Attribute readParameter(Import &import,
                               const AttributeProto &attribute) {
  OpBuilder &b = import.builder.ops();
  auto readTensor = [&](const auto &stored) {
    TypedAttr tensor = import.file.readTensor(stored, *b.getContext(),
                                              import.builder.constantStrings);
    if (nn::isStringType(cast<ShapedType>(tensor.getType()).getElementType()))
      refuse("attribute '{0}' is a tensor of strings, which a supplied "
             "operator cannot take",
             attribute.name());
    return tensor;
  };
  switch (attribute.type()) {
  case AttributeProto::FLOAT:
    return b.getF32FloatAttr(attribute.f());
  case AttributeProto::INT:
    return b.getI64IntegerAttr(attribute.i());
  case AttributeProto::STRING:
    return b.getStringAttr(attribute.s());
  case AttributeProto::TENSOR:
    return readTensor(attribute.t());
  case AttributeProto::SPARSE_TENSOR:
    return readTensor(attribute.sparse_tensor());
  case AttributeProto::FLOATS:
    return b.getDenseF32ArrayAttr(llvm::to_vector(attribute.floats()));
  case AttributeProto::INTS:
    return b.getDenseI64ArrayAttr(llvm::to_vector(attribute.ints()));
  case AttributeProto::STRINGS:
    return b.getStrArrayAttr(
        llvm::to_vector_of<StringRef>(attribute.strings()));
  default:
    refuse(
        "attribute '{0}' has type {1}, which a supplied operator cannot take",
        attribute.name(), AttributeProto::AttributeType_Name(attribute.type()));
  }
}

static DictionaryAttr readParameters(Import &import,
                                     const onnx::NodeProto &node) {
  NamedAttrList parameters;
  for (const AttributeProto &attribute : node.attribute())
    if (attribute.name().empty() ||
        parameters.set(attribute.name(), readParameter(import, attribute)))
      refuse("attribute '{0}' has no name of its own", attribute.name());
  return parameters.getDictionary(import.builder.getContext());
}

/// The most complete tensor type that `graph` states for a value, or null.
static const onnx::TypeProto::Tensor *
findStatedType(const onnx::GraphProto &graph, StringRef name) {
  const onnx::TypeProto::Tensor *best = nullptr;
  for (const auto *values : {&graph.output(), &graph.value_info()})
    for (const onnx::ValueInfoProto &value : *values)
      if (value.name() == name && value.type().tensor_type().elem_type() != 0 &&
          (!best || !best->has_shape()))
        best = &value.type().tensor_type();
  return best;
}

namespace {
/// Works out the types of a call's results.
class ResultTypes {
public:
  /// Binds the names in the inputs' sizes, and checks the rest of those.
  ResultTypes(GraphBuilder &b, const OperatorDeclaration &declaration,
              ArrayRef<Tensor> inputs, DictionaryAttr parameters);

  /// `declared` and `stated` may be null.
  Type resolve(size_t number, const DeclaredTensor *declared,
               const onnx::TypeProto::Tensor *stated);

  /// Those of the sizes that the operator decides.
  SmallVector<Attribute> symbols;

private:
  void match(const DeclaredTensor &declared, Tensor input);
  Dim decidedSize();
  /// The name that `size` consists of, if that has no value yet.
  std::optional<StringRef> newName(const DeclaredSize &size) const;
  Dim evaluate(const Dim &formula) const;
  Shape declaredShape(ArrayRef<DeclaredSize> sizes);
  Shape openShape(size_t number, const onnx::TypeProto::Tensor *stated);

  GraphBuilder &b;
  Tensor firstInput;
  /// An input that the node leaves out is null.
  llvm::StringMap<Tensor> namedInputs;
  llvm::StringMap<Dim> values, decided;
  std::optional<Shape> ellipsis;
};
} // namespace

static bool isEllipsis(const DeclaredSize &size) {
  return size.kind == DeclaredSize::Ellipsis;
}

ResultTypes::ResultTypes(GraphBuilder &b,
                         const OperatorDeclaration &declaration,
                         ArrayRef<Tensor> inputs, DictionaryAttr parameters)
    : b(b), firstInput(inputs.empty() ? Tensor() : inputs.front()) {
  for (NamedAttribute parameter : parameters)
    // A formula is simplified as if its names were sizes.
    if (auto integer = dyn_cast<IntegerAttr>(parameter.getValue());
        integer && integer.getInt() >= 0 && integer.getInt() <= nn::maxAxisSize)
      values[parameter.getName()] = integer.getInt();
  for (auto [number, declared] : llvm::enumerate(declaration.inputs)) {
    Tensor input = number < inputs.size() ? inputs[number] : Tensor();
    namedInputs[declared.name] = input;
    if (input && declared.sizes)
      match(declared, input);
  }
}

std::optional<StringRef> ResultTypes::newName(const DeclaredSize &size) const {
  const nn::Atom *atom = size.formula.asAtom();
  if (atom && atom->isSymbol() && !values.contains(atom->name))
    return atom->name;
  return std::nullopt;
}

Dim ResultTypes::evaluate(const Dim &formula) const {
  return formula.substitute([&](const nn::AtomRef &symbol) {
    auto found = values.find(symbol->name);
    if (found == values.end())
      refuse("'{0}' in the declared size '{1}' is no size of an input, and no "
             "attribute that is a size",
             symbol->name, formula.str());
    return found->second;
  });
}

void ResultTypes::match(const DeclaredTensor &declared, Tensor input) {
  ArrayRef<DeclaredSize> sizes = *declared.sizes;
  std::string what = "input '" + declared.name + "'";
  bool isOpen = llvm::any_of(sizes, isEllipsis);
  int64_t spare = input.rank() - std::ssize(sizes) + isOpen;
  if (isOpen ? spare < 0 : spare != 0)
    refuse("{0} has shape {1}, but is declared with {2}{3} axes", what,
           toString(input.shape()), isOpen ? "at least " : "",
           sizes.size() - isOpen);
  Shape given = input.shape(), wanted;
  for (const DeclaredSize &size : sizes) {
    ArrayRef<Dim> rest = ArrayRef(given).drop_front(wanted.size());
    if (isEllipsis(size)) {
      if (!ellipsis)
        ellipsis.emplace(rest.take_front(spare));
      if (std::ssize(*ellipsis) != spare)
        refuse("{0} has shape {1}, but '...' stands for {2}", what,
               toString(given), toString(*ellipsis));
      wanted.append(*ellipsis);
    } else if (std::optional<StringRef> name = newName(size)) {
      wanted.push_back(values[*name] = rest.front());
    } else {
      wanted.push_back(size.kind == DeclaredSize::Any ? rest.front()
                                                      : evaluate(size.formula));
    }
  }
  for (auto [size, other] : llvm::zip_equal(given, wanted))
    b.require(isEqual(size, other), "{} has shape {}, but is declared as {}",
              {StringRef(what), given, wanted});
}

Dim ResultTypes::decidedSize() {
  std::string symbol = b.newSymbol();
  symbols.push_back(b.ops().getStringAttr(symbol));
  return nn::CallOp::sizeFor(symbol);
}

Shape ResultTypes::declaredShape(ArrayRef<DeclaredSize> sizes) {
  Shape shape;
  for (const DeclaredSize &size : sizes) {
    if (isEllipsis(size)) {
      if (!ellipsis)
        refuse("a result is declared with '...', but none of the inputs is");
      shape.append(*ellipsis);
    } else if (size.kind == DeclaredSize::Any) {
      shape.push_back(decidedSize());
    } else if (std::optional<StringRef> name = newName(size)) {
      if (!decided.contains(*name))
        decided[*name] = decidedSize();
      shape.push_back(decided[*name]);
    } else {
      Dim value = evaluate(size.formula);
      std::string formula = size.formula.str();
      b.require(1 - isLess(value, 0), "the declared size '{}' is {}",
                {StringRef(formula), value});
      shape.push_back(nn::max(value, 0));
    }
  }
  return shape;
}

/// The names of stated sizes are ignored, as exporters often get them wrong.
Shape ResultTypes::openShape(size_t number,
                             const onnx::TypeProto::Tensor *stated) {
  Shape shape;
  if (stated && stated->has_shape()) {
    for (const auto &dim : stated->shape().dim())
      shape.push_back(dim.dim_value() > 0 ? dim.dim_value() : decidedSize());
    return shape;
  }
  if (!firstInput)
    refuse("the rank of output {0} is unknown; declare its sizes, as in "
           "'-> float32[?, ?]'",
           number);
  while (std::ssize(shape) < firstInput.rank())
    shape.push_back(decidedSize());
  return shape;
}

Type ResultTypes::resolve(size_t number, const DeclaredTensor *declared,
                          const onnx::TypeProto::Tensor *stated) {
  if (!declared && !stated)
    refuse("the model states no type for output {0}; declare the results, as "
           "in '-> float32[?, ?]'",
           number);
  MLIRContext &context = *b.getContext();
  bool isLikeInput = declared && namedInputs.contains(declared->name);
  Tensor like = isLikeInput ? namedInputs.lookup(declared->name) : Tensor();
  if (isLikeInput && !like)
    refuse("output {0} is declared to be like input '{1}', which is missing",
           number, declared->name);
  Type element = like       ? like.elementType()
                 : declared ? findNumpyType(declared->name, context)
                            : elementType(stated->elem_type(), context);
  Shape shape = declared && declared->sizes ? declaredShape(*declared->sizes)
                : like                      ? like.shape()
                                            : openShape(number, stated);
  checkShape(shape);
  return nn::tensorType(shape, element);
}

OnnxValues callSupplied(Import &import, const OperatorDeclaration &declaration,
                        const onnx::GraphProto &graph,
                        const onnx::NodeProto &node, int64_t opset,
                        ArrayRef<OnnxValue> inputs) {
  GraphBuilder &b = import.builder;
  Tensors tensors;
  SmallVector<Value> operands;
  SmallVector<StringRef> inputNames, resultNames;
  for (auto [number, name, input] : llvm::enumerate(node.input(), inputs)) {
    if (input.sequence || input.map || input.presence)
      refuse("input {0} is {1}, but a supplied operator takes only tensors",
             number, input.describe());
    input.requireFixedRank();
    tensors.push_back(input.tensor);
    inputNames.push_back(input ? StringRef(name) : "");
    if (input)
      operands.push_back(input.tensor);
  }
  ArrayRef<DeclaredTensor> declared = declaration.results;
  size_t wanted = node.output_size();
  if (!declared.empty() && declared.size() < wanted)
    refuse("it has {0} outputs, but the declaration has only {1}", wanted,
           declared.size());

  DictionaryAttr parameters = readParameters(import, node);
  ResultTypes results(b, declaration, tensors, parameters);
  SmallVector<Type> types;
  for (size_t i = 0; i < std::max(wanted, declared.size()); ++i) {
    StringRef name = i < wanted ? StringRef(node.output(int(i))) : "";
    resultNames.push_back(name);
    types.push_back(results.resolve(i,
                                    declared.empty() ? nullptr : &declared[i],
                                    findStatedType(graph, name)));
  }
  OpBuilder &ops = b.ops();
  auto call = nn::CallOp::create(
      ops, b.getLocation(), types, operatorName(node), opset, operands,
      ops.getArrayAttr(results.symbols), parameters,
      ops.getStrArrayAttr(inputNames), ops.getStrArrayAttr(resultNames));
  OnnxValues outputs;
  for (Value result : call.getResults().take_front(wanted))
    outputs.push_back(Tensor(result));
  return outputs;
}

} // namespace oc::frontend
