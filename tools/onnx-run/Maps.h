// Maps as two arrays: the values, with a row for each map of a sequence, and
// then the keys.

#pragma once

#include "tools/onnx-run/Array.h"

namespace onnx {
class MapProto;
class SequenceProto;
} // namespace onnx

namespace oc {

/// These throw `onnx_compile::Error` for other types than those given, and for
/// maps in a sequence whose keys differ in more than their order.
std::vector<Array> readMap(const onnx::MapProto &map, OcType valueType,
                           OcType keyType);
std::vector<Array> readMaps(const onnx::SequenceProto &maps, OcType valueType,
                            OcType keyType);

/// A `MapProto` for a vector of values, and a `SequenceProto` for a matrix.
std::string serializeMaps(const Array &values, const Array &keys);

std::vector<Array> sortByKeys(const Array &values, const Array &keys);

} // namespace oc
