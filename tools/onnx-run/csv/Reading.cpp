// Turns a table's rows into the elements of its targets.

#include "lib/Errors.h"
#include "tools/onnx-run/csv/Layout.h"
#include "tools/onnx-run/csv/Numbers.h"

#include "llvm/Support/FormatVariadic.h"

namespace oc::csv {

static std::string describeCell(const Layout &layout, const Record &row,
                                size_t column) {
  StringRef text = row.fields[column].text;
  return llvm::formatv("line {0}, {1}: {2}", row.line, layout.describe(column),
                       text.empty() ? "the empty cell" : cited(text));
}

/// The mark that some number needs, such as 0,5 or 1,234.5. That settles the
/// numbers like 1,234, which are valid with both.
static char findDecimalMark(const Layout &layout, ArrayRef<Target> targets) {
  // Spreadsheets that put points between thousands save with these separators.
  // In any other file 1.234 has a decimal point.
  bool mayGroupByPoints = StringRef(";\t").contains(layout.rows.separator);
  std::vector<size_t> numeric;
  for (auto [target, columns] : llvm::zip_equal(targets, layout.columns))
    if (target.type != OC_STRING)
      llvm::append_range(numeric, columns);

  bool needsComma = false;
  std::string unclear;
  Record row;
  for (RecordReader rows = layout.rows; !numeric.empty() && rows.read(row);) {
    if (row.fields.size() != layout.fieldCount)
      continue;
    for (size_t column : numeric) {
      StringRef text = row.fields[column].text;
      if (!text.contains('.') && !text.contains(','))
        continue;
      bool withPoint = isNumber(text, '.'), withComma = isNumber(text, ',');
      if (withPoint &&
          (!withComma || (!mayGroupByPoints && text.contains('.'))))
        return '.';
      needsComma |= withComma && !withPoint;
      if (withPoint && unclear.empty())
        unclear = describeCell(layout, row, column);
    }
    if (needsComma && mayGroupByPoints)
      break;
  }
  if (!needsComma && !unclear.empty())
    throw Error(unclear + " could have decimals or thousands; give the file's "
                          "decimal mark with --decimal=point or "
                          "--decimal=comma");
  return needsComma ? ',' : '.';
}

namespace {
class RowParser {
public:
  RowParser(const Layout &layout, ArrayRef<Target> targets,
            const Options &options)
      : layout(layout), options(options),
        decimalMark(options.decimalMark ? *options.decimalMark
                                        : findDecimalMark(layout, targets)) {
    for (auto [target, columns] : llvm::zip_equal(targets, layout.columns))
      if (!canParse(arrays.emplace_back(target.name, target.type)) &&
          !columns.empty())
        throw Error(llvm::formatv("input {0} is {1}, which takes a .pb file",
                                  cited(target.name),
                                  oc_type_info(target.type).name));
  }

  void parse() {
    Record row, last;
    for (RecordReader rows = layout.rows; rows.read(row);) {
      if (isEmpty(row)) {
        // An empty line is no row, unless a row has a single field.
        if (row.fields.size() == 1 && layout.fieldCount > 1)
          continue;
        if (options.emptyRows != EmptyRows::Keep) {
          emptyLine = emptyCount++ ? emptyLine : row.line;
          continue;
        }
      }
      if (emptyCount > 0 && options.emptyRows == EmptyRows::Refuse)
        throw Error(llvm::formatv(
            "line {0} has no values, so it could be a row of gaps or no row; "
            "give --empty-rows=keep or --empty-rows=skip",
            emptyLine));
      checkForm(row);
      append(row);
      std::swap(row, last);
    }
    noteTotals(last);
    if (emptyCount > 0 && options.emptyRows == EmptyRows::Refuse)
      options.note(llvm::formatv(
          "{0} empty row(s) at the end, from line {1} on, are left out; if "
          "they are rows of gaps, give --empty-rows=keep",
          emptyCount, emptyLine));
  }

  std::vector<Array> arrays;
  int64_t rowCount = 0;

private:
  static bool isEmpty(const Record &row) {
    return row.fields.size() == 1
               ? row.fields[0].isEmpty()
               : llvm::all_of(row.fields, [](const Field &field) {
                   return trimmed(field.text).empty();
                 });
  }

  void checkForm(const Record &row) const {
    row.checkQuotes();
    if (row.fields.size() != layout.fieldCount)
      throw Error(llvm::formatv(
          "line {0}, which starts with {1}, has {2} field(s), but the table "
          "has {3}; {4}",
          row.line, cited(row.fields[0].text), row.fields.size(),
          layout.fieldCount,
          row.fields.size() > layout.fieldCount
              ? "put quotes around a value that contains the separator"
              : "write a separator for each gap, or remove a line that is no "
                "row"));
    for (size_t column : layout.margins)
      if (!trimmed(row.fields[column].text).empty())
        throw Error(describeCell(layout, row, column) +
                    " stands outside the table's columns; name or remove its "
                    "column, or put quotes around a value that contains the "
                    "separator");
  }

