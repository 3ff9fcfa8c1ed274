// Learns from RE2 which characters a part of a pattern matches. RE2 does not
// show its tables, so this runs it on the characters.

#pragma once

#include "frontend/text/CharacterMap.h"

namespace oc::frontend {

/// Ascending numbers, at which ranges of members begin and end in turn. So
/// there are evenly many, and an end is not a member.
using Bounds = std::vector<uint32_t>;

/// The code points that `atom` matches. It is a valid pattern for one
/// character, such as `(?i)k` or `[^\pL\d]`. Surrogates, which no text has, may
/// be among them.
Bounds membersOf(StringRef atom);

} // namespace oc::frontend
