// Any CSV file must be refused, or read as arrays whose numbers survive being
// written and read again. The first byte chooses the inputs and the options.

#include "tools/onnx-run/csv/Table.h"

using namespace oc;

static void checkRoundTrip(const Array &array, char decimalMark) {
  if (array.bytes.size() != byteCount(array.type, array.shape))
    std::abort();
  std::string file;
  llvm::raw_string_ostream os(file);
  csv::printTable(os, {{&array}}, decimalMark, /*hasTabs=*/false);
  std::optional<Array> again =
      csv::readTable(file, {{array.name, array.type, array.shape}},
                     {.headerLine = 1,
                      .decimalMark = decimalMark,
                      .emptyRows = csv::EmptyRows::Keep})[0];
  for (size_t i = 0; i < array.size(); ++i) {
    bool isSame = array.type == OC_STRING
                      ? again->stringAt(i).ends_with(array.stringAt(i))
                      : again->at(i) == array.at(i) || std::isnan(array.at(i));
    if (!isSame)
      std::abort();
  }
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const std::vector<csv::Target> signatures[] = {
      {{"X", OC_FLOAT32, {-1, 3}}},
      {{"X", OC_FLOAT64, {-1, -1}}},
      {{"X", OC_INT8, {-1, 2, -1}}},
      {{"X", OC_UINT64, {-1, 2}, {"b", "1"}}},
      {{"a", OC_STRING, {-1}}},
      {{"X", OC_STRING, {-1, 3}}},
      {{"a", OC_STRING, {-1, 1}}, {"X", OC_FLOAT16, {-1, 2}}},
      {{"a", OC_INT64, {-1, 1}},
       {"b", OC_STRING, {-1, 1}},
       {"c_d", OC_BOOL, {-1, 1}, {}, /*isOptional=*/true}}};
  if (size == 0)
    return 0;
  unsigned choice = data[0];
  csv::Options options{.emptyRows = choice & 8 ? csv::EmptyRows::Keep
                                               : csv::EmptyRows::Refuse};
  if (unsigned line = choice >> 4 & 3)
    options.headerLine = line - 1;
  if (choice & 64)
    options.droppedColumns = {"a"};
  std::vector<std::optional<Array>> arrays;
  try {
    arrays =
        csv::readTable({reinterpret_cast<const char *>(data + 1), size - 1},
                       signatures[choice & 7], options);
  } catch (const onnx_compile::Error &) {
    return 0;
  }
  for (const std::optional<Array> &array : arrays)
    if (array)
      checkRoundTrip(*array, choice & 128 ? ',' : '.');
  return 0;
}
