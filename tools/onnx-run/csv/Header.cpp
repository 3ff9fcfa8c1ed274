#include "tools/onnx-run/csv/Header.h"

#include "lib/Errors.h"
#include "tools/onnx-run/csv/Numbers.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FormatVariadic.h"

namespace oc::csv {

std::optional<size_t> widthOf(const Target &target) {
  size_t width = 1;
  for (int64_t size : llvm::drop_begin(target.shape, !target.shape.empty())) {
    if (size < 0)
      return std::nullopt;
    width = llvm::SaturatingMultiply<size_t>(width, size);
  }
  return width;
}

static std::string keyOf(StringRef name) {
  std::string key;
  for (char c : name)
    if (llvm::isAlnum(c))
      key += llvm::toLower(c);
  return key;
}

/// The converters put `_` in front of a first digit, and in place of other
/// characters than letters and digits. They differ on those beyond ASCII.
static bool isConvertedTo(StringRef column, StringRef name) {
  if (!column.empty() && llvm::isDigit(column.front()))
    name.consume_front("_");
  while (!column.empty()) {
    StringRef next = column.take_front(llvm::getNumBytesForUTF8(column[0]));
    if (!name.consume_front(next) &&
        (llvm::isAlnum(next[0]) || !name.consume_front("_")))
      return false;
    column = column.drop_front(next.size());
  }
  return name.empty();
}

Header::Header(const Record &record) : line(record.line) {
  for (const Field &field : record.fields) {
    columns[keyOf(field.text)].push_back(names.size());
    names.push_back(field.value());
  }
}

SmallVector<size_t> Header::find(StringRef name) const {
  bool (*const tests[])(StringRef, StringRef) = {
      [](StringRef column, StringRef name) { return column == name; },
      isConvertedTo,
      [](StringRef column, StringRef name) { return trimmed(column) == name; },
      [](StringRef column, StringRef name) {
        return isConvertedTo(trimmed(column).lower(), name.lower());
      }};
  SmallVector<size_t> found;
  auto similar = columns.find(keyOf(name));
  for (auto *fits : tests)
    if (found.empty() && similar != columns.end())
      llvm::copy_if(similar->second, std::back_inserter(found),
                    [&](size_t column) { return fits(names[column], name); });
  return found;
}

bool Header::isNamed(size_t column) const {
  StringRef name = column < names.size() ? trimmed(names[column]) : "";
  return !name.empty() && !name.starts_with("Unnamed: ");
}

[[noreturn]] static void refuseAsUnclear(const Record &record) {
  std::string values;
  for (const Field &field : record.fields)
    values += (values.empty() ? "" : ", ") + field.text.str();
  throw Error(llvm::formatv("line {0}: {1} could be the header or a row; give "
                            "--header={0} or --header=none",
                            record.line, cited(values)));
}

/// The names that a header would have. A number may be a column's position.
static SmallVector<StringRef> expectedNames(ArrayRef<Target> targets,
                                            const Options &options) {
  SmallVector<StringRef> names;
  llvm::append_range(names, options.droppedColumns);
  for (const Target &target : targets) {
    llvm::append_range(names, target.columns);
    if (target.columns.empty() && widthOf(target) == 1)
      names.push_back(target.name);
  }
  llvm::erase_if(names, [](StringRef name) { return isNumber(name); });
  return names;
}

/// The first record that has the most of `names`, if any has one.
static const Record *findByNames(ArrayRef<Record> sample,
                                 ArrayRef<StringRef> names) {
  const Record *best = nullptr;
  size_t most = 0;
  for (const Record &record : sample) {
    if (most == names.size())
      break;
    Header header(record);
    size_t count = llvm::count_if(
        names, [&](StringRef name) { return !header.find(name).empty(); });
    if (count > most)
      std::tie(best, most) = std::pair(&record, count);
  }
  return best;
}

static const Record *findFullest(ArrayRef<Record> records) {
  return std::ranges::max_element(records, {}, &Record::filledCount);
}

static bool isRowOfNumbers(const Record &record) {
  return llvm::any_of(record.fields,
                      [](const Field &x) { return isNumber(x.text); }) ||
         llvm::all_of(record.fields,
                      [](const Field &x) { return isGap(x.text); });
}

/// Its values, if they are all integers, but for empty fields at its ends.
static SmallVector<int64_t> integersOf(const Record &record) {
  ArrayRef<Field> fields = record.fields;
  SmallVector<int64_t> values;
  for (const Field &field :
       fields.drop_while([](const Field &x) { return trimmed(x.text).empty(); })
           .take_front(record.filledCount()))
    if (trimmed(field.text).getAsInteger(10, values.emplace_back()))
      return {};
  return values;
}

/// Pandas calls an array's columns 0, 1, 2 and so on. Years and wavelengths
/// rise in equal steps too, and then show by the fractions below them.
static bool mayBeHeader(const Record &first, ArrayRef<Record> others) {
  SmallVector<int64_t> values = integersOf(first);
  if (values.empty())
    return false;
  if (llvm::equal(values, llvm::seq<int64_t>(std::ssize(values))))
    return true;
  auto step = [&](size_t i) { return uint64_t(values[i]) - values[i - 1]; };
  return values.size() >= 3 && values[1] > values[0] && !others.empty() &&
         llvm::all_of(llvm::seq<size_t>(2, values.size()),
                      [&](size_t i) { return step(i) == step(1); }) &&
         llvm::all_of(others,
                      [](const Record &x) { return integersOf(x).empty(); });
}

/// ",0,1,2" over rows that start with their index.
static bool isHeaderWithIndex(const Record &first, ArrayRef<Record> others,
                              const Target &target) {
  auto startsEmpty = [](const Record &x) { return x.fields[0].text.empty(); };
  return startsEmpty(first) && first.filledCount() == widthOf(target) &&
         !others.empty() && llvm::none_of(others, startsEmpty);
}

namespace {
/// The header, or the first row of a table that has none.
struct Top {
  const Record *record;
  bool isHeader;
};
} // namespace

/// Whether all that it has are values which are no numbers, as "12%" or
/// "#REF!".
static bool hasNoName(const Record &record) {
  auto isLetter = [](char c) { return llvm::isAlpha(c) || !llvm::isASCII(c); };
  return llvm::all_of(record.fields, [&](const Field &field) {
    StringRef text = trimmed(field.text);
    // Numbers with spaces between them have a message of their own.
    return (llvm::none_of(text, isLetter) && text.count(' ') < 2) ||
           (text.starts_with('#') && StringRef("!?").contains(text.back()));
  });
}

/// As wavelengths and depths do, which often name columns.
static bool rises(const Record &record) {
  SmallVector<double> values;
  for (const Field &field : record.fields)
    if (trimmed(field.text).getAsDouble(values.emplace_back()))
      return false;
  return values.size() >= 3 &&
         std::ranges::adjacent_find(values, std::greater_equal()) ==
             values.end();
}

static void noteHeader(const Record &record, const Options &options) {
  options.note(llvm::formatv("line {0} is taken as the header; if it is a "
                             "row, give --header=none",
                             record.line));
}

static Top findAboveNumbers(ArrayRef<Record> sample, const Target &target,
                            const Options &options) {
  ArrayRef<Record> texts = sample.take_until(isRowOfNumbers),
                   rows = sample.drop_front(texts.size());
  if (!texts.empty()) {
    const Record *fullest = findFullest(texts);
    bool isTitle = !rows.empty() && fullest->filledCount() == 1 &&
                   widthOf(target) != 1 && rows[0].filledCount() > 1;
    if (!isTitle && hasNoName(*fullest))
      refuseAsUnclear(*fullest);
    if (!isTitle && fullest->fields.size() == 1)
      noteHeader(*fullest, options);
    if (!isTitle)
      return {fullest, true};
  }
  if (!mayBeHeader(rows[0], rows.drop_front())) {
    if (rows.size() > 1 && rises(rows[0]) && !rises(rows[1]))
      options.note(llvm::formatv("line {0} is taken as a row; if it is the "
                                 "header, give --header={0}",
                                 rows[0].line));
    return {rows.data(), false};
  }
  if (!isHeaderWithIndex(rows[0], rows.drop_front(), target))
    refuseAsUnclear(rows[0]);
  return {rows.data(), true};
}

/// Nothing sets a header apart from rows of text for sure. It is taken to be
/// there, as pandas takes it, unless it looks like a row.
static Top findAboveText(ArrayRef<Record> sample, const Target &target,
                         const Options &options) {
  const Record *first = sample.data();
  if (first->filledCount() == 1 &&
      (first->fields.size() > 1 || widthOf(target).value_or(1) > 1))
    first = findFullest(sample);
  bool isSentence =
      first->filledCount() == 1 && trimmed(first->fields[0].text).contains(' ');
  auto repeatsAValue = [&](const Record &row) {
    return llvm::any_of(llvm::zip(first->fields, row.fields), [](auto pair) {
      auto [name, value] = pair;
      return !name.text.empty() && name.text == value.text;
    });
  };
  if (isSentence || std::any_of(first + 1, sample.end(), repeatsAValue))
    refuseAsUnclear(*first);
  noteHeader(*first, options);
  return {first, true};
}

static Top findTop(ArrayRef<Record> sample, ArrayRef<Target> targets,
                   const Options &options) {
  if (const Record *named =
          findByNames(sample, expectedNames(targets, options)))
    return {named, true};
  if (targets.size() > 1)
    return {findFullest(sample), true};
  return targets[0].type == OC_STRING
             ? findAboveText(sample, targets[0], options)
             : findAboveNumbers(sample, targets[0], options);
}

/// What stands above a table is a title if it is narrower than the table.
static void skipTitle(ArrayRef<Record> sample, const Record &top,
                      const Options &options) {
  for (const Record &title : llvm::make_range(sample.begin(), &top)) {
    title.checkQuotes();
    if (title.filledCount() >= top.filledCount())
      throw Error(llvm::formatv(
          "line {0}: {1} stands above the header, and could be a title or a "
          "row; remove it, or give --header={2}",
          title.line, cited(title.fields[0].text), top.line));
    options.note(llvm::formatv("line {0} is left out as a title: {1}",
                               title.line, cited(title.fields[0].text)));
  }
}

/// Leaves `reader` at the first record that starts on `line` or later.
static RecordReader skipTo(RecordReader reader, size_t line) {
  for (Record record; reader.line < line && reader.read(record);)
    ;
  return reader;
}

Start findStart(const Sheet &sheet, ArrayRef<Target> targets,
                const Options &options) {
  RecordReader reader = sheet.records();
  std::vector<Record> sample = sampleRecords(reader);
  if (sample.empty())
    throw Error("it has no header and no rows");
  size_t line = options.headerLine.value_or(0);
  bool hasHeader = line > 0;
  if (!options.headerLine) {
    Top top = findTop(sample, targets, options);
    skipTitle(sample, *top.record, options);
    hasHeader = top.isHeader;
    // Empty rows at the start of a table without a header may be its own.
    line = hasHeader || top.record != sample.data() ? top.record->line : 0;
  }
  reader = skipTo(reader, line);
  if (!hasHeader)
    return {std::nullopt, reader};

  Record header;
  if (!reader.read(header) || header.line != line || header.filledCount() == 0)
    throw Error(llvm::formatv(
        "no header starts on line {0}, which --header names", line));
  header.checkQuotes();
  if (header.fields.size() == 1 && !sheet.declaresSeparator())
    reader.separator = noSeparator;
  return {Header(header), reader};
}

} // namespace oc::csv
