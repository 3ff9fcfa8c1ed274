// Reads a model's inputs from a CSV file, and writes its outputs as one.
//
// A file as a spreadsheet saves it gives what a clean one gives. Where it can
// be read in two ways, the error names the flag that decides.

#pragma once

#include "tools/onnx-run/Array.h"

namespace oc::csv {

/// An input that a table fills. Its first axis counts the rows.
struct Target {
  std::string name;
  OcType type = OC_FLOAT32;
  /// With -1 for a dynamic size.
  std::vector<int64_t> shape;
  /// The names or numbers of its columns, if the user has chosen them.
  std::vector<std::string> columns;
  /// Then a header may lack it.
  bool isOptional = false;
};

enum class EmptyRows : uint8_t { Refuse, Skip, Keep };

struct Options {
  /// The header's line, or 0 if there is none.
  std::optional<size_t> headerLine;
  std::optional<char> decimalMark;
  /// For rows without a value that have others after them.
  EmptyRows emptyRows = EmptyRows::Refuse;
  /// The names or numbers of columns that a matrix does not take.
  std::vector<std::string> droppedColumns;
  /// What an empty cell gives an input of text.
  std::optional<std::string> emptyText;
  /// Is told of what is left out, or taken in one of two ways.
  std::function<void(const std::string &)> note = [](const std::string &) {};
};

/// An array for each target, but none for an optional one without a column.
/// Throws `onnx_compile::Error`, with no file name in the message.
std::vector<std::optional<Array>>
readTable(StringRef file, ArrayRef<Target> targets, const Options &options);

/// An output, which takes a column for each element of one of its rows.
struct Columns {
  const Array *values = nullptr;
  /// For maps, what the columns stand for.
  const Array *keys = nullptr;
};

/// Writes the outputs side by side, under a header. A spreadsheet that opens
/// the file takes all text as text. Tabs separate if `hasTabs`, and else
/// commas, or semicolons beside a decimal comma.
void printTable(raw_ostream &os, ArrayRef<Columns> outputs, char decimalMark,
                bool hasTabs);

} // namespace oc::csv
