#include "tools/onnx-run/Values.h"

#include "lib/Errors.h"
#include "tools/onnx-run/Maps.h"

#include "onnx/onnx_pb.h"

#include "onnx/onnx-data.pb.h"

namespace oc {

using onnx_compile::Error;

std::vector<Port> Port::group(ArrayRef<OcValueInfo> tensors) {
  std::vector<Port> ports;
  while (!tensors.empty()) {
    OcForm form = tensors.front().form;
    size_t count = form == OC_ELEMENTS || form == OC_MAP_VALUES ? 2 : 1;
    ports.push_back({tensors.take_front(count)});
    tensors = tensors.drop_front(count);
  }
  return ports;
}

static std::vector<Array> packSequence(OcType type, ArrayRef<Array> items) {
  size_t width = 0;
  for (const Array &item : items)
    width = std::max(width, item.shape.size());
  Array elements{"", type, {0}};
  std::vector<int64_t> sizes;
  for (const Array &item : items) {
    if (item.type != type)
      throw Error("the sequence holds " + item.describe() +
                  ", but the model takes " + oc_type_info(type).name);
    elements.append(item, 0, item.size());
    elements.shape[0] += static_cast<int64_t>(item.size());
    llvm::append_range(sizes, item.shape);
    sizes.insert(sizes.end(), width - item.shape.size(), -1);
  }
  return {elements,
          {"",
           OC_INT64,
           {std::ssize(items), static_cast<int64_t>(width)},
           {reinterpret_cast<const char *>(sizes.data()),
            sizes.size() * sizeof(int64_t)}}};
}

std::vector<Array> Port::pack(Contents contents) const {
  bool isPresent = contents.has_value();
  std::vector<Array> arrays =
      std::move(contents).value_or(std::vector<Array>());
  if (isSequence()) {
    arrays = packSequence(infos[0].type, arrays);
  } else if (!isPresent) {
    arrays.push_back({"", infos[0].type});
    for (const OcDim &dim : ArrayRef(infos[0].dims, infos[0].rank).drop_front())
      arrays[0].shape.push_back(std::max<int64_t>(dim.size, 0));
  }
  if (isOptional())
    arrays.back().shape.insert(arrays.back().shape.begin(), isPresent);
  return arrays;
}

Contents Port::unpack(ArrayRef<OcOutput> &outputs) const {
  Array elements =
      infos.size() == 2 ? Array::copyOf(outputs.consume_front()) : Array();
  Array last = Array::copyOf(outputs.consume_front());
  if (isMap()) {
    elements.name = name();
    return std::vector{std::move(elements), std::move(last)};
  }
  if (isOptional()) {
    if (last.shape.front() == 0)
      return std::nullopt;
    last.shape.erase(last.shape.begin());
  }
  last.name = name();
  if (!isSequence())
    return std::vector{std::move(last)};
  std::vector<Array> items;
  for (int64_t row = 0, start = 0; row < last.shape[0]; ++row) {
    Array &item = items.emplace_back(name() + "[" + std::to_string(row) + "]",
                                     elements.type);
    for (int64_t axis = 0; axis < last.shape[1]; ++axis)
      if (auto size = static_cast<int64_t>(last.at(row * last.shape[1] + axis));
          size >= 0)
        item.shape.push_back(size);
    item.append(elements, start,
                byteCount(item.type, item.shape) /
                    oc_type_info(item.type).size);
    start += static_cast<int64_t>(item.size());
  }
  return items;
}

template <typename Message>
static Message parseMessage(StringRef file) {
  Message message;
  if (!message.ParseFromString(file))
    throw Error("this is not a serialized " +
                std::string(message.GetTypeName()));
  return message;
}

Contents Port::parse(StringRef file) const {
  if (isMap() && infos[0].rank == 1)
    return readMap(parseMessage<onnx::MapProto>(file), infos[0].type,
                   infos[1].type);
  if (isMap())
    return readMaps(parseMessage<onnx::SequenceProto>(file), infos[0].type,
                    infos[1].type);
  onnx::OptionalProto value;
  if (isOptional())
    value = parseMessage<onnx::OptionalProto>(file);
  else if (isSequence())
    *value.mutable_sequence_value() = parseMessage<onnx::SequenceProto>(file);
  else
    *value.mutable_tensor_value() = parseMessage<onnx::TensorProto>(file);
  if (!value.has_tensor_value() && !value.has_sequence_value())
    return std::nullopt;
  if (value.has_sequence_value() != isSequence())
    throw Error("this optional does not hold what '" + printable(name()) +
                "' does");
  if (!isSequence())
    return std::vector{fromProtobuf(value.tensor_value())};
  std::vector<Array> items;
  for (const onnx::TensorProto &item : value.sequence_value().tensor_values())
    items.push_back(fromProtobuf(item));
  return items;
}

std::string Port::serialize(const Contents &contents) const {
  if (isTensor())
    return toProtobuf(contents->front()).SerializeAsString();
  if (isMap())
    return serializeMaps(contents->front(), contents->back());
  onnx::OptionalProto value;
  value.set_name(name());
  if (contents && isSequence()) {
    value.set_elem_type(onnx::OptionalProto::SEQUENCE);
    onnx::SequenceProto &sequence = *value.mutable_sequence_value();
    sequence.set_name(name());
    sequence.set_elem_type(onnx::SequenceProto::TENSOR);
    for (const Array &item : *contents)
      *sequence.add_tensor_values() = toProtobuf(item);
  } else if (contents) {
    value.set_elem_type(onnx::OptionalProto::TENSOR);
    *value.mutable_tensor_value() = toProtobuf(contents->front());
  }
  return isOptional() ? value.SerializeAsString()
                      : value.sequence_value().SerializeAsString();
}

} // namespace oc
