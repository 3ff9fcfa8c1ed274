// The strings that a model has as constants, and their numbers.

#pragma once

#include "dialects/nn/Tensor.h"

#include "mlir/IR/BuiltinAttributes.h"

namespace oc::frontend {

/// Gives each new string the next number, which it has in every call.
class ConstantStrings {
public:
  explicit ConstantStrings(MLIRContext &context) : context(context) {
    number("");
  }

  /// Refuses a text that is not UTF-8.
  int32_t number(StringRef text);
  StringRef text(int32_t number) const {
    return cast<StringAttr>(texts[number]);
  }
  /// A constant of `type` with these row-major elements.
  TypedAttr makeConstant(RankedTensorType type, ArrayRef<StringRef> elements);

  /// The value of `nn.strings`, or null if there is only the empty string.
  ArrayAttr toAttribute() const {
    return texts.size() > 1 ? ArrayAttr::get(&context, texts) : nullptr;
  }

private:
  MLIRContext &context;
  std::vector<Attribute> texts;
  DenseMap<Attribute, int32_t> numbers;
};

} // namespace oc::frontend
