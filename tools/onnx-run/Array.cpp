#include "tools/onnx-run/Array.h"

#include "lib/Errors.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

namespace oc {

size_t byteCount(OcType type, ArrayRef<int64_t> shape) {
  uint64_t bytes = oc_type_info(type).size;
  for (int64_t size : shape)
    bytes = llvm::SaturatingMultiply<uint64_t>(bytes, size);
  if (!llvm::isUInt<40>(bytes))
    throw onnx_compile::Error(
        llvm::formatv("shape [{0}] is too large", llvm::iterator_range(shape)));
  return bytes;
}

std::string excerpt(StringRef text) {
  constexpr size_t mostBytes = 60;
  std::string start = text.take_front(mostBytes).str();
  return printable(llvm::json::isUTF8(start) ? start
                                             : llvm::json::fixUTF8(start)) +
         (text.size() > mostBytes ? "..." : "");
}

Array Array::copyOf(const OcOutput &output) {
  const OcTensor &tensor = output.tensor;
  Array array{"", tensor.type, {tensor.shape, tensor.shape + tensor.rank}};
  if (array.type != OC_STRING)
    array.bytes.assign(static_cast<const char *>(tensor.data), output.size);
  else
    for (OcString text : ArrayRef(static_cast<const OcString *>(tensor.data),
                                  output.size / sizeof(OcString)))
      array.appendString({text.data, text.size});
  return array;
}

Array Array::random(OcType type, std::vector<int64_t> shape,
                    std::mt19937_64 &generator) {
  Array array{"", type, std::move(shape), ""};
  size_t bytes = byteCount(type, array.shape);
  if (type == OC_STRING) {
    array.bytes.reserve(bytes);
    while (array.bytes.size() < bytes)
      array.appendString(generator() >> 63 ? "1" : "0");
    return array;
  }
  array.bytes.resize(bytes);
  size_t width = oc_type_info(type).size;
  for (size_t offset = 0; offset < array.bytes.size(); offset += width) {
    uint64_t bits = generator() >> 63;
    if (const llvm::fltSemantics *semantics = array.floatSemantics();
        semantics && width > 1) {
      APFloat value(std::ldexp(static_cast<double>(generator() >> 11), -52) -
                    1);
      bool inexact = false;
      value.convert(*semantics, APFloat::rmTowardZero, &inexact);
      bits = value.bitcastToAPInt().getZExtValue();
    }
    std::memcpy(&array.bytes[offset], &bits, width);
  }
  return array;
}

OcTensor Array::view() const {
  return {type, static_cast<uint32_t>(shape.size()), shape.data(), nullptr,
          bytes.data()};
}

const llvm::fltSemantics *Array::floatSemantics() const {
  switch (type) {
  case OC_FLOAT16:
    return &APFloat::IEEEhalf();
  case OC_BFLOAT16:
    return &APFloat::BFloat();
  case OC_FLOAT32:
    return &APFloat::IEEEsingle();
  case OC_FLOAT64:
    return &APFloat::IEEEdouble();
  case OC_FLOAT8_E4M3FN:
    return &APFloat::Float8E4M3FN();
  case OC_FLOAT8_E4M3FNUZ:
    return &APFloat::Float8E4M3FNUZ();
  case OC_FLOAT8_E5M2:
    return &APFloat::Float8E5M2();
  case OC_FLOAT8_E5M2FNUZ:
    return &APFloat::Float8E5M2FNUZ();
  case OC_FLOAT8_E8M0FNU:
    return &APFloat::Float8E8M0FNU();
  case OC_FLOAT6_E2M3FN:
    return &APFloat::Float6E2M3FN();
  case OC_FLOAT6_E3M2FN:
    return &APFloat::Float6E3M2FN();
  case OC_FLOAT4_E2M1FN:
    return &APFloat::Float4E2M1FN();
  default:
    return nullptr;
  }
}

unsigned Array::elementBits() const {
  if (type == OC_INT2 || type == OC_UINT2)
    return 2;
  if (type == OC_INT4 || type == OC_UINT4)
    return 4;
  if (const llvm::fltSemantics *semantics = floatSemantics())
    return APFloat::semanticsSizeInBits(*semantics);
  return 8 * oc_type_info(type).size;
}

bool Array::isSigned() const {
  return llvm::is_contained(
      {OC_INT2, OC_INT4, OC_INT8, OC_INT16, OC_INT32, OC_INT64}, type);
}

long double Array::at(size_t position) const {
  size_t width = oc_type_info(type).size;
  uint64_t bits = 0;
  std::memcpy(&bits, &bytes[position * width], width);
  if (type == OC_FLOAT32)
    return llvm::bit_cast<float>(static_cast<uint32_t>(bits));
  bits &= llvm::maskTrailingOnes<uint64_t>(elementBits());
  if (const llvm::fltSemantics *semantics = floatSemantics())
    return APFloat(*semantics, APInt(elementBits(), bits)).convertToDouble();
  if (isSigned())
    return static_cast<long double>(llvm::SignExtend64(bits, elementBits()));
  return static_cast<long double>(bits);
}

StringRef Array::stringAt(size_t position) const {
  OcString text{};
  std::memcpy(&text, &bytes[position * sizeof text], sizeof text);
  return {text.data, text.size};
}

std::string Array::spell(size_t position, int digits) const {
  if (type == OC_STRING)
    return '"' + excerpt(stringAt(position)) + '"';
  std::string text;
  llvm::raw_string_ostream(text)
      << llvm::format(floatSemantics() ? "%.*Lg" : "%.*Lf",
                      floatSemantics() ? digits : 0, at(position));
  return text;
}

void Array::appendString(StringRef text) {
  if (!texts)
    texts = std::make_shared<llvm::BumpPtrAllocator>();
  OcString copy{text.empty() ? "" : text.copy(*texts).data(), text.size()};
  bytes.append(reinterpret_cast<const char *>(&copy), sizeof copy);
}

void Array::appendBits(uint64_t value) {
  bytes.append(reinterpret_cast<const char *>(&value), oc_type_info(type).size);
}

void Array::append(const Array &source, size_t start, size_t count) {
  size_t width = oc_type_info(type).size;
  if (type != OC_STRING)
    bytes.append(source.bytes, start * width, count * width);
  else
    for (size_t position = start; position < start + count; ++position)
      appendString(source.stringAt(position));
}

std::string Array::describe() const {
  return llvm::formatv("{0} [{1}]", oc_type_info(type).name,
                       llvm::iterator_range(shape));
}

} // namespace oc
