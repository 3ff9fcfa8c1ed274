// The working memory that a planned model lays out when a call starts.

#pragma once

#include "dialects/nn/Ops.h"

#include <map>
#include <set>

namespace oc {

/// For each slot of the arena, the byte sizes of the values that share it.
std::map<uint64_t, std::set<nn::Dim, nn::DimOrder>>
arenaDemands(Operation *planned);

} // namespace oc
