// Sizes that the inputs declare under one name.
//
// Exporters give one name to sizes that differ, so each axis starts with a
// symbol of its own. A trial import learns which of them the nodes need to be
// equal. The real one gives those one symbol again, and checks them: in the
// whole model, or in the branch of an If that relies on it.

#pragma once

#include "frontend/builder/OnnxValue.h"

namespace oc::frontend {

/// Ends a trial import early.
struct NothingToLearn : std::exception {};

class Namesakes : public SizeObserver {
public:
  /// The symbol for one more axis that is declared with `name`.
  Dim add(StringRef name);
  /// `size` with the names that the model declares.
  static Dim asDeclared(const Dim &size);

  /// True if a trial may show more symbols to be equal in the whole model.
  bool hasMoreToLearn() const { return separate > 0; }
  /// How many symbols another stands for here.
  size_t countUnified() const { return current.size(); }
  /// In a trial, these tie symbols. A tie too many refuses some calls, one too
  /// few costs speed, and neither changes a result.
  void checks(const Dim &condition) override;
  void expects(const Dim &a, const Dim &b) override;

  /// `size` in the symbols that stand for their namesakes here.
  Dim unify(const Dim &size) const;
  OnnxValue unify(GraphBuilder &b, OnnxValue value) const;
  /// From now on the inputs' types have what holds in the whole model.
  void endTrial() { isTrial = false; }

  /// Runs `build` for the branch called `name`, after checking what that is
  /// known to rely on.
  OnnxValues inBranch(GraphBuilder &b, const Twine &name,
                      function_ref<OnnxValues()> build);

private:
  using Replacements = std::map<Dim, Dim, nn::DimOrder>;
  void tie(const Dim &a, const Dim &b);
  void join(const Dim &a, const Dim &b);
  Tensor unifyTensor(GraphBuilder &b, Tensor x) const;

  bool isTrial = true;
  llvm::StringMap<int64_t> counts;
  /// The symbols of the whole model that are not the first of their name.
  int64_t separate = 0;
  /// The branches around the next node, what holds there, and what each adds.
  std::string path;
  Replacements current;
  llvm::StringMap<SmallVector<std::pair<Dim, Dim>, 0>> learned;
};

} // namespace oc::frontend
