#include "frontend/file/TensorDecoding.h"

#include "frontend/Limits.h"
#include "frontend/Refusal.h"
#include "frontend/file/ElementTypes.h"

#include "onnx/onnx_pb.h"
#include "llvm/Support/Endian.h"

namespace oc::frontend {

using onnx::TensorProto;

void checkShape(ArrayRef<nn::Dim> shape) {
  if (shape.size() > maxRank)
    refuse("a tensor has {0} axes, and at most {1} are supported", shape.size(),
           maxRank);
  uint64_t elements = 1, terms = 1, longest = 1;
  for (const nn::Dim &size : shape) {
    uint64_t own =
        std::max<size_t>(size.getTerms().size() + (size.getOffset() != 0), 1);
    terms *= own;
    longest = std::max(longest, own);
    if (terms > maxShapeAtoms || terms / longest > maxCrossTerms ||
        size.countAtoms() > maxShapeAtoms)
      refuse("a shape depends on the dynamic sizes in too complex a way; fix "
             "some with --dim");
    bool hasSymbol = false;
    size.forEachSymbol([&](const nn::AtomRef &) { hasSymbol = true; });
    if (!hasSymbol && !size.isConstant())
      refuse("shape {0} is too large", nn::toString(shape));
    int64_t known = size.asConstant().value_or(1);
    if (known < 0)
      refuse("shape {0} has a negative size", nn::toString(shape));
    elements = llvm::SaturatingMultiply<uint64_t>(elements,
                                                  std::max<int64_t>(known, 1));
  }
  if (elements > nn::maxAxisSize)
    refuse("shape {0} is too large", nn::toString(shape));
}

int64_t storedBits(Type element) {
  return nn::isSmallType(element) ? element.getIntOrFloatBitWidth()
                                  : 8 * nn::byteWidth(element);
}

int64_t storedBytes(RankedTensorType type) {
  return llvm::divideCeilSigned(
      type.getNumElements() * storedBits(type.getElementType()), 8);
}

nn::Bytes spreadElements(nn::Bytes stored, RankedTensorType type) {
  int64_t bits = storedBits(type.getElementType()), waiting = 0;
  if (bits >= 8)
    return stored;
  auto bytes =
      llvm::WritableMemoryBuffer::getNewUninitMemBuffer(type.getNumElements());
  const uint8_t *next = stored->getBuffer().bytes_begin();
  unsigned stream = 0;
  for (char &element : bytes->getBuffer()) {
    if (waiting < bits) {
      stream |= *next++ << waiting;
      waiting += 8;
    }
    element = char(stream & ((1 << bits) - 1));
    stream >>= bits;
    waiting -= bits;
  }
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

/// A typed field holds each element in the low bytes of a wider number, or
/// there as many as fill a byte.
template <typename Field>
static nn::Bytes narrowField(const Field &field, RankedTensorType type) {
  size_t width = nn::byteWidth(type.getElementType());
  bool isPacked = storedBits(type.getElementType()) <= 4;
  int64_t count = isPacked ? storedBytes(type) : type.getNumElements();
  if (field.size() != count)
    refuse("it has {0} elements, but shape {1} takes {2}", field.size(),
           nn::toString(nn::shapeOf(type)), count);
  static_assert(std::endian::native == std::endian::little);
  auto bytes =
      llvm::WritableMemoryBuffer::getNewUninitMemBuffer(field.size() * width);
  for (auto [i, element] : llvm::enumerate(field))
    std::memcpy(bytes->getBufferStart() + i * width, &element, width);
  return isPacked ? spreadElements(std::move(bytes), type) : std::move(bytes);
}

nn::Bytes readElements(const TensorProto &tensor, RankedTensorType type) {
  if (nn::isStringType(type.getElementType()))
    refuse("expected numbers, but got strings");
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

TypedAttr densify(TypedAttr values, TypedAttr indices,
                  ArrayRef<nn::Dim> shape) {
  checkShape(shape);
  auto valueType = cast<ShapedType>(values.getType()),
       indexType = cast<ShapedType>(indices.getType());
  int64_t count = valueType.getNumElements(),
          width = nn::byteWidth(valueType.getElementType());
  RankedTensorType type = nn::tensorType(shape, valueType.getElementType());
  if (type.getNumElements() * width > maxSparseBytes)
    refuse("it would take more than {0} bytes", maxSparseBytes);
  SmallVector<int64_t> sizes(type.getShape());
  if (indexType.getRank() == 1)
    sizes = {type.getNumElements()};
  if (!indexType.getElementType().isSignlessInteger(64) ||
      indexType.getNumElements() != count * std::ssize(sizes))
    refuse("its indices do not fit its {0} values", count);

  auto read = [](TypedAttr constant) {
    llvm::Expected<nn::Bytes> bytes = nn::readConstant(constant);
    if (!bytes)
      refuse("{0}", llvm::toString(bytes.takeError()));
    return std::move(*bytes);
  };
  nn::Bytes elements = read(values), positions = read(indices);
  auto dense = llvm::WritableMemoryBuffer::getNewMemBuffer(
      type.getNumElements() * width);
  const char *next = positions->getBufferStart();
  for (int64_t i = 0; i < count; ++i) {
    int64_t offset = 0;
    for (int64_t size : sizes) {
      auto position =
          llvm::support::endian::readNext<int64_t, llvm::endianness::little>(
              next);
      if (position < 0 || position >= size)
        refuse("index {0} is out of range for a size of {1}", position, size);
      offset = offset * size + position;
    }
    std::memcpy(dense->getBufferStart() + offset * width,
                elements->getBufferStart() + i * width, width);
  }
  return nn::makeConstant(type, std::move(dense));
}

} // namespace oc::frontend
