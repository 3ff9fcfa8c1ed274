// Judges an output against the one that was expected.

#pragma once

#include "tools/onnx-run/Values.h"

namespace oc {

/// Floats match if `|actual - expected| <= absolute + relative * |expected|`,
/// or if both are NaN. Other types must be equal.
struct Tolerance {
  double relative, absolute;
};

/// How the two differ, or "" if they match. The order of a map's keys does not
/// count.
std::string findMismatch(const Port &port, const Contents &actual,
                         const Contents &expected, Tolerance tolerance);

} // namespace oc
