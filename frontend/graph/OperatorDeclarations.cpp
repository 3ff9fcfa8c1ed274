#include "frontend/graph/OperatorDeclarations.h"

#include "dialects/nn/Builtins.h"
#include "dialects/nn/Dialect.h"
#include "frontend/Refusal.h"
#include "frontend/file/ElementTypes.h"
#include "frontend/graph/Functions.h"
#include "onnx_compile/model.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"

namespace oc::frontend {

std::string operatorName(const onnx::NodeProto &node) {
  StringRef domain = domainName(node.domain());
  return (domain + (domain.empty() ? "" : ".") + node.op_type()).str();
}

Type findNumpyType(StringRef name, MLIRContext &context) {
  // `OcType` has room for no larger code.
  for (int code = 0; code < 32; ++code)
    if (OcTypeInfo info = oc_type_info(OcType(code));
        info.size != 0 && name == info.name)
      return elementType(code, context);
  return nullptr;
}

/// The parts of `list` between the commas that are outside any brackets.
static SmallVector<StringRef> splitList(StringRef list) {
  SmallVector<StringRef> parts;
  int depth = 0;
  size_t start = 0;
  for (auto [position, c] : llvm::enumerate(list)) {
    depth += int(c == '(' || c == '[') - int(c == ')' || c == ']');
    if (c == ',' && depth == 0)
      parts.push_back(
          list.slice(std::exchange(start, position + 1), position).trim());
  }
  if (!list.trim().empty())
    parts.push_back(list.drop_front(start).trim());
  return parts;
}

static DeclaredSize parseSize(StringRef text, MLIRContext &context) {
  if (text == "?" || text == "...")
    return {text == "?" ? DeclaredSize::Any : DeclaredSize::Ellipsis};
  ScopedDiagnosticHandler silence(&context, [](Diagnostic &) {});
  auto parsed = dyn_cast_if_present<nn::DimsAttr>(
      parseAttribute(("#nn.dims<" + text + ">").str(), &context));
  if (!parsed || parsed.getValues().size() != 1 ||
      parsed.getValues().front().dependsOnData())
    refuse("'{0}' is not a size", text);
  return {DeclaredSize::Formula, parsed.getValues().front()};
}

static DeclaredTensor parseTensor(StringRef text, MLIRContext &context) {
  StringRef name =
      text.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
  StringRef sizes = text.drop_front(name.size()).ltrim();
  if (!name.empty() && sizes.empty())
    return {name.str()};
  if (name.empty() || !sizes.consume_front("[") || !sizes.consume_back("]"))
    refuse("expected a name, perhaps with sizes in brackets, not '{0}'", text);
  SmallVector<StringRef> parts = splitList(sizes);
  if (llvm::count(parts, "...") > 1)
    refuse("'{0}' has more than one '...'", text);
  std::vector<DeclaredSize> parsed;
  for (StringRef part : parts)
    parsed.push_back(parseSize(part, context));
  return {name.str(), parsed};
}

/// `text` is what follows the operator's name.
static OperatorDeclaration parseSignature(StringRef text,
                                          MLIRContext &context) {
  auto [inputs, results] = text.split("->");
  inputs = inputs.trim();
  if (!inputs.empty() &&
      (!inputs.consume_front("(") || !inputs.consume_back(")")))
    refuse("expected the inputs in parentheses, not '{0}'",
           text.split("->").first.trim());
  if (text.contains("->") && results.trim().empty())
    refuse("no result follows '->'");
  OperatorDeclaration declaration;
  for (StringRef input : splitList(inputs))
    declaration.inputs.push_back(parseTensor(input, context));
  for (StringRef result : splitList(results)) {
    const std::string &name =
        declaration.results.emplace_back(parseTensor(result, context)).name;
    if (!findNumpyType(name, context) &&
        std::ranges::count(declaration.inputs, name, &DeclaredTensor::name) !=
            1)
      refuse("'{0}' is neither the name of one input nor an element type, such "
             "as float32",
             name);
  }
  return declaration;
}

OperatorDeclarations::OperatorDeclarations(ArrayRef<std::string> texts,
                                           MLIRContext &context) {
  for (StringRef text : texts) {
    try {
      size_t end = std::min(text.find_first_of("(["), text.find("->"));
      StringRef name = text.take_front(end).trim();
      if (name.empty() || name.contains('=') ||
          name.starts_with(nn::builtinPrefix))
        refuse("it must start with a name, as in 'com.example.Scale(x) -> x'");
      if (!declarations
               .try_emplace(name, parseSignature(text.substr(end), context))
               .second)
        refuse("the operator is declared twice");
    } catch (const Refusal &refusal) {
      refuse("--operator '{0}': {1}", text, refusal.what());
    }
  }
}

const OperatorDeclaration *
OperatorDeclarations::find(const onnx::NodeProto &node) const {
  auto found = declarations.find(operatorName(node));
  return found == declarations.end() ? nullptr : &found->second;
}

} // namespace oc::frontend
