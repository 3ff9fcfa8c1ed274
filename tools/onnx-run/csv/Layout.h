// Decides which of a table's columns each input takes.

#pragma once

#include "tools/onnx-run/csv/Header.h"

namespace oc::csv {

struct Layout : Start {
  /// "column 'age'", or "column 3" for one without a name.
  std::string describe(size_t column) const;

  /// What every row must have.
  size_t fieldCount = 0;
  /// For each target. There are none for an optional one that is left out.
  std::vector<std::vector<size_t>> columns;
  /// Those that were passed over because they seemed to be empty.
  std::vector<size_t> margins;
  /// Whether the header shows that spaces around a field are not part of it.
  bool isPadded = false;
};

Layout findLayout(const Sheet &sheet, ArrayRef<Target> targets,
                  const Options &options);

} // namespace oc::csv
