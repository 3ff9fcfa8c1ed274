#include "lib/Depfile.h"

#include "llvm/ADT/StringExtras.h"

namespace oc {

/// A character that has no escape becomes `?`. Make matches that with the file,
/// and Ninja builds again since there is no such file.
static void printMakePath(raw_ostream &os, StringRef path) {
  for (auto [position, c] : llvm::enumerate(path)) {
    bool namesAnArchiveMember = c == ')' && position + 1 == path.size();
    if (StringRef(";|\\[*=").contains(c) || namesAnArchiveMember ||
        (llvm::isASCII(c) && !llvm::isPrint(c)))
      os << '?';
    else
      os << (StringRef(" #:").contains(c) ? "\\" : c == '$' ? "$" : "") << c;
  }
}

void printDepfile(raw_ostream &os, StringRef output,
                  ArrayRef<std::string> sources) {
  printMakePath(os, output);
  os << ':';
  for (const std::string &source : sources)
    printMakePath(os << " \\\n  ", source);
  os << '\n';
  // With a rule of its own, a file that is gone does not stop Make.
  for (const std::string &source : sources.drop_front()) {
    printMakePath(os, source);
    os << ":\n";
  }
}

} // namespace oc
