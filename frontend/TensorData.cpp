#include "frontend/TensorData.h"

#include "frontend/Refusal.h"

#include "mlir/IR/Builders.h"
#include "onnx/onnx_pb.h"

namespace oc::frontend {

using onnx::TensorProto;

static SmallVector<std::pair<int32_t, Type>, 24>
supportedTypes(MLIRContext &context) {
  mlir::Builder b(&context);
  return {{TensorProto::FLOAT, b.getF32Type()},
          {TensorProto::DOUBLE, b.getF64Type()},
          {TensorProto::FLOAT16, b.getF16Type()},
          {TensorProto::BFLOAT16, b.getBF16Type()},
          {TensorProto::FLOAT8E4M3FN, b.getType<Float8E4M3FNType>()},
          {TensorProto::FLOAT8E4M3FNUZ, b.getType<Float8E4M3FNUZType>()},
          {TensorProto::FLOAT8E5M2, b.getType<Float8E5M2Type>()},
          {TensorProto::FLOAT8E5M2FNUZ, b.getType<Float8E5M2FNUZType>()},
          {TensorProto::FLOAT8E8M0, b.getType<Float8E8M0FNUType>()},
          {TensorProto::FLOAT4E2M1, b.getType<Float4E2M1FNType>()},
          {TensorProto::INT2, b.getI2Type()},
          {TensorProto::INT4, b.getI4Type()},
          {TensorProto::UINT2, b.getIntegerType(2, /*isSigned=*/false)},
          {TensorProto::UINT4, b.getIntegerType(4, /*isSigned=*/false)},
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

int64_t elementsPerByte(Type element) {
  return nn::isCode(element) ? 8 / element.getIntOrFloatBitWidth() : 1;
}

int64_t storedBytes(RankedTensorType type) {
  return llvm::divideCeilSigned(nn::byteSize(type).getOffset(),
                                elementsPerByte(type.getElementType()));
}

nn::Bytes spreadElements(nn::Bytes stored, RankedTensorType type) {
  int64_t sharing = elementsPerByte(type.getElementType()), bits = 8 / sharing;
  if (sharing == 1)
    return stored;
  auto bytes =
      llvm::WritableMemoryBuffer::getNewUninitMemBuffer(type.getNumElements());
  for (int64_t i = 0; i < type.getNumElements(); ++i)
    bytes->getBufferStart()[i] =
        char((stored->getBufferStart()[i / sharing] >> (i % sharing * bits)) &
             ((1 << bits) - 1));
  return bytes;
}

void checkByteCount(RankedTensorType type, uint64_t length) {
  if (storedBytes(type) != static_cast<int64_t>(length))
    refuse("it has {0} bytes, but shape {1} of {2} takes {3}", length,
           nn::toString(nn::shapeOf(type)), type.getElementType(),
           storedBytes(type));
}

RankedTensorType typeOf(const TensorProto &tensor, MLIRContext &context) {
  nn::Shape shape(tensor.dims().begin(), tensor.dims().end());
  checkShape(shape);
  return nn::tensorType(shape, elementType(tensor.data_type(), context));
}

/// A typed field holds each element in the low bytes of a wider number.
template <typename Field>
static nn::Bytes narrowField(const Field &field, RankedTensorType type) {
  size_t width = nn::byteWidth(type.getElementType());
  int64_t count = storedBytes(type) / static_cast<int64_t>(width);
  if (field.size() != count)
    refuse("it has {0} elements, but shape {1} takes {2}", field.size(),
           nn::toString(nn::shapeOf(type)), count);
  static_assert(std::endian::native == std::endian::little);
  auto bytes =
      llvm::WritableMemoryBuffer::getNewUninitMemBuffer(field.size() * width);
  for (auto [i, element] : llvm::enumerate(field))
    std::memcpy(bytes->getBufferStart() + i * width, &element, width);
  return spreadElements(std::move(bytes), type);
}

nn::Bytes readElements(const TensorProto &tensor, RankedTensorType type) {
  if (tensor.has_raw_data()) {
    checkByteCount(type, tensor.raw_data().size());
    return spreadElements(
        llvm::MemoryBuffer::getMemBufferCopy(tensor.raw_data()), type);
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
