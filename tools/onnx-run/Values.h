// A model's inputs and outputs as ONNX sees them: tensors, sequences, maps and
// optionals. The C interface passes each as one or two tensors.

#pragma once

#include "tools/onnx-run/Array.h"

#include <optional>

namespace oc {

/// Nothing for an empty optional, one array for a tensor, and the values and
/// then the keys for maps.
using Contents = std::optional<std::vector<Array>>;

struct Port {
  static std::vector<Port> group(ArrayRef<OcValueInfo> tensors);

  std::string name() const { return infos.front().name; }
  /// Of tensors.
  bool isSequence() const { return infos.front().form == OC_ELEMENTS; }
  /// One map, or a sequence of maps that have the same keys.
  bool isMap() const { return infos.front().form == OC_MAP_VALUES; }
  bool isOptional() const {
    return infos.back().form == OC_OPTIONAL ||
           infos.back().form == OC_OPTIONAL_SHAPES;
  }
  bool isTensor() const { return infos.size() == 1 && !isOptional(); }

  /// The tensors that the library takes.
  std::vector<Array> pack(Contents contents) const;
  /// Consumes this port's own of the library's `outputs`.
  Contents unpack(ArrayRef<OcOutput> &outputs) const;

  /// A `TensorProto`, `SequenceProto`, `MapProto` or `OptionalProto`, as in
  /// ONNX's test data.
  Contents parse(StringRef file) const;
  std::string serialize(const Contents &contents) const;

  ArrayRef<OcValueInfo> infos;
};

} // namespace oc
