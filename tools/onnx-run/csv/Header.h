// Finds a table's header, and the column that a name stands for.

#pragma once

#include "tools/onnx-run/csv/Sheet.h"
#include "tools/onnx-run/csv/Table.h"

#include "llvm/ADT/StringMap.h"

namespace oc::csv {

/// The columns that a row of `target` takes, unless a call decides that.
std::optional<size_t> widthOf(const Target &target);

class Header {
public:
  explicit Header(const Record &record);

  /// The columns that fit `name` best: those of that name, or else those whose
  /// names skl2onnx or onnxmltools change to it, or else those that differ from
  /// such a name in case or in spaces around it.
  SmallVector<size_t> find(StringRef name) const;
  /// False for an empty name, and for the one that pandas gives such a column.
  bool isNamed(size_t column) const;

  size_t line;
  std::vector<std::string> names;

private:
  /// By a key that all spellings of a name share.
  llvm::StringMap<SmallVector<size_t, 1>> columns;
};

/// Where a table starts.
struct Start {
  std::optional<Header> header;
  /// At the first row.
  RecordReader rows;
};

Start findStart(const Sheet &sheet, ArrayRef<Target> targets,
                const Options &options);

} // namespace oc::csv
