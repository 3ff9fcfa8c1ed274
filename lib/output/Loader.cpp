#include "lib/output/Loader.h"

#include "lib/backend/Embedded.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

namespace oc {

void printLoader(raw_ostream &os, StringRef fileName) {
  // Bundlers look for this form, and then copy the file.
  os << loaderMark << "\n\nconst ownFile = () => new URL(\"./";
  for (char c : fileName)
    if (llvm::isAlnum(c) || StringRef("-._").contains(c))
      os << c;
    else
      os << '%' << llvm::toHex(StringRef(&c, 1));
  os << "\", import.meta.url);\n";
  for (StringRef part : loaderParts())
    os << '\n' << part;
}

static void printNames(raw_ostream &os, StringRef type,
                       ArrayRef<ValueInfo> values) {
  os << "export type " << type << " =";
  for (const ValueInfo &value : values)
    os << "\n  | " << llvm::json::Value(llvm::json::fixUTF8(value.name));
  os << (values.empty() ? " never;\n" : ";\n");
}

void printDeclarations(raw_ostream &os, const Signature &signature) {
  os << loaderMark << "\n\n";
  printNames(os, "InputName", signature.inputs);
  printNames(os, "OutputName", signature.outputs);
  os << '\n' << loaderDeclarations();
}

} // namespace oc
