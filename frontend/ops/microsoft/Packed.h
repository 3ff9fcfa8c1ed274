// The attributes and inputs that the operators on packed weights share.

#pragma once

#include "frontend/graph/Node.h"

namespace oc::frontend {

int64_t readBits(Node &node);
int64_t readBlockSize(Node &node, std::optional<int64_t> fallback = {});
/// The input of that number, which must be unsigned bytes.
Tensor bytesInput(Node &node, GraphBuilder &b, size_t number);

} // namespace oc::frontend
