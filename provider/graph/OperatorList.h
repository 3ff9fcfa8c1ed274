// Tells which nodes are worth showing to the compiler.

#pragma once

#include "provider/Host.h"

#include <unordered_set>

namespace oc::provider {

class OperatorList {
public:
  /// `listing` is what `--list-operators` prints.
  OperatorList(const std::string &listing, Ort::ConstGraph graph);

  /// True if `node` and all nodes in it are free to take, and have operators
  /// that the compiler knows. It may still refuse their attributes or types.
  bool supports(Ort::ConstNode node) const;

private:
  /// Those that the compiler has in the graph's opsets, with their domains.
  std::unordered_set<std::string> names;
};

} // namespace oc::provider
