#include "frontend/text/Unicode.h"

#include "frontend/Refusal.h"
#include "runtime/text/characters.h"

#include <re2/re2.h>
#include <utf8proc.h>

namespace oc::frontend {

CaseChange::CaseChange(bool toUpper, StringRef locale)
    : toUpper(toUpper), isAsciiOnly(locale == "C" || locale == "POSIX") {
  std::string_view name = locale;
  if (!RE2::FullMatch(name, R"((?i)|(C|POSIX|[a-z]{2,3})([-_.@].*)?)"))
    refuse("locale '{0}' is not a name such as en_US.UTF-8 or tr-TR", locale);
  // Those that take their cases from tr_TR. No other differs from en_US.
  isTurkic = RE2::PartialMatch(
                 name, R"((?i)^(tr|az|crh|ku)($|[-_.@])|^tt.*@iqtelif)") &&
             !locale.starts_with("az_IR");
}

uint32_t CaseChange::operator()(uint32_t c) const {
  // Unicode gives the sharp s no capital of one character, but utf8proc does.
  if ((isAsciiOnly && c >= OC_ASCII) || c == U'ß')
    return c;
  if (isTurkic && c == (toUpper ? U'i' : U'I'))
    return toUpper ? U'İ' : U'ı';
  auto point = static_cast<utf8proc_int32_t>(c);
  return toUpper ? utf8proc_toupper(point) : utf8proc_tolower(point);
}

std::string CaseChange::operator()(StringRef text) const {
  std::string changed;
  for (size_t position = 0; position < text.size();) {
    char bytes[4];
    uint32_t c = oc_read_character(text.data(), &position);
    changed.append(bytes, oc_write_character(bytes, (*this)(c)));
  }
  return changed;
}

Words CaseChange::shifts() const {
  return packCharacterMap([&](uint32_t c) { return (*this)(c)-c; });
}

Words whiteSpaceMap() {
  return packCharacterMap([](uint32_t c) -> uint32_t {
    const utf8proc_property_t &property =
        *utf8proc_get_property(static_cast<utf8proc_int32_t>(c));
    return property.category == UTF8PROC_CATEGORY_ZS ||
           property.bidi_class == UTF8PROC_BIDI_CLASS_WS ||
           property.bidi_class == UTF8PROC_BIDI_CLASS_B ||
           property.bidi_class == UTF8PROC_BIDI_CLASS_S;
  });
}

} // namespace oc::frontend
