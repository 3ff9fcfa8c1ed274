// The nodes after a tensor of varying rank, converted once for each rank.
//
// They stay apart only until their results are alike again, or need to fork
// anew. So each node is converted for a few ranks, and never for all the
// combinations of those before it.

#pragma once

#include "frontend/builder/ControlFlow.h"

#include "llvm/ADT/StringMap.h"

namespace oc::frontend {

class Paths {
public:
  Paths(GraphBuilder &b, Shape conditions)
      : conditions(std::move(conditions)), fork(b, this->conditions) {}

  bool defines(StringRef name) const { return values.contains(name); }
  /// The value on the path that is being built.
  const OnnxValue &lookUp(StringRef name) const {
    return values.at(name)[current];
  }

  /// Runs `convert` on each path, and gives its results these names.
  void add(ArrayRef<StringRef> names, function_ref<OnnxValues()> convert);
  void forget(StringRef name) { values.erase(name); }
  /// True if joining would lose nothing that a later node could use.
  bool haveConverged() const;
  void joinInto(llvm::StringMap<OnnxValue> &joined);

  const Shape conditions;

private:
  Fork fork;
  /// The path that is being built, and those that took the last node.
  size_t current = 0;
  SmallVector<size_t> open;
  std::map<StringRef, OnnxValues> values;
};

} // namespace oc::frontend
