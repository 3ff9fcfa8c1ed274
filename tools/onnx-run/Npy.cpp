// numpy's file format: a magic string, a version, the length of a header that
// is a Python dictionary, that header, and the elements.

#include "tools/onnx-run/Array.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/Regex.h"

namespace oc {

using onnx_compile::Error;

constexpr StringLiteral magic = "\x93NUMPY";

/// `ml_dtypes.bfloat16` is saved as two bytes of no known type.
constexpr std::pair<OcType, StringLiteral> typeCodes[] = {
    {OC_FLOAT16, "f2"},  {OC_FLOAT32, "f4"}, {OC_FLOAT64, "f8"},
    {OC_BFLOAT16, "V2"}, {OC_INT8, "i1"},    {OC_INT16, "i2"},
    {OC_INT32, "i4"},    {OC_INT64, "i8"},   {OC_UINT8, "u1"},
    {OC_UINT16, "u2"},   {OC_UINT32, "u4"},  {OC_UINT64, "u8"},
    {OC_BOOL, "b1"}};

/// The part of the value of `key` that the one group in `pattern` matches.
static StringRef findField(StringRef header, StringRef key, StringRef pattern) {
  SmallVector<StringRef, 2> groups;
  if (!llvm::Regex(("'" + key + "' *: *" + pattern).str())
           .match(header, &groups))
    throw Error("its header has no valid '" + key.str() + "'");
  return groups[1];
}

static std::string toRowMajor(StringRef columnMajor, ArrayRef<int64_t> shape,
                              size_t width) {
  std::string result(columnMajor.size(), '\0');
  for (size_t source = 0; source < columnMajor.size() / width; ++source) {
    size_t rest = source, target = 0;
    for (size_t size : shape) {
      target = target * size + rest % size;
      rest /= size;
    }
    llvm::copy(columnMajor.substr(source * width, width),
               &result[target * width]);
  }
  return result;
}

Array parseNpy(StringRef contents) {
  if (!contents.consume_front(magic) || contents.size() < 6)
    throw Error("this is not a .npy file");
  bool isShort = contents[0] == 1;
  size_t start = isShort ? 4 : 6;
  size_t length = isShort
                      ? llvm::support::endian::read16le(contents.data() + 2)
                      : llvm::support::endian::read32le(contents.data() + 2);
  StringRef header = contents.substr(start, length),
            data = contents.substr(start + length);

  Array array;
  StringRef code = findField(header, "descr", "'([<>|=][^']*)'");
  auto *known = llvm::find_if(
      typeCodes, [&](auto entry) { return entry.second == code.drop_front(); });
  if (known == std::end(typeCodes))
    throw Error("element type '" + code.str() + "' is not supported");
  array.type = known->first;
  SmallVector<StringRef> sizes;
  llvm::SplitString(findField(header, "shape", "\\(([0-9, ]*)\\)"), sizes,
                    ", ");
  for (StringRef size : sizes)
    if (size.getAsInteger(10, array.shape.emplace_back()))
      throw Error("the size " + size.str() + " is too large");
  if (size_t needed = byteCount(array.type, array.shape); data.size() != needed)
    throw Error("it has " + std::to_string(data.size()) +
                " bytes of data, but " + array.describe() + " takes " +
                std::to_string(needed));

  size_t width = oc_type_info(array.type).size;
  bool isColumnMajor =
      findField(header, "fortran_order", "(True|False)") == "True";
  array.bytes =
      isColumnMajor ? toRowMajor(data, array.shape, width) : data.str();
  if (code.front() == '>')
    for (size_t offset = 0; offset < data.size(); offset += width)
      std::reverse(&array.bytes[offset], &array.bytes[offset + width]);
  return array;
}

void printNpy(raw_ostream &os, const Array &array) {
  auto *known = llvm::find_if(
      typeCodes, [&](auto entry) { return entry.first == array.type; });
  if (known == std::end(typeCodes))
    throw Error(std::string("a .npy file cannot hold ") +
                oc_type_info(array.type).name + "; save it as .pb");
  std::string header = "{'descr': '<" + known->second.str() +
                       "', 'fortran_order': False, 'shape': (";
  for (int64_t size : array.shape)
    header += std::to_string(size) + ",";
  header += ")}";
  // The elements start at a multiple of 64 bytes.
  size_t prefix = magic.size() + 4;
  header.resize(llvm::alignTo(prefix + header.size() + 1, 64) - prefix - 1,
                ' ');
  os << magic << '\1' << '\0';
  llvm::support::endian::write<uint16_t>(os, header.size() + 1,
                                         llvm::endianness::little);
  os << header << '\n' << array.bytes;
}

} // namespace oc
