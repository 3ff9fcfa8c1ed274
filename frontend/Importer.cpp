#include "frontend/Importer.h"

#include "dialects/nn/Queries.h"
#include "frontend/Limits.h"
#include "frontend/file/ModelFile.h"
#include "frontend/graph/Findings.h"
#include "frontend/graph/GraphImporter.h"
#include "frontend/graph/Inputs.h"
#include "frontend/graph/OperatorDeclarations.h"
#include "frontend/graph/OperatorSurvey.h"
#include "frontend/graph/OutputSelection.h"
#include "frontend/graph/Registry.h"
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
    return attributes.getDictionary(b.getContext());
  };
  if (StringRef(name).contains('\0'))
    refuse("the name '{0}' has a NUL character, which a C string cannot hold",
           name);
  if (!kind.sequence)
    return {port(name, kind.presence ? OC_OPTIONAL : OC_TENSOR)};
  return {
      port(name, OC_ELEMENTS),
      port(name + ":shapes", kind.presence ? OC_OPTIONAL_SHAPES : OC_SHAPES)};
}

static void importGraph(const ModelFile &file, const ImportOptions &options,
                        func::FuncOp function, Findings &findings) {
  const onnx::GraphProto &graph = file.getModel().graph();
  OperatorDeclarations supplied(options.operators, *function.getContext());
  auto [nodes, unsupported] = checkSupport(file.getModel(), supplied);
  llvm::append_range(findings.problems, unsupported);
  if (!unsupported.empty() && !options.findsAll)
    return;
  Block &body = *function.addEntryBlock();
  auto ops = OpBuilder::atBlockEnd(&body);
  int64_t budget = spareNodes + expansion * nodes;
  GraphBuilder b(ops, opsPerNode * budget);
  // The ops of a model that is refused may use values that go with the builder.
  auto abandon = llvm::make_scope_exit([&] {
    if (!body.mightHaveTerminator())
      body.dropAllReferences();
  });
  Import import{file,        supplied, b,
                body,
                /*depth=*/0, budget,   options.findsAll ? &findings : nullptr};
  GraphImporter scope(import, graph,
                      readOpsets(file.getModel().opset_import()));

  SmallVector<DictionaryAttr> inputPorts, outputPorts;
  for (const Input &input : readInputs(graph, options, *b.getContext())) {
    if (!input.problem.empty()) {
      if (!options.findsAll)
        throw Refusal(input.problem);
      findings.problems.push_back(input.problem);
      scope.define(input.name, {});
      continue;
    }
    Tensors arguments;
    for (Type type : input.types)
      arguments.push_back(Value(body.addArgument(type, b.getLocation())));
    ArrayRef<Tensor> parts = arguments;
    scope.define(input.name, input.kind.unflatten(b, parts));
    inputPorts.append(describePorts(ops, input.name, input.kind));
  }
  OnnxValues outputs = scope.run();
  if (!findings.problems.empty())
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
}

/// `OcModel.metadata` lists the keys.
static ArrayAttr readMetadata(OpBuilder &b, const onnx::ModelProto &model) {
  SmallVector<Attribute> entries;
  auto add = [&](const Twine &key, const std::string &value) {
    entries.push_back(b.getStrArrayAttr({key.str(), value}));
  };
  for (const auto &[key, value] :
       std::initializer_list<std::pair<StringRef, std::string>>{
           {"producer_name", model.producer_name()},
           {"domain", model.domain()},
           {"description", model.doc_string()},
           {"version", model.has_model_version()
                           ? std::to_string(model.model_version())
                           : ""},
           {"graph_name", model.graph().name()},
           {"graph_description", model.graph().doc_string()}})
    if (!value.empty())
      add(key, value);
  for (const onnx::StringStringEntryProto &entry : model.metadata_props())
    add("custom:" + entry.key(), entry.value());
  return b.getArrayAttr(entries);
}

void printOperators(raw_ostream &os) {
  for (const auto &[name, entry] : Registry::get().all())
    os << name << '\t' << entry.converters.begin()->first << '\t'
       << entry.limits << '\n';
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
    (*module)->setAttr(nn::NNDialect::metadataAttrName,
                       readMetadata(ops, file.getModel()));
    importGraph(file, options, function,
                findings.emplace(file.getModel().graph()));
    if (findings->problems.empty()) {
      nn::eraseDeadOps(function.front());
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
