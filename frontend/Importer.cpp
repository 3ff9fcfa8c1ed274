#include "frontend/Importer.h"

#include "dialects/nn/Queries.h"
#include "frontend/Limits.h"
#include "frontend/builder/ControlFlow.h"
#include "frontend/file/ModelFile.h"
#include "frontend/graph/Declarations.h"
#include "frontend/graph/Findings.h"
#include "frontend/graph/GraphImporter.h"
#include "frontend/graph/Inputs.h"
#include "frontend/graph/OperatorDeclarations.h"
#include "frontend/graph/OperatorSurvey.h"
#include "frontend/graph/OutputSelection.h"
#include "frontend/graph/Registry.h"
#include "frontend/graph/States.h"
#include "onnx_compile/model.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/ScopeExit.h"

namespace oc::frontend {

/// The attributes of the function's arguments or results that stand for a
/// value.
static SmallVector<DictionaryAttr> describePorts(OpBuilder &b, StringRef name,
                                                 const OnnxValue &kind) {
  auto port = [&](const Twine &portName, OcForm form) {
    NamedAttrList attributes;
    attributes.set(nn::NNDialect::nameAttrName, b.getStringAttr(portName));
    if (form != OC_TENSOR)
      attributes.set(nn::NNDialect::formAttrName, b.getI64IntegerAttr(form));
    if (kind.varying)
      attributes.set(
          nn::NNDialect::rankAttrName,
          nn::DimsAttr::get(b.getContext(),
                            kind.varying->rank() + bool(kind.presence)));
    return attributes.getDictionary(b.getContext());
  };
  if (StringRef(name).contains('\0'))
    refuse("the name '{0}' has a NUL character, which a C string cannot hold",
           name);
  if (kind.map)
    return {port(name, OC_MAP_VALUES), port(name + ":keys", OC_MAP_KEYS)};
  if (kind.varying && !kind.presence)
    return {port(name, OC_ANY_RANK)};
  if (!kind.sequence)
    return {port(name, kind.presence ? OC_OPTIONAL : OC_TENSOR)};
  return {
      port(name, OC_ELEMENTS),
      port(name + ":shapes", kind.presence ? OC_OPTIONAL_SHAPES : OC_SHAPES)};
}

namespace {
/// What each import of a model starts from.
struct Source {
  const ModelFile &file;
  const OperatorDeclarations &supplied;
  int64_t nodes;
  Namesakes namesakes;
  SmallVector<Input, 0> inputs;
};
} // namespace

/// Adds the function's arguments for `input`.
static OnnxValue bindInput(GraphImporter &scope, const Input &input) {
  GraphBuilder &b = scope.import.builder;
  Tensors arguments;
  for (Type type : input.types) {
    Shape shape = nn::shapeOf(type);
    for (Dim &size : shape)
      size = scope.import.namesakes.unify(size);
    arguments.push_back(Value(scope.import.body.addArgument(
        nn::tensorType(shape, cast<ShapedType>(type).getElementType()),
        b.getLocation())));
  }
  ArrayRef<Tensor> parts = arguments;
  OnnxValue value = input.kind.unflatten(b, parts);
  if (!input.hasDefault)
    return value;
  OnnxValue fallback = scope.lookUp(input.name);
  return branch(
      b, value.presence.value_or(1), [&] { return OnnxValues{value.tensor}; },
      [&] { return OnnxValues{fallback}; })[0];
}

/// `findings` collects the refusals, if the import is to go on after them.
static void importGraph(Source &source, func::FuncOp function,
                        Findings *findings, SizeObserver *observer = nullptr) {
  const ModelFile &file = source.file;
  const onnx::GraphProto &graph = file.getModel().graph();
  Block &body = *function.addEntryBlock();
  auto ops = OpBuilder::atBlockEnd(&body);
  int64_t budget = spareNodes + expansion * source.nodes;
  GraphBuilder b(ops, opsPerNode * budget);
  b.observer = observer;
  // The ops of a model that is refused may use values that go with the builder.
  auto abandon = llvm::make_scope_exit([&] {
    if (!body.mightHaveTerminator())
      body.dropAllReferences();
  });
  Import import{file, source.supplied, b,      source.namesakes,
                body, /*depth=*/0,     budget, findings};
  GraphImporter scope(import, graph,
                      readOpsets(file.getModel().opset_import()));

  SmallVector<DictionaryAttr> inputPorts, outputPorts;
  for (const Input &input : source.inputs) {
    if (!input.problem.empty()) {
      if (!findings)
        throw Refusal(input.problem);
      findings->problems.push_back(input.problem);
      scope.define(input.name, {});
      continue;
    }
    scope.define(input.name, bindInput(scope, input));
    inputPorts.append(describePorts(ops, input.name, input.kind));
  }
  OnnxValues outputs = scope.run();
  if (findings && !findings->problems.empty())
    return;
  SmallVector<Value> results;
  for (auto [declared, value] : llvm::zip(graph.output(), outputs)) {
    if (!value)
      refuse("nothing defines output '{0}'", declared.name());
    llvm::append_range(results, value.flatten(b));
    outputPorts.append(describePorts(ops, declared.name(), value));
  }
  func::ReturnOp::create(ops, b.getLocation(), results);
  function.setType(ops.getFunctionType(body.getArgumentTypes(),
                                       ValueRange(results).getTypes()));
  function.setAllArgAttrs(inputPorts);
  function.setAllResultAttrs(outputPorts);
  // A trial has no module.
  if (Operation *module = function->getParentOp())
    if (ArrayAttr strings = b.constantStrings.toAttribute())
      module->setAttr(nn::NNDialect::stringsAttrName, strings);
}

/// Finds the sizes of one name that must be equal, by an import that is thrown
/// away.
static void learnEqualSizes(Source &source, Location loc) {
  if (!source.namesakes.hasMoreToLearn())
    return;
  OwningOpRef<func::FuncOp> trial = func::FuncOp::create(
      loc, "trial", FunctionType::get(loc.getContext(), {}, {}));
  try {
    importGraph(source, *trial, nullptr, &source.namesakes);
  } catch (const std::exception &) { // NOLINT(bugprone-empty-catch)
    // The real import has the message for a model that is refused.
  }
}

static void importFile(const ModelFile &file, const ImportOptions &options,
                       func::FuncOp function, Findings &findings) {
  OperatorDeclarations supplied(options.operators, *function.getContext());
  auto [nodes, unsupported] = checkSupport(file.getModel(), supplied);
  llvm::append_range(findings.problems, unsupported);
  if (!unsupported.empty() && !options.findsAll)
    return;
  Source source{file, supplied, nodes};
  source.inputs = readInputs(file.getModel().graph(), options, source.namesakes,
                             *function.getContext());
  learnEqualSizes(source, function.getLoc());
  source.namesakes.endTrial();
  importGraph(source, function, options.findsAll ? &findings : nullptr);
}

static ArrayAttr readMetadata(OpBuilder &b, const onnx::ModelProto &model) {
  SmallVector<Attribute> entries;
  for (const auto &[key, value] : listMetadata(model))
    entries.push_back(b.getStrArrayAttr({key, value}));
  return b.getArrayAttr(entries);
}

void printOperators(raw_ostream &os) {
  for (const auto &[name, entry] : Registry::get().all())
    os << name << '\t' << entry.converters.begin()->first << '\t'
       << entry.limits << '\n';
}

llvm::json::Object readDeclarations(StringRef path) {
  return describeDeclarations(ModelFile(path, {}).getModel());
}

ImportedModel importModel(StringRef path, const ImportOptions &options,
                          MLIRContext &context) {
  context.loadDialect<nn::NNDialect, func::FuncDialect>();
  Location loc = UnknownLoc::get(&context);
  OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
  auto ops = OpBuilder::atBlockEnd(module->getBody());
  (*module)->setAttr(nn::NNDialect::versionAttrName,
                     ops.getI64IntegerAttr(nn::NNDialect::formatVersion));
  auto function =
      func::FuncOp::create(ops, loc, "main", ops.getFunctionType({}, {}));
  std::optional<Findings> findings;
  auto reportFindings = [&] {
    for (size_t i = 0; findings && i < findings->problems.size(); ++i)
      emitError(loc, findings->problems[i]);
    if (findings && findings->unchecked > 0)
      emitRemark(loc) << findings->unchecked
                      << " more node(s) could not be checked, since they "
                         "depend on those above";
  };
  try {
    ModelFile file(path, options.dataFolders);
    if (!options.outputs.empty())
      cutGraph(*file.getMutableModel().mutable_graph(), options.outputs);
    int states =
        selectStates(*file.getMutableModel().mutable_graph(), options.states);
    (*module)->setAttr(nn::NNDialect::metadataAttrName,
                       readMetadata(ops, file.getModel()));
    importFile(file, options, function,
               findings.emplace(file.getModel().graph()));
    if (findings->problems.empty()) {
      nn::eraseDeadOps(function.front());
      markStates(function, file.getModel().graph(), states);
      return {std::move(module),
              {file.getDataFiles().begin(), file.getDataFiles().end()}};
    }
    reportFindings();
  } catch (const std::runtime_error &problem) {
    reportFindings();
    emitError(loc, problem.what());
  }
  return {};
}

} // namespace oc::frontend
