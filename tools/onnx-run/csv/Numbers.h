// Numbers as spreadsheets and data frames spell them. A decimal mark is '.' or
// ',', and the other of the two may then separate thousands.

#pragma once

#include "tools/onnx-run/Array.h"

namespace oc::csv {

/// Nothing, or a word for a missing value such as "NA".
bool isGap(StringRef text);
/// TRUE and FALSE are numbers too.
bool isNumber(StringRef text, char decimalMark);
inline bool isNumber(StringRef text) {
  return isNumber(text, '.') || isNumber(text, ',');
}

/// Whether a CSV file can give elements of this array's type.
bool canParse(const Array &array);

/// Adds an element to the bytes of `array`. A gap is NaN. If the type cannot
/// hold the value, the error says what is wrong with it and what to do, as in
/// "is not a number; ...".
void appendNumber(Array &array, StringRef text, char decimalMark);

/// The shortest text that gives the element back exactly.
void printNumber(raw_ostream &os, const Array &array, size_t position,
                 char decimalMark);

} // namespace oc::csv
