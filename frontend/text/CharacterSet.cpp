#include "frontend/text/CharacterSet.h"

#include "runtime/text/characters.h"

#include <ranges>
#include <re2/re2.h>

namespace oc::frontend {

constexpr uint32_t firstSurrogate = 0xD800, lastSurrogate = 0xDFFF,
                   firstSupplementary = 0x10000;

/// The code points `[first, end)` in UTF-8.
static std::string spellRange(uint32_t first, uint32_t end) {
  std::string text(4 * size_t(end - first), '\0');
  char *next = text.data();
  for (uint32_t c = first; c < end; ++c)
    if (c < firstSurrogate || c > lastSurrogate)
      next = oc_write_character(next, c);
  text.resize(next - text.data());
  return text;
}

/// The first code point whose bytes are not `isBefore`. They sort as it does.
static uint32_t firstCodePoint(function_ref<bool(std::string_view)> isBefore) {
  auto all = std::views::iota(0U, codePointCount);
  return *std::ranges::partition_point(all, [&](uint32_t c) {
    char bytes[4];
    return isBefore({bytes, oc_write_character(bytes, c)});
  });
}

/// Nearly all code points lie past U+FFFF. Only a property or one of themselves
/// tells those apart, as no case folding leads there from below.
static bool maySplitSupplementary(StringRef atom) {
  static const RE2 mention(R"(\\[pP]|\\x\{|[\x{10000}-\x{10FFFF}])");
  return RE2::PartialMatch(std::string_view(atom), mention);
}

Bounds membersOf(StringRef atom) {
  RE2 member{std::string_view(atom)};
  uint32_t first = 0, end = codePointCount;
  if (std::string least, most; member.PossibleMatchRange(&least, &most, 8)) {
    first = firstCodePoint([&](std::string_view c) { return c < least; });
    end = firstCodePoint([&](std::string_view c) { return c <= most; });
  }
  if (first >= end)
    return {};
  std::string text =
      spellRange(first, maySplitSupplementary(atom)
                            ? end
                            : std::min(end, firstSupplementary + 1));

  RE2 run(("(?:" + atom + ")+").str());
  Bounds bounds;
  auto codePointAt = [&](size_t position) {
    return position < text.size() ? oc_read_character(text.data(), &position)
                                  : end;
  };
  std::string_view found;
  for (size_t position = 0;
       run.Match(text, position, text.size(), RE2::UNANCHORED, &found, 1);) {
    position = found.data() - text.data();
    bounds.push_back(codePointAt(position));
    position += found.size();
    bounds.push_back(codePointAt(position));
  }
  return bounds;
}

} // namespace oc::frontend
