#include "frontend/TensorData.h"

#include "frontend/Refusal.h"

#include "mlir/IR/Builders.h"
#include "onnx/onnx_pb.h"

namespace oc::frontend {

using onnx::TensorProto;

static SmallVector<std::pair<int32_t, Type>, 16>
supportedTypes(MLIRContext &context) {
  mlir::Builder b(&context);
  return {{TensorProto::FLOAT, b.getF32Type()},
          {TensorProto::DOUBLE, b.getF64Type()},
          {TensorProto::FLOAT16, b.getF16Type()},
          {TensorProto::BFLOAT16, b.getBF16Type()},
          {TensorProto::BOOL, b.getI1Type()},
          {TensorProto::INT8, b.getI8Type()},
          {TensorProto::INT16, b.getI16Type()},
          {TensorProto::INT32, b.getI32Type()},
          {TensorProto::INT64, b.getI64Type()},
          {TensorProto::UINT8, b.getIntegerType(8, /*isSigned=*/false)},
          {TensorProto::UINT16, b.getIntegerType(16, /*isSigned=*/false)},
          {TensorProto::UINT32, b.getIntegerType(32, /*isSigned=*/false)},
          {TensorProto::UINT64, b.getIntegerType(64, /*isSigned=*/false)}};
}

Type elementType(int64_t code, MLIRContext &context) {
  for (auto [known, type] : supportedTypes(context))
    if (known == code)
      return type;
  if (llvm::isInt<32>(code) && TensorProto::DataType_IsValid(int(code)))
    refuse("element type {0} is not supported",
           TensorProto::DataType_Name(TensorProto::DataType(code)));
  refuse("element type {0} is unknown", code);
}

int32_t elementTypeCode(Type type) {
  for (auto [code, known] : supportedTypes(*type.getContext()))
    if (known == type)
      return code;
  return TensorProto::UNDEFINED;
}

int32_t elementTypeCode(StringRef name) {
  TensorProto::DataType code = TensorProto::UNDEFINED;
  if (!TensorProto::DataType_Parse(name.str(), &code))
    refuse("element type '{0}' is unknown", name);
  return code;
}

void checkShape(ArrayRef<nn::Dim> shape) {
  uint64_t elements = 1;
  for (const nn::Dim &size : shape) {
    int64_t known = size.asConstant().value_or(1);
    if (known < 0)
      refuse("shape {0} has a negative size", nn::toString(shape));
    elements = llvm::SaturatingMultiply<uint64_t>(elements,
                                                  std::max<int64_t>(known, 1));
  }
  if (elements > nn::maxAxisSize)
    refuse("shape {0} is too large", nn::toString(shape));
}

void checkByteCount(RankedTensorType type, uint64_t length) {
  if (nn::byteSize(type) != static_cast<int64_t>(length))
    refuse("it has {0} bytes, but shape {1} of {2} takes {3}", length,
           nn::toString(nn::shapeOf(type)), type.getElementType(),
           nn::byteSize(type));
}

RankedTensorType typeOf(const TensorProto &tensor, MLIRContext &context) {
  nn::Shape shape(tensor.dims().begin(), tensor.dims().end());
  checkShape(shape);
  return nn::tensorType(shape, elementType(tensor.data_type(), context));
}

/// A typed field holds each element in the low bytes of a wider number.
template <typename Field>
static nn::Bytes narrowField(const Field &field, RankedTensorType type) {
  if (field.size() != type.getNumElements())
    refuse("it has {0} elements, but shape {1} takes {2}", field.size(),
           nn::toString(nn::shapeOf(type)), type.getNumElements());
  static_assert(std::endian::native == std::endian::little);
  size_t width = nn::byteWidth(type.getElementType());
  auto bytes =
      llvm::WritableMemoryBuffer::getNewUninitMemBuffer(field.size() * width);
  for (auto [i, element] : llvm::enumerate(field))
    std::memcpy(bytes->getBufferStart() + i * width, &element, width);
  return bytes;
}

nn::Bytes readElements(const TensorProto &tensor, RankedTensorType type) {
  if (tensor.has_raw_data()) {
    checkByteCount(type, tensor.raw_data().size());
    return llvm::MemoryBuffer::getMemBufferCopy(tensor.raw_data());
  }
  switch (tensor.data_type()) {
  case TensorProto::FLOAT:
    return narrowField(tensor.float_data(), type);
  case TensorProto::DOUBLE:
    return narrowField(tensor.double_data(), type);
  case TensorProto::INT64:
    return narrowField(tensor.int64_data(), type);
  case TensorProto::UINT32:
  case TensorProto::UINT64:
    return narrowField(tensor.uint64_data(), type);
  default:
    return narrowField(tensor.int32_data(), type);
  }
}

} // namespace oc::frontend
