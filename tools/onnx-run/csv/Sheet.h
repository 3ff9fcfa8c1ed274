// The text of a CSV file as records and fields, by RFC 4180 with any separator
// and any line ends.

#pragma once

#include "dialects/Namespaces.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

namespace oc::csv {

/// Without the spaces around it, also those that do not break.
StringRef trimmed(StringRef text);
/// A value from a file, in quotes and cut short for a message.
std::string cited(StringRef text);

struct Field {
  /// With single quotes for doubled ones.
  std::string value() const;
  /// `""` is not empty: it is how pandas tells a lone gap from a blank line.
  bool isEmpty() const { return !isQuoted && trimmed(text).empty(); }

  /// As it stands in the file, without the quotes around it.
  StringRef text;
  bool isQuoted = false;
};

struct Record {
  /// The fields that have more than spaces.
  size_t filledCount() const;
  /// Throws if a quote is out of place.
  void checkQuotes() const;

  /// Where it starts, from 1.
  size_t line = 0;
  SmallVector<Field, 0> fields;
  /// The first field whose closing quote is missing or has text after it.
  std::optional<size_t> misquoted;
};

/// The separator of a file with one column, whose fields end with their lines.
constexpr char noSeparator = '\n';

/// A position in the text. A copy reads on by itself.
struct RecordReader {
  /// False at the end.
  bool read(Record &record);

  StringRef rest;
  char separator = ',';
  size_t line = 1;
};

/// How many records decide a file's separator and header.
constexpr size_t sampleSize = 100;
/// The first records that are not empty.
std::vector<Record> sampleRecords(RecordReader reader);

class Sheet {
public:
  /// Takes UTF-8, or UTF-16 with a byte order mark. `file` must outlive it.
  explicit Sheet(StringRef file);
  Sheet(const Sheet &) = delete;

  /// With the separator that a `sep=` line declares, or else the one that
  /// divides the most records.
  RecordReader records() const { return start; }
  bool declaresSeparator() const { return start.line > 1; }

private:
  std::string converted;
  RecordReader start;
};

} // namespace oc::csv
