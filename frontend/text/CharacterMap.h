// Lays out the character maps of `runtime/text/characters.h`.

#pragma once

#include "dialects/Namespaces.h"

#include <vector>

namespace oc::frontend {

/// A table for the runtime.
using Words = std::vector<uint32_t>;

/// One past the last code point.
constexpr uint32_t codePointCount = 0x110000;

/// The code points from `first` up to the next run's have `value`.
struct CharacterRun {
  uint32_t first, value;
};

/// `runs` ascend from code point 0.
Words packCharacterMap(ArrayRef<CharacterRun> runs);

Words packCharacterMap(function_ref<uint32_t(uint32_t)> valueOf);

} // namespace oc::frontend
