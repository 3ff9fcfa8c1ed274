#include "lib/output/Graphviz.h"

#include "dialects/nn/Ops.h"
#include "dialects/nn/Queries.h"
#include "frontend/Refusal.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

namespace oc {

namespace {
class DotPrinter {
public:
  explicit DotPrinter(raw_ostream &os) : os(os) {}

  void print(func::FuncOp model);

private:
  void printText(StringRef text);
  /// Returns the node's number.
  size_t printNode(StringRef shape, StringRef title, ArrayRef<StringRef> lines,
                   ValueRange inputs);
  void printBlock(Block &block);

  raw_ostream &os;
  size_t nodes = 0;
  DenseMap<Value, size_t> sources;
  std::string edges;
};
} // namespace

/// Labels are in Graphviz's HTML, which allows no control characters. In that
/// form too, it replaces some sequences that start with a backslash.
void DotPrinter::printText(StringRef text) {
  std::string printable;
  for (char c :
       llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text))
    printable.append(c == '\\' ? 2 : 1,
                     llvm::isASCII(c) && !llvm::isPrint(c) ? ' ' : c);
  for (StringRef noCharacter : {"\xEF\xBF\xBE", "\xEF\xBF\xBF"})
    for (size_t at = 0;
         (at = printable.find(noCharacter, at)) != StringRef::npos;)
      printable.replace(at, noCharacter.size(), " ");
  llvm::printHTMLEscaped(printable.empty() ? " " : printable, os);
}

size_t DotPrinter::printNode(StringRef shape, StringRef title,
                             ArrayRef<StringRef> lines, ValueRange inputs) {
  os << "  n" << nodes << " [shape=" << shape << ", label=<<b>";
  printText(title);
  os << "</b>";
  for (StringRef line : lines) {
    os << "<br/>";
    printText(line);
  }
  os << ">];\n";
  for (Value input : inputs)
    if (auto source = sources.find(nn::stripReshapes(input));
        source != sources.end())
      edges += llvm::formatv("  n{0} -> n{1};\n", source->second, nodes);
  return nodes++;
}

static std::string describeType(nn::Tensor value) {
  return llvm::formatv("{0} {1}", frontend::nameOfType(value.elementType()),
                       nn::toString(value.shape()));
}

void DotPrinter::printBlock(Block &block) {
  for (Operation &op : block) {
    if (auto kernel = dyn_cast<nn::KernelOp>(op)) {
      SetVector<StringRef> ops;
      for (Operation &inner : kernel.getRegion().getOps())
        if (!isa<nn::YieldOp>(inner))
          if (!isa<nn::ConstantOp, nn::BroadcastOp, nn::UnpackOp>(inner))
            ops.insert(inner.getName().stripDialect());
      std::string type = describeType(kernel.getResult());
      SmallVector<StringRef> lines = kernel.getNodeNames();
      lines.push_back(type);
      size_t node =
          printNode("box", ops.empty() ? "copy" : llvm::join(ops, ", "), lines,
                    kernel.getInputs());
      for (Value result : kernel.getResults())
        sources[result] = node;
    } else if (auto call = dyn_cast<nn::CallOp>(op)) {
      size_t node =
          printNode("component", call.getCallee(), {}, call.getInputs());
      for (Value result : call.getResults())
        sources[result] = node;
    } else if (op.getNumRegions() > 0) {
      os << "  subgraph cluster" << nodes << " {\n";
      size_t entry = printNode("diamond", op.getName().stripDialect(), {},
                               op.getOperands());
      SmallVector<Value> exits;
      for (Region &region : op.getRegions()) {
        for (Value argument : region.getArguments())
          sources[argument] = entry;
        printBlock(region.front());
        llvm::append_range(exits,
                           region.front().getTerminator()->getOperands());
      }
      size_t exit = printNode("diamond", "exit", {}, exits);
      for (Value result : op.getResults())
        sources[result] = exit;
      os << "  }\n";
    }
  }
}

void DotPrinter::print(func::FuncOp model) {
  auto nameOf = [](Attribute name, StringRef fallback) {
    return isa_and_present<StringAttr>(name) ? cast<StringAttr>(name).getValue()
                                             : fallback;
  };
  os << "digraph model {\n";
  for (BlockArgument input : model.getArguments()) {
    size_t node =
        printNode("oval",
                  nameOf(model.getArgAttr(input.getArgNumber(),
                                          nn::NNDialect::nameAttrName),
                         "input"),
                  {describeType(input)}, {});
    sources[input] = node;
  }
  printBlock(model.front());
  for (OpOperand &output : model.front().getTerminator()->getOpOperands())
    printNode("oval",
              nameOf(model.getResultAttr(output.getOperandNumber(),
                                         nn::NNDialect::nameAttrName),
                     "output"),
              {describeType(output.get())}, output.get());
  os << edges << "}\n";
}

void printDot(raw_ostream &os, ModuleOp fused) {
  for (func::FuncOp model : fused.getOps<func::FuncOp>())
    DotPrinter(os).print(model);
}

} // namespace oc
