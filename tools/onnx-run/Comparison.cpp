#include "tools/onnx-run/Comparison.h"

#include "tools/onnx-run/Maps.h"

#include "llvm/Support/FormatVariadic.h"

namespace oc {

static bool matches(long double actual, long double expected,
                    Tolerance tolerance) {
  if (!std::isfinite(actual) || !std::isfinite(expected))
    return actual == expected || (std::isnan(actual) && std::isnan(expected));
  return std::abs(actual - expected) <=
         tolerance.absolute + tolerance.relative * std::abs(expected);
}

/// With `keys`, the arrays are the values of maps.
static std::string findMismatch(const Array &actual, const Array &expected,
                                Tolerance tolerance,
                                const Array *keys = nullptr) {
  if (actual.type != expected.type || actual.shape != expected.shape)
    return "it is " + actual.describe() + ", but " + expected.describe() +
           " was expected";
  if (!actual.floatSemantics())
    tolerance = {0, 0};
  size_t count = 0, first = 0;
  for (size_t i = 0; i < actual.size(); ++i)
    if (!(actual.type == OC_STRING
              ? actual.stringAt(i) == expected.stringAt(i)
              : matches(actual.at(i), expected.at(i), tolerance)) &&
        count++ == 0)
      first = i;
  if (count == 0)
    return "";
  constexpr int digits = 9;
  return llvm::formatv(
      "{0} of {1} elements differ; {2} is {3}, but {4} was expected", count,
      actual.size(),
      keys ? llvm::formatv("{0} in map {1}", keys->spell(first % keys->size()),
                           first / keys->size())
                 .str()
           : "element " + std::to_string(first),
      actual.spell(first, digits), expected.spell(first, digits));
}

static std::string findMapMismatch(ArrayRef<Array> actual,
                                   ArrayRef<Array> expected,
                                   Tolerance tolerance) {
  // A file of no maps has no keys.
  auto hasNoMaps = [](const Array &x) {
    return x.shape.size() == 2 && x.shape[0] == 0;
  };
  if (hasNoMaps(actual[0]) && hasNoMaps(expected[0]))
    return "";
  std::vector<Array> ours = sortByKeys(actual[0], actual[1]),
                     theirs = sortByKeys(expected[0], expected[1]);
  if (std::string problem = findMismatch(ours[1], theirs[1], tolerance);
      !problem.empty())
    return "in the sorted keys, " + problem;
  return findMismatch(ours[0], theirs[0], tolerance, &ours[1]);
}

std::string findMismatch(const Port &port, const Contents &actual,
                         const Contents &expected, Tolerance tolerance) {
  if (port.isMap())
    return findMapMismatch(*actual, *expected, tolerance);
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
