// Constants that only move the elements of others, as packed weights do. They
// need no generated code, which would take longer to compile than to run.

#pragma once

#include "dialects/nn/Constants.h"
#include "lib/driver/StridedCopy.h"

namespace oc {

/// Views of a constant or an argument, or of a concatenation of such views.
class Rearrangement {
public:
  /// Fails for any other value, and where an element's address is not a sum of
  /// its indices' multiples.
  static std::optional<Rearrangement> match(Value value);

  /// The copy that fills `result`. It reads `arguments`, and memory that this
  /// object holds.
  StridedCopy prepare(ArrayRef<nn::Bytes> arguments, char *result);

private:
  /// The element at an index is `source`'s at `offset` plus the sum of the
  /// index's products with `strides`.
  struct View {
    Value source;
    SmallVector<int64_t> shape, strides;
    int64_t offset = 0;
  };

  static std::optional<View> matchView(Value value);
  const char *locate(Value source, ArrayRef<nn::Bytes> arguments);
  StridedCopy copyOf(const View &view, ArrayRef<nn::Bytes> arguments, char *to,
                     ArrayRef<int64_t> toShape);

  View whole;
  /// The operands of `whole.source`, if that is a concatenation.
  SmallVector<View, 0> parts;
  SmallVector<nn::Bytes, 0> held;
};

} // namespace oc
