#include "lib/output/Header.h"

#include "lib/backend/Embedded.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

namespace oc {

std::string toIdentifier(StringRef name) {
  std::string identifier =
      name.empty() || llvm::isDigit(name.front()) ? "_" : "";
  for (char c : name)
    identifier += llvm::isAlnum(c) ? c : '_';
  return identifier;
}

/// A name is escaped, and no line ends with one, so it cannot end its comment
/// or make it swallow the next line.
static void printValues(raw_ostream &os, StringRef title,
                        ArrayRef<ValueInfo> values) {
  os << "///\n/// " << title << ":\n";
  for (auto [number, value] : llvm::enumerate(values)) {
    os << "///   " << number << ": \"";
    llvm::printEscapedString(value.name, os);
    os << "\", " << oc_type_info(value.type).name << ' '
       << nn::toString(value.shape) << '\n';
  }
}

static void printOperators(raw_ostream &os, ArrayRef<NodeInfo> nodes) {
  if (!nodes.empty())
    os << "///\n/// Operators that `OcOptions.operators` must have:\n";
  llvm::StringSet<> printed;
  for (const NodeInfo &node : nodes) {
    if (!printed.insert(node.operatorName).second)
      continue;
    os << "///   \"";
    llvm::printEscapedString(node.operatorName, os);
    os << "\"\n";
  }
}

void printHeader(raw_ostream &os, const Signature &signature,
                 StringRef function) {
  os << headerMark << " The declaration of this model is at the end.\n\n"
     << modelHeader() << "\n/// The model. Pass it to `oc_create`.\n";
  printValues(os, "Inputs", signature.inputs);
  printValues(os, "Outputs", signature.outputs);
  if (!signature.states.empty())
    printValues(os, "States, which a context keeps", signature.states);
  printOperators(os, signature.suppliedNodes);
  os << "#ifdef __cplusplus\nextern \"C\"\n#endif\nconst OcModel *" << function
     << "(void);\n";
}

} // namespace oc
