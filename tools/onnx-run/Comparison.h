// Judges an output against the one that was expected.

#pragma once

#include "tools/onnx-run/Values.h"

namespace oc {

/// Floats match if `|actual - expected| <= absolute + relative * |expected|`,
/// or if both are NaN. Other types must be equal.
struct Tolerance {
  double relative, absolute;
};

/// How the two differ, or "" if they match.
std::string findMismatch(const Contents &actual, const Contents &expected,
                         Tolerance tolerance);

} // namespace oc
