#include "tools/onnx-run/Comparison.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"

namespace oc {

static bool matches(long double actual, long double expected,
                    Tolerance tolerance) {
  if (!std::isfinite(actual) || !std::isfinite(expected))
    return actual == expected || (std::isnan(actual) && std::isnan(expected));
  return std::abs(actual - expected) <=
         tolerance.absolute + tolerance.relative * std::abs(expected);
}

static std::string findMismatch(const Array &actual, const Array &expected,
                                Tolerance tolerance) {
  if (actual.type != expected.type || actual.shape != expected.shape)
    return "it is " + actual.describe() + ", but " + expected.describe() +
           " was expected";
  if (!actual.floatSemantics())
    tolerance = {0, 0};
  size_t count = 0, first = 0;
  for (size_t i = 0; i < actual.size(); ++i)
    if (!matches(actual.at(i), expected.at(i), tolerance) && count++ == 0)
      first = i;
  if (count == 0)
    return "";
  std::string text;
  const char *format = actual.floatSemantics() ? "%.9Lg" : "%.0Lf";
  llvm::raw_string_ostream(text)
      << count << " of " << actual.size() << " elements differ; element "
      << first << " is " << llvm::format(format, actual.at(first)) << ", but "
      << llvm::format(format, expected.at(first)) << " was expected";
  return text;
}

std::string findMismatch(const Contents &actual, const Contents &expected,
                         Tolerance tolerance) {
  auto count = [](const Contents &x) {
    return x ? std::to_string(x->size()) + " tensor(s)" : "no value";
  };
  if (count(actual) != count(expected))
    return "it has " + count(actual) + ", but " + count(expected) +
           " was expected";
  for (size_t i = 0; actual && i < actual->size(); ++i)
    if (std::string problem =
            findMismatch((*actual)[i], (*expected)[i], tolerance);
        !problem.empty())
      return actual->size() > 1
                 ? "in tensor " + std::to_string(i) + ", " + problem
                 : problem;
  return "";
}

} // namespace oc
