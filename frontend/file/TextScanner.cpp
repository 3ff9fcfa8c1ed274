#include "frontend/file/TextScanner.h"

#include "frontend/Refusal.h"

#include "llvm/ADT/StringExtras.h"

namespace oc::frontend {

void TextScanner::skipSpace() {
  for (rest = rest.ltrim(); isAt("#"); rest = rest.ltrim())
    rest = rest.substr(rest.find_first_of("\r\n"));
}

StringRef TextScanner::take(size_t length) {
  StringRef token = rest.take_front(length);
  rest = rest.drop_front(length);
  skipSpace();
  return token;
}

void TextScanner::fail(const Twine &problem) const {
  StringRef read = text.drop_back(rest.size()),
            next = rest.take_front(24).take_until(llvm::isSpace);
  refuse("this is not valid ONNX text: line {0}, column {1}, at {2}: {3}",
         read.count('\n') + 1, read.size() - read.rfind('\n'),
         atEnd() ? "the end" : "'" + next.str() + "'", problem.str());
}

bool TextScanner::accept(StringRef mark) {
  return isAt(mark) && !take(mark.size()).empty();
}

void TextScanner::expect(StringRef mark) {
  if (!accept(mark))
    fail("expected '" + mark + "'");
}

StringRef TextScanner::peekWord() const {
  if (atEnd() || llvm::isDigit(rest.front()))
    return "";
  return rest.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
}

StringRef TextScanner::word() {
  if (peekWord().empty())
    fail("expected a name");
  return take(peekWord().size());
}

std::string TextScanner::name() { return isAt("\"") ? string() : word().str(); }

/// A backslash stands for the character after it, whichever that is.
std::string TextScanner::string() {
  if (!isAt("\""))
    fail("expected a string");
  std::string value;
  for (size_t at = 1; at < rest.size(); ++at) {
    if (rest[at] == '"') {
      take(at + 1);
      return value;
    }
    at += rest[at] == '\\';
    value += rest.substr(at, 1);
  }
  fail("the string does not end");
}

StringRef TextScanner::peekNumber() const {
  TextScanner after = *this;
  after.rest.consume_front("-");
  StringRef special = after.peekWord();
  auto skipDigits = [&] { after.rest = after.rest.drop_while(llvm::isDigit); };
  if (special.equals_insensitive("inf") || special.equals_insensitive("nan") ||
      special.equals_insensitive("infinity")) {
    after.rest = after.rest.drop_front(special.size());
  } else if (!after.atEnd() && llvm::isDigit(after.rest.front())) {
    skipDigits();
    after.rest.consume_front(".");
    skipDigits();
    if (after.rest.consume_front_insensitive("e")) {
      after.rest = after.rest.substr(after.isAt("+") || after.isAt("-"));
      skipDigits();
    }
  } else {
    return "";
  }
  return rest.drop_back(after.rest.size());
}

template <typename Number>
Number TextScanner::number() {
  StringRef token = peekNumber();
  Number value = 0;
  if constexpr (std::is_integral_v<Number>) {
    if (token.getAsInteger(10, value))
      fail("expected an integer that fits its type");
  } else {
    bool isFinite = !token.empty() && !llvm::isAlpha(token.back());
    if (token.empty() || !llvm::to_float(token, value) ||
        (isFinite && std::isinf(value)))
      fail("expected a number that fits its type");
  }
  take(token.size());
  return value;
}

template float TextScanner::number();
template double TextScanner::number();
template int32_t TextScanner::number();
template int64_t TextScanner::number();
template uint64_t TextScanner::number();

} // namespace oc::frontend
