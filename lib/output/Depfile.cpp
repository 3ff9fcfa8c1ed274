#include "lib/output/Depfile.h"

#include "llvm/ADT/StringExtras.h"

namespace oc {

/// Whether Make or Ninja would misread this character of a path, however it
/// were escaped.
static bool hasNoEscape(StringRef before, char c, StringRef after) {
  if (StringRef(";|\\[*=<>^`").contains(c) ||
      (llvm::isASCII(c) && !llvm::isPrint(c)))
    return true;
  // Make takes `~` for a home folder, even after `./`.
  if (c == '~')
    return before.find_first_not_of("./") == StringRef::npos;
  // These would end an archive's member, a group of targets, or a target, or
  // be trimmed.
  return after.empty() && StringRef(")&: ").contains(c);
}

/// A character that has no escape becomes `?`. Make matches that with the file,
/// and Ninja builds again since there is no such file.
static std::string spellForMake(StringRef path) {
  std::string text;
  for (auto [position, c] : llvm::enumerate(path)) {
    if (hasNoEscape(path.take_front(position), c,
                    path.drop_front(position + 1))) {
      text += '?';
      continue;
    }
    text += StringRef(" #:").contains(c) ? "\\" : c == '$' ? "$" : "";
    text += c;
  }
  return text;
}

bool canBeDepfileTarget(StringRef output) {
  // What a wildcard expands to has lost the escape of its `%`.
  return !output.contains('%') ||
         !StringRef(spellForMake(output)).contains('?');
}

void printDepfile(raw_ostream &os, StringRef output,
                  ArrayRef<std::string> sources) {
  // A bare `%` makes a target a pattern, and is itself in a prerequisite.
  os << llvm::join(llvm::split(spellForMake(output), '%'), "\\%") << ':';
  for (const std::string &source : sources)
    os << " \\\n  " << spellForMake(source);
  os << '\n';
  // With a rule of its own, a file that is gone does not stop Make. Ninja would
  // take an escaped `%` for another output, so such a rule stays a pattern,
  // which counts only if it has a recipe, here an empty one.
  for (StringRef source : sources.drop_front())
    os << spellForMake(source) << (source.contains('%') ? ":\n\t\n" : ":\n");
}

} // namespace oc
