// The working memory that a planned model lays out when a call starts.

#pragma once

#include "dialects/nn/Ops.h"

#include <map>
namespace oc {

/// The byte sizes of the values that share a slot, with the first that has
/// each.
using SlotDemands = std::map<nn::Dim, Location, nn::DimOrder>;
std::map<uint64_t, SlotDemands> arenaDemands(Operation *planned);

} // namespace oc