  void append(const Record &row) {
    for (auto [array, columns] : llvm::zip_equal(arrays, layout.columns))
      for (size_t column : columns) {
        if (array.type == OC_STRING) {
          appendText(array, row, column);
          continue;
        }
        try {
          appendNumber(array, row.fields[column].text, decimalMark);
        } catch (const Error &error) {
          throw Error(describeCell(layout, row, column) + " " + error.what() +
                      hintAtHeader(row, column));
        }
      }
    ++rowCount;
  }

  void appendText(Array &array, const Record &row, size_t column) {
    const Field &field = row.fields[column];
    if (field.text.empty() && options.emptyText)
      return array.appendString(*options.emptyText);
    if (field.text.empty() && !std::exchange(sawEmptyText, true))
      options.note(describeCell(layout, row, column) +
                   " and others like it are the empty string; if the model "
                   "knows gaps by a word, give it as in --empty-text=nan");
    if (field.isQuoted)
      return array.appendString(field.value());
    StringRef bare = trimmed(field.text);
    if (bare.size() != field.text.size() && !std::exchange(sawPadding, true))
      options.note(describeCell(layout, row, column) +
                   (layout.isPadded
                        ? " and other text lose the spaces around them, as "
                          "the header's names do; quotes would keep them"
                        : " and other text keep the spaces around them"));
    array.appendString(layout.isPadded ? bare : field.text);
  }

  void noteTotals(const Record &last) const {
    if (last.fields.size() > 1 &&
        llvm::is_contained({"total", "totals", "grand total", "sum"},
                           trimmed(last.fields[0].text).lower()))
      options.note(llvm::formatv("line {0}, which starts with {1}, is taken as "
                                 "a row; remove it if it sums up the others",
                                 last.line, cited(last.fields[0].text)));
  }

  std::string hintAtHeader(const Record &row, size_t column) const {
    StringRef text = row.fields[column].text;
    bool hasNumbers = llvm::any_of(
        row.fields, [](const Field &field) { return isNumber(field.text); });
    if (rowCount > 0 || options.headerLine || isNumber(text) || isGap(text) ||
        (layout.header && hasNumbers))
      return "";
    return llvm::formatv(". If this line is the header, give --header={0}",
                         row.line);
  }

  const Layout &layout;
  const Options &options;
  char decimalMark;
  /// The empty rows that have been passed over, and the line of the first.
  size_t emptyCount = 0, emptyLine = 0;
  bool sawPadding = false, sawEmptyText = false;
};
} // namespace

/// The first dynamic axis after the rows takes what the fixed ones leave.
static std::vector<int64_t> shapeOf(const Target &target, int64_t rows,
                                    int64_t width) {
  std::vector<int64_t> shape = target.shape;
  if (int64_t wanted = shape.empty() ? 1 : shape[0];
      wanted >= 0 && wanted != rows)
    throw Error(llvm::formatv(
        "it has {0} row(s), but input {1} takes exactly {2}; export the model "
        "with a dynamic first axis, or split the file",
        rows, cited(target.name), wanted));
  if (shape.empty())
    return shape;
  shape[0] = rows;
  int64_t left = width;
  for (int64_t size : llvm::drop_begin(shape))
    left = size < 0 ? left : size > 0 && left % size == 0 ? left / size : 0;
  if (left == 0 || llvm::count(shape, -1) > 1)
    throw Error(llvm::formatv(
        "{0} column(s) do not give the shape of input {1}; fix it with "
        "--shape, or give a .npy file",
        width, cited(target.name)));
  llvm::replace(shape, int64_t(-1), left);
  return shape;
}

std::vector<std::optional<Array>>
readTable(StringRef file, ArrayRef<Target> targets, const Options &options) {
  Sheet sheet(file);
  Layout layout = findLayout(sheet, targets, options);
  RowParser parser(layout, targets, options);
  parser.parse();
  std::vector<std::optional<Array>> results;
  for (auto [target, columns, array] :
       llvm::zip_equal(targets, layout.columns, parser.arrays)) {
    if (columns.empty() && target.isOptional) {
      results.emplace_back();
      continue;
    }
    array.shape = shapeOf(target, parser.rowCount, std::ssize(columns));
    results.emplace_back(std::move(array));
  }
  return results;
}

} // namespace oc::csv
