#include "frontend/text/CharacterSet.h"

#include "runtime/text/characters.h"

#include "llvm/ADT/StringExtras.h"

#include <bitset>
#include <ranges>
#include <re2/re2.h>

namespace oc::frontend {

constexpr uint32_t firstSurrogate = 0xD800, lastSurrogate = 0xDFFF,
                   planeSize = 0x10000;

using Planes = std::bitset<codePointCount / planeSize>;
/// Unicode has nothing in planes 4 to 13.
constexpr Planes assignedPlanes = 0b1'1100'0000'0000'1111;

/// The planes of which `atom` may match only a part. No case folding leaves
/// one.
static Planes dividedPlanes(std::string_view atom) {
  static const RE2 property(R"(\\[pP])"), escape(R"(\\x\{([[:xdigit:]]+)\})");
  Planes planes =
      RE2::PartialMatch(atom, property) ? assignedPlanes : Planes(1);
  for (size_t position = 0; position < atom.size();)
    planes.set(oc_read_character(atom.data(), &position) / planeSize);
  for (std::string_view digits; RE2::FindAndConsume(&atom, escape, &digits);)
    if (uint32_t c = 0; llvm::to_integer(digits, c, 16) && c < codePointCount)
      planes.set(c / planeSize);
  return planes;
}

/// The code points `[first, end)` in UTF-8, but only one for each other plane.
static std::string spellRange(uint32_t first, uint32_t end, Planes planes) {
  std::string text(
      4 * std::min<size_t>(end - first, (planes.count() + 1) * planeSize),
      '\0');
  char *next = text.data();
  for (uint32_t c = first; c < end;
       c = planes[c / planeSize] ? c + 1 : llvm::alignTo(c + 1, planeSize))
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

Bounds membersOf(StringRef atom) {
  uint32_t first = 0, end = codePointCount;
  if (std::string least, most;
      RE2(std::string_view(atom)).PossibleMatchRange(&least, &most, 8)) {
    first = firstCodePoint([&](std::string_view c) { return c < least; });
    end = firstCodePoint([&](std::string_view c) { return c <= most; });
  }
  if (first >= end)
    return {};
  std::string text = spellRange(first, end, dividedPlanes(atom));
  auto codePointAt = [&](size_t position) {
    return position < text.size() ? oc_read_character(text.data(), &position)
                                  : end;
  };

  // With anchored matches, RE2 need not read the text again backwards.
  RE2 toMember(("(?s:.*?)(?:" + atom + ")").str()),
      run(("(?:" + atom + ")+").str());
  Bounds bounds;
  for (std::string_view rest = text; RE2::Consume(&rest, toMember);) {
    bounds.push_back(codePointAt(
        oc_previous_character(text.data(), text.size() - rest.size())));
    RE2::Consume(&rest, run);
    bounds.push_back(codePointAt(text.size() - rest.size()));
  }
  return bounds;
}

} // namespace oc::frontend
