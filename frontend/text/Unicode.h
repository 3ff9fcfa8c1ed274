// Case and white space, from utf8proc's tables.

#pragma once

#include "frontend/text/CharacterMap.h"

namespace oc::frontend {

/// Changes the case of one character at a time, as `towlower` and `towupper` do
/// in one of glibc's locales, which need not be installed.
class CaseChange {
public:
  /// Refuses a name that is not that of a locale.
  CaseChange(bool toUpper, StringRef locale);

  uint32_t operator()(uint32_t c) const;
  /// `text` must be valid UTF-8.
  std::string operator()(StringRef text) const;

  /// A character map with what to add to each code point.
  Words shifts() const;

private:
  bool toUpper, isAsciiOnly, isTurkic;
};

/// A character map that is 1 where Python's `str.isspace` is true, and else 0.
Words whiteSpaceMap();

} // namespace oc::frontend
