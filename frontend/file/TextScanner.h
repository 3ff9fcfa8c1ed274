// The tokens of ONNX's text syntax.

#pragma once

#include "dialects/Namespaces.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/ADT/Twine.h"

namespace oc::frontend {

/// A position in a text. It skips white space and comments before each token,
/// and refuses the model where the text has something else than was asked for.
class TextScanner {
public:
  explicit TextScanner(StringRef text) : text(text), rest(text) { skipSpace(); }

  bool atEnd() const { return rest.empty(); }
  bool isAt(StringRef mark) const { return rest.starts_with(mark); }
  /// Reads `mark` if it comes next.
  bool accept(StringRef mark);
  void expect(StringRef mark);

  /// The identifier that comes next, or nothing.
  StringRef peekWord() const;
  StringRef word();
  bool isAtName() const { return isAt("\"") || !peekWord().empty(); }
  /// An identifier or a quoted string.
  std::string name();
  std::string string();

  /// The number that comes next, which may be `inf` or `nan`, or nothing.
  StringRef peekNumber() const;
  /// `Number` is `float`, `double`, `int32_t`, `int64_t` or `uint64_t`.
  template <typename Number>
  Number number();

  /// Refuses the model, with the line and column of the next token.
  [[noreturn]] void fail(const Twine &problem) const;

private:
  StringRef take(size_t length);
  void skipSpace();

  StringRef text, rest;
};

} // namespace oc::frontend
