#include "tools/onnx-run/Maps.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/Support/FormatVariadic.h"

#include "onnx/onnx_pb.h"

#include "onnx/onnx-data.pb.h"

namespace oc {

using onnx_compile::Error;

std::vector<Array> readMap(const onnx::MapProto &map, OcType valueType,
                           OcType keyType) {
  Array values{"", valueType, {map.values().tensor_values_size()}},
      keys{"", keyType, values.shape};
  if (keyType == OC_STRING)
    for (const std::string &key : map.string_keys())
      keys.appendString(key);
  else
    for (int64_t key : map.keys())
      keys.appendBits(key);
  if (!map.has_key_type() || int64_t(keys.size()) != keys.shape[0])
    throw Error(llvm::formatv(
        "this is not a serialized map with a key of type {0} for each value",
        oc_type_info(keyType).name));
  for (const onnx::TensorProto &tensor : map.values().tensor_values()) {
    Array value = fromProtobuf(tensor);
    // The dictionaries that ONNX Runtime gives hold their floats as doubles.
    if (value.type == OC_FLOAT64 && valueType == OC_FLOAT32 &&
        value.size() == 1) {
      values.appendBits(
          llvm::bit_cast<uint32_t>(static_cast<float>(value.at(0))));
      continue;
    }
    if (value.type != valueType || value.size() != 1)
      throw Error("a value of the map is " + value.describe() +
                  ", but must be a single " + oc_type_info(valueType).name);
    values.append(value, 0, 1);
  }
  return {std::move(values), std::move(keys)};
}

static bool isKeyLess(const Array &a, size_t i, const Array &b, size_t j) {
  return a.type == OC_STRING ? a.stringAt(i) < b.stringAt(j)
                             : a.at(i) < b.at(j);
}

/// The positions of the keys, from the least to the greatest.
static SmallVector<size_t> orderOf(const Array &keys) {
  auto order = llvm::to_vector(llvm::seq(keys.size()));
  llvm::stable_sort(
      order, [&](size_t i, size_t j) { return isKeyLess(keys, i, keys, j); });
  return order;
}

std::vector<Array> sortByKeys(const Array &values, const Array &keys) {
  SmallVector<size_t> order = orderOf(keys);
  std::vector<Array> sorted;
  for (const Array *array : {&values, &keys}) {
    Array &result = sorted.emplace_back(array->name, array->type, array->shape);
    for (size_t row = 0; row < array->size(); row += order.size())
      for (size_t position : order)
        result.append(*array, row + position, 1);
  }
  return sorted;
}

std::vector<Array> readMaps(const onnx::SequenceProto &maps, OcType valueType,
                            OcType keyType) {
  if (maps.tensor_values_size() || maps.sequence_values_size())
    throw Error("this is not a serialized sequence of maps");
  Array values{"", valueType}, keys{"", keyType, {0}};
  for (auto [number, map] : llvm::enumerate(maps.map_values())) {
    std::vector<Array> row = readMap(map, valueType, keyType);
    row = sortByKeys(row[0], row[1]);
    if (number == 0)
      keys = row[1];
    auto differs = [&](size_t i) {
      return isKeyLess(keys, i, row[1], i) || isKeyLess(row[1], i, keys, i);
    };
    if (row[1].size() != keys.size() ||
        llvm::any_of(llvm::seq(keys.size()), differs))
      throw Error(llvm::formatv("map {0} has other keys than the first, but "
                                "all in a sequence must have the same",
                                number));
    values.append(row[0], 0, keys.size());
  }
  values.shape = {maps.map_values_size(), keys.shape[0]};
  return {std::move(values), std::move(keys)};
}

static onnx::MapProto toMapProto(const Array &values, const Array &keys,
                                 size_t row) {
  onnx::MapProto map;
  map.set_key_type(keys.type);
  map.mutable_values()->set_elem_type(onnx::SequenceProto::TENSOR);
  for (size_t position = 0; position < keys.size(); ++position) {
    if (keys.type == OC_STRING)
      map.add_string_keys(keys.stringAt(position).str());
    else
      map.add_keys(static_cast<int64_t>(keys.at(position)));
    Array value{"", values.type};
    value.append(values, row * keys.size() + position, 1);
    *map.mutable_values()->add_tensor_values() = toProtobuf(value);
  }
  return map;
}

std::string serializeMaps(const Array &values, const Array &keys) {
  if (values.shape.size() == 1) {
    onnx::MapProto map = toMapProto(values, keys, 0);
    map.set_name(values.name);
    return map.SerializeAsString();
  }
  onnx::SequenceProto sequence;
  sequence.set_name(values.name);
  sequence.set_elem_type(onnx::SequenceProto::MAP);
  std::string file = sequence.SerializeAsString();
  // Messages that follow each other are one, so only one map is held at a time.
  for (int64_t row = 0; row < values.shape[0]; ++row) {
    sequence.Clear();
    *sequence.add_map_values() = toMapProto(values, keys, row);
    file += sequence.SerializeAsString();
  }
  return file;
}

} // namespace oc
