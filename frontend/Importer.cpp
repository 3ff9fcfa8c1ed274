#include "frontend/Importer.h"

#include "frontend/GraphOrder.h"
#include "frontend/Inputs.h"
#include "frontend/ModelFile.h"
#include "frontend/Registry.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "onnx/onnx_pb.h"
#include "llvm/ADT/MapVector.h"

namespace oc::frontend {

/// The newest opset whose changes the converters account for.
constexpr int64_t newestOpset = 27;

static bool isDefaultDomain(StringRef domain) {
  return domain.empty() || domain == "ai.onnx";
}

namespace {
class Importer {
public:
  Importer(const ModelFile &file, MLIRContext &context)
      : file(file), graph(file.getModel().graph()), opBuilder(&context),
        builder(opBuilder) {}

  OwningOpRef<ModuleOp> run(const ImportOptions &options);

private:
  void readOpset();
  Converter findConverterFor(const onnx::NodeProto &node) const;
  void refuseUnsupportedOperators() const;
  void convert(const onnx::NodeProto &proto);
  Tensor lookUp(const std::string &name);
  DictionaryAttr nameAttributes(StringRef name);

  const ModelFile &file;
  const onnx::GraphProto &graph;
  OpBuilder opBuilder;
  Builder builder;
  int64_t opset = 0;
  llvm::StringMap<Tensor> values;
};
} // namespace

void Importer::readOpset() {
  for (const onnx::OperatorSetIdProto &entry : file.getModel().opset_import())
    if (isDefaultDomain(entry.domain()))
      opset = entry.version();
  if (opset > newestOpset)
    refuse("the model has opset {0}, and the newest supported one is {1}",
           opset, newestOpset);
}

Converter Importer::findConverterFor(const onnx::NodeProto &node) const {
  return isDefaultDomain(node.domain())
             ? Registry::get().find(node.op_type(), opset)
             : nullptr;
}

void Importer::refuseUnsupportedOperators() const {
  llvm::MapVector<std::pair<StringRef, StringRef>,
                  SmallVector<const onnx::NodeProto *>>
      unsupported;
  for (const onnx::NodeProto &node : graph.node())
    if (!findConverterFor(node))
      unsupported[{node.domain(), node.op_type()}].push_back(&node);
  if (unsupported.empty())
    return;

  std::string list;
  for (const auto &[key, nodes] : unsupported) {
    auto [domain, type] = key;
    list += isDefaultDomain(domain)
                ? llvm::formatv("\n  {0} (opset {1})", type, opset).str()
                : llvm::formatv("\n  {0} (domain {1})", type, domain).str();
    list += llvm::formatv(": node '{0}'", nodeName(*nodes.front()));
    if (nodes.size() > 1)
      list += llvm::formatv(" and {0} more", nodes.size() - 1);
  }
  refuse("unsupported operators:{0}", list);
}

/// Initializers are imported when first used, so an unused one costs nothing.
Tensor Importer::lookUp(const std::string &name) {
  Tensor &value = values[name];
  if (!value)
    value = builder.constant(file.readInitializer(name, *builder.getContext()));
  return value;
}

void Importer::convert(const onnx::NodeProto &proto) {
  std::string name = nodeName(proto);
  builder.setLocation(
      NameLoc::get(opBuilder.getStringAttr(name),
                   NameLoc::get(opBuilder.getStringAttr(proto.op_type()))));
  try {
    SmallVector<Tensor> inputs;
    for (const std::string &input : proto.input())
      inputs.push_back(input.empty() ? Tensor() : lookUp(input));
    Node node(proto, opset, inputs, file, builder);
    findConverterFor(proto)(node, builder);
    for (auto [output, value] : llvm::zip(proto.output(), node.finish()))
      if (!output.empty())
        values[output] = value;
  } catch (const Refusal &refusal) {
    refuse("node '{0}' ({1}, opset {2}): {3}", name, proto.op_type(), opset,
           refusal.what());
  }
}

DictionaryAttr Importer::nameAttributes(StringRef name) {
  return opBuilder.getDictionaryAttr(opBuilder.getNamedAttr(
      nn::NNDialect::nameAttrName, opBuilder.getStringAttr(name)));
}

OwningOpRef<ModuleOp> Importer::run(const ImportOptions &options) {
  readOpset();
  refuseUnsupportedOperators();
  SmallVector<const onnx::NodeProto *> nodes = sortNodes(graph);

  Location loc = opBuilder.getUnknownLoc();
  OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
  (*module)->setAttr(nn::NNDialect::versionAttrName,
                     opBuilder.getI64IntegerAttr(nn::NNDialect::formatVersion));
  opBuilder.setInsertionPointToEnd(module->getBody());
  auto function = func::FuncOp::create(opBuilder, loc, "main",
                                       opBuilder.getFunctionType({}, {}));
  Block *body = function.addEntryBlock();
  opBuilder.setInsertionPointToEnd(body);

  SmallVector<DictionaryAttr> inputNames, outputNames;
  for (const Input &input : readInputs(graph, options, *loc.getContext())) {
    values[input.name] = body->addArgument(input.type, loc);
    inputNames.push_back(nameAttributes(input.name));
  }
  for (const onnx::NodeProto *node : nodes)
    convert(*node);

  builder.setLocation(loc);
  SmallVector<Value> outputs;
  for (const onnx::ValueInfoProto &output : graph.output()) {
    outputs.push_back(lookUp(output.name()));
    outputNames.push_back(nameAttributes(output.name()));
  }
  func::ReturnOp::create(opBuilder, loc, outputs);
  function.setType(opBuilder.getFunctionType(body->getArgumentTypes(),
                                             ValueRange(outputs).getTypes()));
  function.setAllArgAttrs(inputNames);
  function.setAllResultAttrs(outputNames);
  nn::eraseDeadOps(*body);
  return module;
}

ImportedModel importModel(StringRef path, const ImportOptions &options,
                          MLIRContext &context) {
  context.loadDialect<nn::NNDialect, func::FuncDialect>();
  try {
    ModelFile file(path);
    OwningOpRef<ModuleOp> module = Importer(file, context).run(options);
    return {std::move(module),
            {file.getDataFiles().begin(), file.getDataFiles().end()}};
  } catch (const Refusal &refusal) {
    emitError(UnknownLoc::get(&context), refusal.what());
    return {};
  }
}

} // namespace oc::frontend
