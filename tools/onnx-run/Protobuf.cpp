// A `TensorProto`, as in ONNX's test data.

#include "frontend/Refusal.h"
#include "frontend/file/TensorDecoding.h"
#include "tools/onnx-run/Array.h"

#include "onnx/onnx_pb.h"

namespace oc {

using onnx_compile::Error;

/// A typed field is wider than a small integer, which must not lose bits.
static void checkIntegersFit(const Array &array, const auto &field) {
  if (array.floatSemantics() || array.elementBits() < 8 ||
      size_t(field.size()) != array.size())
    return;
  for (auto [i, value] : llvm::enumerate(field))
    if (array.at(i) != value)
      throw Error("it has the value " + std::to_string(value) + ", which " +
                  oc_type_info(array.type).name + " cannot hold");
}

static Array stringsFromProtobuf(const onnx::TensorProto &tensor,
                                 ArrayRef<int64_t> shape) {
  Array array{tensor.name(), OC_STRING, shape};
  for (const std::string &text : tensor.string_data())
    array.appendString(text);
  if (array.bytes.size() != byteCount(OC_STRING, shape))
    throw Error("it has " + std::to_string(array.size()) +
                " strings, but is declared as " + array.describe());
  return array;
}

Array fromProtobuf(const onnx::TensorProto &tensor) {
  if (!tensor.has_data_type())
    throw Error("this is not a serialized ONNX tensor");
  try {
    MLIRContext context(MLIRContext::Threading::DISABLED);
    RankedTensorType type = frontend::typeOf(tensor, context);
    if (tensor.data_type() == OC_STRING)
      return stringsFromProtobuf(tensor, type.getShape());
    Array array{tensor.name(), static_cast<OcType>(tensor.data_type()),
                type.getShape().vec(),
                frontend::readElements(tensor, type)->getBuffer().str()};
    checkIntegersFit(array, tensor.int32_data());
    checkIntegersFit(array, tensor.uint64_data());
    return array;
  } catch (const frontend::Refusal &refusal) {
    throw Error(refusal.what());
  }
}

onnx::TensorProto toProtobuf(const Array &array) {
  if (array.bytes.size() > INT_MAX / 2)
    throw Error("output '" + array.name +
                "' is too large for a .pb file; save it as .npy");
  onnx::TensorProto tensor;
  tensor.set_name(array.name);
  tensor.set_data_type(array.type);
  tensor.mutable_dims()->Assign(array.shape.begin(), array.shape.end());
  if (array.type == OC_STRING) {
    for (size_t position = 0; position < array.size(); ++position)
      tensor.add_string_data(array.stringAt(position).str());
  } else if (unsigned bits = array.elementBits(); bits < 8) {
    std::string &packed = *tensor.mutable_raw_data();
    packed.resize(llvm::divideCeil(array.size() * bits, 8));
    for (auto [i, byte] : llvm::enumerate(array.bytes))
      for (size_t bit = 0, at = i * bits; bit < bits; ++bit, ++at)
        packed[at / 8] |= char(((byte >> bit) & 1) << (at % 8));
  } else {
    tensor.set_raw_data(array.bytes);
  }
  return tensor;
}

} // namespace oc
