#include "frontend/Importer.h"

#include "frontend/Inputs.h"
#include "frontend/ModelFile.h"
#include "frontend/Registry.h"
#include "frontend/Scope.h"
#include "frontend/Support.h"
#include "onnx_compile/model.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace oc::frontend {

/// Functions and branches may expand a model to this many nodes more than
/// `expansion` times its own.
constexpr int64_t spareNodes = 200000, expansion = 16;

/// The attributes of the function's arguments or results that stand for a
/// value.
static SmallVector<DictionaryAttr> describePorts(OpBuilder &b, StringRef name,
                                                 const Datum &kind) {
  auto port = [&](const Twine &portName, OcForm form) {
    NamedAttrList attributes;
    attributes.set(nn::NNDialect::nameAttrName, b.getStringAttr(portName));
    if (form != OC_TENSOR)
      attributes.set(nn::NNDialect::formAttrName, b.getI64IntegerAttr(form));
    return attributes.getDictionary(b.getContext());
  };
  if (!kind.sequence)
    return {port(name, kind.presence ? OC_OPTIONAL : OC_TENSOR)};
  return {
      port(name, OC_ELEMENTS),
      port(name + ":shapes", kind.presence ? OC_OPTIONAL_SHAPES : OC_SHAPES)};
}

static void importGraph(const ModelFile &file, const ImportOptions &options,
                        func::FuncOp function) {
  const onnx::GraphProto &graph = file.getModel().graph();
  int64_t nodes = checkSupport(file.getModel());
  Block &body = *function.addEntryBlock();
  auto ops = OpBuilder::atBlockEnd(&body);
  Builder b(ops);
  Import import{file, b, body, /*depth=*/0, spareNodes + expansion * nodes};
  Scope scope(import, graph, readOpsets(file.getModel().opset_import()));

  SmallVector<DictionaryAttr> inputPorts, outputPorts;
  for (const Input &input : readInputs(graph, options, *b.getContext())) {
    Tensors arguments;
    for (Type type : input.types)
      arguments.push_back(Value(body.addArgument(type, b.getLocation())));
    ArrayRef<Tensor> parts = arguments;
    scope.define(input.name, input.kind.unflatten(b, parts));
    inputPorts.append(describePorts(ops, input.name, input.kind));
  }
  SmallVector<Value> results;
  for (auto [declared, value] : llvm::zip(graph.output(), scope.run())) {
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
  try {
    ModelFile file(path);
    importGraph(file, options, function);
    nn::eraseDeadOps(function.front());
    return {std::move(module),
            {file.getDataFiles().begin(), file.getDataFiles().end()}};
  } catch (const std::runtime_error &problem) {
    emitError(loc, problem.what());
    return {};
  }
}

} // namespace oc::frontend
