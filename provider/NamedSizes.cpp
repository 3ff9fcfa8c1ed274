#include "provider/NamedSizes.h"

#include <algorithm>
#include <charconv>

namespace oc::provider {

namespace {
/// Evaluates a formula as it reads it.
class FormulaReader {
public:
  FormulaReader(std::string_view text, const NamedSizes &sizes)
      : text(text), sizes(sizes) {}

  /// Gives nothing if the formula is abridged, depends on data or overflows.
  std::optional<int64_t> read() {
    int64_t value = readSum();
    return isKnown && text.empty() ? std::optional(value) : std::nullopt;
  }

private:
  int64_t readSum();
  int64_t readProduct();
  int64_t readFactor();
  int64_t readOperands(std::string_view operation);
  int64_t apply(std::string_view operation, int64_t a, int64_t b);
  int64_t valueOf(std::string_view name);

  bool consume(std::string_view token) {
    bool isThere = text.starts_with(token);
    text.remove_prefix(isThere ? token.size() : 0);
    return isThere;
  }
  std::string_view takeUpTo(std::string_view ends) {
    std::string_view word = text.substr(0, text.find_first_of(ends));
    text.remove_prefix(word.size());
    return word;
  }

  std::string_view text;
  const NamedSizes &sizes;
  bool isKnown = true;
};
} // namespace

int64_t FormulaReader::readSum() {
  int64_t sum = 0;
  bool subtracts = consume("-");
  do {
    int64_t term = readProduct();
    isKnown &= !(subtracts ? __builtin_sub_overflow(sum, term, &sum)
                           : __builtin_add_overflow(sum, term, &sum));
    subtracts = consume(" - ");
  } while (subtracts || consume(" + "));
  return sum;
}

int64_t FormulaReader::readProduct() {
  int64_t product = 1;
  do {
    int64_t factor = readFactor();
    isKnown &= !__builtin_mul_overflow(product, factor, &product);
  } while (consume(" * "));
  return product;
}

int64_t FormulaReader::readFactor() {
  if (consume("\"")) {
    std::string_view name = takeUpTo("\"\\");
    isKnown &= consume("\"");
    return valueOf(name);
  }
  std::string_view word = takeUpTo(" ,()");
  if (consume("("))
    return readOperands(word);
  int64_t number = 0;
  auto parsed = std::from_chars(word.data(), word.data() + word.size(), number);
  return parsed.ec == std::errc() ? number : valueOf(word);
}

/// Plain parentheses are the operation without a name, and have one operand.
int64_t FormulaReader::readOperands(std::string_view operation) {
  int64_t value = readSum();
  isKnown &= operation.empty() == text.starts_with(")");
  while (consume(", "))
    value = apply(operation, value, readSum());
  isKnown &= consume(")");
  return value;
}

int64_t FormulaReader::apply(std::string_view operation, int64_t a, int64_t b) {
  if (operation == "floordiv" && b > 0)
    return a / b - (a % b < 0);
  if (operation == "min")
    return std::min(a, b);
  if (operation == "max")
    return std::max(a, b);
  if (operation == "less")
    return a < b;
  if (operation == "broadcast")
    return a == 1 ? b : a;
  isKnown = false;
  return 0;
}

int64_t FormulaReader::valueOf(std::string_view name) {
  std::optional<int64_t> size = sizes.find(name);
  isKnown &= size.has_value();
  return size.value_or(0);
}

std::optional<int64_t> NamedSizes::find(std::string_view name) const {
  for (const auto &[known, size] : sizes)
    if (known == name)
      return size;
  return std::nullopt;
}

void NamedSizes::bind(std::span<const OcValueInfo> declared,
                      std::span<const OcTensor> inputs) {
  sizes.clear();
  areConsistent = true;
  for (size_t i = 0; i < inputs.size(); ++i) {
    areConsistent &= inputs[i].rank == declared[i].rank;
    for (uint32_t axis = 0; areConsistent && axis < inputs[i].rank; ++axis) {
      const OcDim &dim = declared[i].dims[axis];
      int64_t size = inputs[i].shape[axis];
      if (std::optional expected = dim.symbol ? find(dim.symbol) : dim.size)
        areConsistent = size == expected;
      else
        sizes.emplace_back(dim.symbol, size);
    }
  }
}

bool NamedSizes::predict(const OcValueInfo &output,
                         std::vector<int64_t> &shape) const {
  if (!areConsistent || output.form != OC_TENSOR)
    return false;
  shape.clear();
  for (const OcDim &dim : std::span(output.dims, output.rank)) {
    // A name that stands alone is never quoted.
    std::optional size = dim.symbol ? find(dim.symbol) : dim.size;
    if (!size)
      size = FormulaReader(dim.symbol, *this).read();
    if (!size || *size < 0)
      return false;
    shape.push_back(*size);
  }
  return true;
}

} // namespace oc::provider
