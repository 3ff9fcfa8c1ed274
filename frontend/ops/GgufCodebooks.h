// The tables of GGUF's IQ formats, in which an index stands for several values.

#pragma once

#include "dialects/Namespaces.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <array>

namespace oc::frontend {

struct GgufCodebook {
  /// All rows, one after another.
  SmallVector<double> numbers() const;

  /// The numbers in a row, and those that each of them can be.
  int64_t width;
  std::array<int8_t, 8> levels;
  /// Two bytes for each row, in hexadecimal. They hold a position in `levels`
  /// for each number, the first in the lowest bits.
  StringRef rows;
};

extern const GgufCodebook iq1Codebook, iq2XXSCodebook, iq2XSCodebook,
    iq2SCodebook, iq3XXSCodebook, iq3SCodebook;

} // namespace oc::frontend
