// numpy's file format: a magic string, a version, the length of a header that
// is a Python dictionary, that header, and the elements.

#include "tools/onnx-run/Array.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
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

/// numpy fills a string up with zeros to `width` bytes: in UTF-32 for the type
/// `U`, and as plain bytes for `S`.
static void appendStrings(Array &array, StringRef data, size_t width,
                          bool isUnicode) {
  for (; !data.empty(); data = data.drop_front(width)) {
    std::string text = data.take_front(width).str();
    if (isUnicode) {
      std::vector<llvm::UTF32> points(width / sizeof(llvm::UTF32));
      std::memcpy(points.data(), data.data(), width);
      const llvm::UTF32 *source = points.data();
      auto *start = reinterpret_cast<llvm::UTF8 *>(text.data()), *end = start;
      if (llvm::ConvertUTF32toUTF8(&source, source + points.size(), &end,
                                   start + width, llvm::strictConversion))
        throw Error("string " + std::to_string(array.size()) +
                    " is not valid Unicode");
      text.resize(end - start);
    }
    array.appendString(StringRef(text).rtrim('\0'));
  }
}

namespace {
/// An element as the file stores it: `count` numbers or characters.
struct Storage {
  OcType unit;
  int64_t count = 1;
  bool isString = false;
};
} // namespace

static Storage parseTypeCode(StringRef code) {
  StringRef kind = code.drop_front();
  for (auto [type, known] : typeCodes)
    if (kind == known)
      return {type};
  if (int64_t length = 0; (kind.starts_with('U') || kind.starts_with('S')) &&
                          !kind.drop_front().getAsInteger(10, length) &&
                          length > 0)
    return {kind[0] == 'U' ? OC_UINT32 : OC_UINT8, length, /*isString=*/true};
  throw Error("element type '" + code.str() + "' is not supported" +
              (kind == "O" ? "; save strings with astype(str)" : ""));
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
  Storage storage = parseTypeCode(code);
  array.type = storage.isString ? OC_STRING : storage.unit;
  SmallVector<StringRef> sizes;
  llvm::SplitString(findField(header, "shape", "\\(([0-9, ]*)\\)"), sizes,
                    ", ");
  for (StringRef size : sizes)
    if (size.getAsInteger(10, array.shape.emplace_back()))
      throw Error("the size " + size.str() + " is too large");
  std::vector<int64_t> units = array.shape;
  units.push_back(storage.count);
  if (size_t needed = byteCount(storage.unit, units); data.size() != needed)
    throw Error("it has " + std::to_string(data.size()) +
                " bytes of data, but " + array.describe() + " takes " +
                std::to_string(needed));

  size_t unit = oc_type_info(storage.unit).size,
         width = byteCount(storage.unit, storage.count);
  bool isColumnMajor =
      findField(header, "fortran_order", "(True|False)") == "True";
  array.bytes =
      isColumnMajor ? toRowMajor(data, array.shape, width) : data.str();
  if (code.front() == '>')
    for (size_t offset = 0; offset < data.size(); offset += unit)
      std::reverse(&array.bytes[offset], &array.bytes[offset + unit]);
  if (storage.isString)
    appendStrings(array, std::exchange(array.bytes, ""), width, unit > 1);
  return array;
}

static void printHeader(raw_ostream &os, StringRef code,
                        ArrayRef<int64_t> shape) {
  std::string header =
      "{'descr': '<" + code.str() + "', 'fortran_order': False, 'shape': (";
  for (int64_t size : shape)
    header += std::to_string(size) + ",";
  header += ")}";
  // The elements start at a multiple of 64 bytes.
  size_t prefix = magic.size() + 4;
  header.resize(llvm::alignTo(prefix + header.size() + 1, 64) - prefix - 1,
                ' ');
  os << magic << '\1' << '\0';
  llvm::support::endian::write<uint16_t>(os, header.size() + 1,
                                         llvm::endianness::little);
  os << header << '\n';
}

static void printStrings(raw_ostream &os, const Array &array) {
  static_assert(sizeof(wchar_t) == sizeof(llvm::UTF32));
  std::vector<std::wstring> strings(array.size());
  size_t longest = 1;
  for (auto [position, points] : llvm::enumerate(strings)) {
    StringRef text = array.stringAt(position);
    if (text.ends_with('\0') || !llvm::ConvertUTF8toWide(text, points))
      throw Error("a .npy file cannot hold the string " +
                  array.spell(position) + "; save it as .pb");
    longest = std::max(longest, points.size());
  }
  printHeader(os, "U" + std::to_string(longest), array.shape);
  for (const std::wstring &points : strings)
    os.write(reinterpret_cast<const char *>(points.data()),
             points.size() * sizeof(wchar_t))
        .write_zeros((longest - points.size()) * sizeof(wchar_t));
}

void printNpy(raw_ostream &os, const Array &array) {
  if (array.type == OC_STRING)
    return printStrings(os, array);
  auto *known = llvm::find_if(
      typeCodes, [&](auto entry) { return entry.first == array.type; });
  if (known == std::end(typeCodes))
    throw Error(std::string("a .npy file cannot hold ") +
                oc_type_info(array.type).name + "; save it as .pb");
  printHeader(os, known->second, array.shape);
  os << array.bytes;
}

} // namespace oc
