// Works out the shapes of a call's outputs before the call, from the formulas
// in a model's signature. `dialects/symbolic/DimSyntax.h` has their grammar.

#pragma once

#include "onnx_compile/model.h"

#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace oc::provider {

class NamedSizes {
public:
  /// Takes the sizes of a new call.
  void bind(std::span<const OcValueInfo> declared,
            std::span<const OcTensor> inputs);

  /// Returns false if only the call can tell the shape.
  bool predict(const OcValueInfo &output, std::vector<int64_t> &shape) const;

  std::optional<int64_t> find(std::string_view name) const;

private:
  std::vector<std::pair<std::string_view, int64_t>> sizes;
  /// The formulas assume that axes of one name have one size.
  bool areConsistent = true;
};

} // namespace oc::provider
