#include "tools/onnx-run/csv/Sheet.h"

#include "lib/Errors.h"
#include "tools/onnx-run/Array.h"

#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

namespace oc::csv {

StringRef trimmed(StringRef text) {
  constexpr StringLiteral noBreakSpace = "\u00A0";
  do
    text = text.trim(" \t");
  while (text.consume_front(noBreakSpace) || text.consume_back(noBreakSpace));
  return text;
}

std::string cited(StringRef text) { return "'" + excerpt(text) + "'"; }

std::string Field::value() const {
  std::string result;
  for (size_t i = 0; i < text.size(); i += isQuoted && text[i] == '"' ? 2 : 1)
    result += text[i];
  return result;
}

size_t Record::filledCount() const {
  return llvm::count_if(
      fields, [](const Field &field) { return !trimmed(field.text).empty(); });
}

void Record::checkQuotes() const {
  if (misquoted)
    throw Error(llvm::formatv(
        "line {0}, column {1}: {2} opens a quote that does not close at the "
        "field's end; put the whole field in quotes, and double those inside",
        line, *misquoted + 1, cited(fields[*misquoted].text)));
}

/// Python's `csv` module ends lines with "\r\r\n" in a text file on Windows.
static bool consumeLineEnd(StringRef &text) {
  return text.consume_front("\n") || text.consume_front("\r\n") ||
         text.consume_front("\r\r\n") || text.consume_front("\r");
}

static size_t countLineEnds(StringRef text) {
  size_t count = 0;
  while (!text.empty())
    if (consumeLineEnd(text))
      ++count;
    else
      text = text.drop_front();
  return count;
}

/// `text` starts with the opening one.
static size_t findClosingQuote(StringRef text) {
  size_t position = text.find('"', 1);
  while (text.substr(position).starts_with("\"\""))
    position = text.find('"', position + 2);
  return position;
}

bool RecordReader::read(Record &record) {
  if (rest.empty())
    return false;
  record.line = line++;
  record.fields.clear();
  record.misquoted.reset();
  auto isPadding = [&](char c) { return c == ' ' && c != separator; };
  auto consumeField = [&] {
    StringRef text = rest.take_until(
        [&](char c) { return c == separator || c == '\n' || c == '\r'; });
    rest = rest.drop_front(text.size());
    return text;
  };
  while (true) {
    if (StringRef open = rest.drop_while(isPadding); open.starts_with('"')) {
      size_t close = findClosingQuote(open);
      Field field{open.slice(1, close), /*isQuoted=*/true};
      line += countLineEnds(field.text);
      rest = open.substr(field.text.size() + 2);
      if (!trimmed(consumeField()).empty() || close == StringRef::npos) {
        field.text = open.drop_back(rest.size());
        record.misquoted = record.misquoted.value_or(record.fields.size());
      }
      record.fields.push_back(field);
    } else {
      record.fields.push_back({consumeField()});
    }
    if (rest.empty() || consumeLineEnd(rest))
      return true;
    rest = rest.drop_front();
  }
}

std::vector<Record> sampleRecords(RecordReader reader) {
  std::vector<Record> sample;
  for (Record record; sample.size() < sampleSize && reader.read(record);)
    if (record.filledCount() > 0)
      sample.push_back(record);
  return sample;
}

/// Excel's way to name the separator, in a first line such as `sep=;`.
static std::optional<RecordReader> afterDeclaration(StringRef text) {
  bool isQuoted = text.consume_front("\"");
  if (!text.consume_front_insensitive("sep=") || text.empty())
    return std::nullopt;
  char separator = text.front();
  text = text.drop_front();
  if (isQuoted && !text.consume_front("\""))
    return std::nullopt;
  text = text.ltrim(separator);
  if (!consumeLineEnd(text))
    return std::nullopt;
  return RecordReader{text, separator, /*line=*/2};
}

/// The comma loses a tie, since it also stands in numbers and in sentences.
static char findSeparator(StringRef text) {
  char best = ',';
  ptrdiff_t most = 0;
  for (char separator : {'\t', ';', '|', ','}) {
    ptrdiff_t divided =
        llvm::count_if(sampleRecords({text, separator}), [](const Record &x) {
          return x.fields.size() > 1 && !x.misquoted;
        });
    if (divided > most)
      std::tie(best, most) = std::pair(separator, divided);
  }
  return best;
}

constexpr StringLiteral saveAsUTF8 = "; save the file as \"CSV UTF-8\"";

static void checkEncoding(RecordReader reader) {
  if (size_t zero = reader.rest.find('\0'); zero != StringRef::npos)
    throw Error(llvm::formatv(
        "line {0} has a zero byte, which is no part of UTF-8 text{1}",
        reader.line + countLineEnds(reader.rest.take_front(zero)), saveAsUTF8));
  if (llvm::json::isUTF8(reader.rest))
    return;
  for (Record record; reader.read(record);)
    for (auto [column, field] : llvm::enumerate(record.fields))
      if (!llvm::json::isUTF8(field.text))
        throw Error(llvm::formatv("line {0}, column {1}: {2} is not UTF-8{3}",
                                  record.line, column + 1, cited(field.text),
                                  saveAsUTF8));
}

Sheet::Sheet(StringRef file) {
  if (ArrayRef<char> bytes(file.data(), file.size());
      llvm::hasUTF16ByteOrderMark(bytes)) {
    if (!llvm::convertUTF16ToUTF8String(bytes, converted))
      throw Error("it is not valid UTF-16" + saveAsUTF8.str());
    file = converted;
  }
  while (file.consume_front("\uFEFF"))
    ;
  std::optional<RecordReader> declared = afterDeclaration(file);
  start = declared ? *declared : RecordReader{file, findSeparator(file)};
  checkEncoding(start);
}

} // namespace oc::csv
