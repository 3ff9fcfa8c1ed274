// Writes outputs as a table that a spreadsheet reads as it was meant.

#include "lib/Errors.h"
#include "tools/onnx-run/csv/Numbers.h"
#include "tools/onnx-run/csv/Sheet.h"
#include "tools/onnx-run/csv/Table.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace oc::csv {

/// In English, German, French, Spanish, Italian, Portuguese and Dutch. Words
/// with letters beyond ASCII need no list.
constexpr StringLiteral
    months = " january february march april may june july august september "
             "october november december januar februar mrz mai juni juli "
             "oktober dezember janvier mars avril juin juillet septembre "
             "octobre novembre enero febrero marzo abril mayo junio julio "
             "agosto septiembre octubre noviembre diciembre gennaio febbraio "
             "aprile maggio giugno luglio settembre ottobre dicembre janeiro "
             "fevereiro maio junho julho setembro outubro novembro dezembro "
             "januari februari maart mrt mei augustus",
    weekdays =
        " monday tuesday wednesday thursday friday saturday sunday montag "
        "dienstag mittwoch donnerstag freitag samstag sonntag lundi mardi "
        "mercredi jeudi vendredi samedi dimanche lunes martes jueves viernes "
        "domingo sabato domenica segunda quarta quinta sexta maandag dinsdag "
        "woensdag donderdag vrijdag zaterdag zondag",
    booleans = " true false wahr falsch vrai faux verdadero falso vero "
               "verdadeiro waar onwaar ",
    // Exponents, times of day, and currencies that are written in letters.
    unitWords = " e t z a p am pm r kr chf fr ft lei eur us usd gbp ";

/// Whether no spreadsheet finds a number, a date or an amount in a text that
/// has this word.
static bool showsText(StringRef word, bool isFirst) {
  std::string key = " " + word.lower();
  bool isDate = (word.size() >= 3 && months.contains(key)) ||
                (word.size() >= 2 && weekdays.contains(key));
  // "A1" and "E5" are text, but "R5" is five rand.
  bool isUnit = unitWords.contains(key + " ") &&
                (!isFirst || word.size() > 1 || key == " r");
  return llvm::isASCII(word) && !isDate && !isUnit;
}

/// Whether a spreadsheet could take it for a formula, an error, a truth value,
/// a number or a date. Quotes prevent none of those.
static bool needsApostrophe(StringRef label) {
  StringRef text = trimmed(label);
  if (text.empty())
    return false;
  // East Asian spreadsheets read the wide forms of digits and signs too.
  bool startsWide = text >= "\uFF0B" && text < "\uFF21";
  if (StringRef("=+-@#'\t\r\n").contains(text.front()) ||
      label.starts_with('\t') || startsWide ||
      (llvm::all_of(text, llvm::isAlpha) &&
       booleans.contains(" " + text.lower() + " ")))
    return true;
  if (llvm::none_of(text, llvm::isDigit))
    return false;
  auto isLetter = [](char c) {
    return llvm::isAlpha(c) || !llvm::isASCII(c) ||
           StringRef("_<>[]").contains(c);
  };
  for (StringRef rest = text; !(rest = rest.drop_until(isLetter)).empty();) {
    StringRef word = rest.take_while(isLetter);
    if (showsText(word, /*isFirst=*/word.data() == text.data()) ||
        word.find_first_of("_<>[]") != StringRef::npos)
      return false;
    rest = rest.drop_front(word.size());
  }
  return true;
}

static void printText(raw_ostream &os, StringRef text) {
  // Excel takes a file that starts with "ID" for another format.
  bool isQuoted = text.empty() || trimmed(text) != text ||
                  text.find_first_of(",;|\t\r\n\"=") != StringRef::npos ||
                  text.starts_with("ID");
  os << (isQuoted ? "\"" : "") << (needsApostrophe(text) ? "'" : "");
  for (char c : text)
    (c == '"' ? os << c : os) << c;
  os << (isQuoted ? "\"" : "");
}

/// A scalar and a single map are one row.
static bool isOneRow(const Columns &output) {
  return output.values->shape.size() == (output.keys ? 1 : 0);
}

static int64_t countRows(const Columns &output) {
  return isOneRow(output) ? 1 : output.values->shape[0];
}

static size_t countColumns(const Columns &output) {
  size_t count = 1;
  for (int64_t size : llvm::drop_begin(output.values->shape, !isOneRow(output)))
    count *= size;
  return count;
}

/// `y` for a single column, and else `y[0]`, `y[0][1]` or `y[key]`.
static std::string titleOf(const Columns &output, size_t column) {
  const Array &values = *output.values;
  std::string title;
  llvm::raw_string_ostream os(title);
  os << values.name;
  if (const Array *keys = output.keys; keys && keys->type == OC_STRING) {
    os << '[' << keys->stringAt(column) << ']';
  } else if (keys) {
    printNumber(os << '[', *keys, column, '.');
    os << ']';
  } else if (size_t stride = countColumns(output); stride > 1) {
    for (size_t size : llvm::drop_begin(values.shape)) {
      stride /= size;
      os << '[' << column / stride % size << ']';
    }
  }
  return title;
}

static bool isAllASCII(const Array &array) {
  return array.type != OC_STRING ||
         llvm::all_of(llvm::seq(array.size()), [&](size_t position) {
           return llvm::isASCII(array.stringAt(position));
         });
}

void printTable(raw_ostream &os, ArrayRef<Columns> outputs, char decimalMark,
                bool hasTabs) {
  StringRef separator = hasTabs ? "\t" : decimalMark == ',' ? ";" : ",";
  int64_t rows = outputs.empty() ? 0 : countRows(outputs[0]);
  std::vector<std::string> titles;
  bool isASCII = true;
  for (const Columns &output : outputs) {
    const Array &values = *output.values;
    if (countRows(output) != rows)
      throw Error(llvm::formatv(
          "output {0} has {1} row(s) and {2} has {3}, so they do not fit one "
          "table; give --save-outputs a folder, with --save-format=csv",
          cited(outputs[0].values->name), rows, cited(values.name),
          countRows(output)));
    for (size_t column = 0; column < countColumns(output); ++column)
      isASCII &= llvm::isASCII(titles.emplace_back(titleOf(output, column)));
    isASCII &= isAllASCII(values);
  }

  // Without this mark Excel reads the file in its system's legacy encoding.
  os << (isASCII ? "" : "\uFEFF");
  llvm::interleave(
      titles, os, [&](StringRef title) { printText(os, title); }, separator);
  os << '\n';
  for (int64_t row = 0; row < rows && !titles.empty(); ++row) {
    llvm::ListSeparator between(separator);
    for (const Columns &output : outputs) {
      const Array &values = *output.values;
      size_t width = countColumns(output);
      for (size_t position : llvm::seq(row * width, (row + 1) * width)) {
        os << between;
        if (values.type == OC_STRING)
          printText(os, values.stringAt(position));
        else
          printNumber(os, values, position, decimalMark);
      }
    }
    os << '\n';
  }
}

} // namespace oc::csv
