#include "tools/onnx-run/csv/Numbers.h"

#include "lib/Errors.h"
#include "tools/onnx-run/csv/Sheet.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <charconv>

namespace oc::csv {

bool isGap(StringRef text) {
  constexpr StringLiteral words[] = {"",     "na",   "nan",  "-nan", "n/a",
                                     "#n/a", "<na>", "null", "none", "\\n"};
  return llvm::any_of(words, [word = trimmed(text)](StringRef known) {
    return word.equals_insensitive(known);
  });
}

static char otherMark(char mark) { return mark == '.' ? ',' : '.'; }

/// Moves the digits that `text` starts with to `plain`, and counts them.
static size_t moveDigits(StringRef &text, SmallVectorImpl<char> &plain) {
  StringRef digits = text.take_while(llvm::isDigit);
  llvm::append_range(plain, digits);
  text = text.drop_front(digits.size());
  return digits.size();
}

/// Moves the groups of three digits that follow a number's first group.
static bool moveThousands(StringRef &text, char mark,
                          SmallVectorImpl<char> &plain) {
  const StringRef separators[] = {
      mark == '.' ? "," : ".", " ", "\u00A0", "\u202F", "'", "\u2019"};
  for (StringRef separator : separators) {
    if (!text.starts_with(separator))
      continue;
    while (text.consume_front(separator))
      if (moveDigits(text, plain) != 3)
        return false;
    break;
  }
  return true;
}

/// The number as C spells it.
static std::optional<SmallString<32>> respell(StringRef text, char mark) {
  SmallString<32> plain;
  text = trimmed(text);
  if (text.equals_insensitive("true"))
    return StringRef("1");
  if (text.equals_insensitive("false"))
    return StringRef("0");
  if (text.consume_front("-") || text.consume_front("\u2212"))
    plain += '-';
  else
    text.consume_front("+");
  if (text.equals_insensitive("inf") || text.equals_insensitive("infinity"))
    return plain += "inf";

  bool startsWithZero = text.starts_with('0');
  size_t digits = moveDigits(text, plain);
  if (digits >= 1 && digits <= 3 && !startsWithZero &&
      !moveThousands(text, mark, plain))
    return std::nullopt;
  if (text.consume_front({&mark, 1}))
    digits += moveDigits(text, plain += '.');
  if (text.consume_front_insensitive("e")) {
    plain += text.starts_with('-') ? "e-" : "e";
    text = text.drop_front(text.starts_with('-') || text.starts_with('+'));
    if (moveDigits(text, plain) == 0)
      return std::nullopt;
  }
  if (digits == 0 || !text.empty())
    return std::nullopt;
  return plain;
}

bool isNumber(StringRef text, char decimalMark) {
  return respell(text, decimalMark).has_value();
}

bool canParse(const Array &array) {
  return array.elementBits() >= (array.floatSemantics() ? 16 : 8);
}

template <typename T>
static bool appendAs(Array &array, StringRef text) {
  T value{};
  auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end())
    return false;
  array.bytes.append(reinterpret_cast<const char *>(&value), sizeof value);
  return true;
}

/// Quick, for the common types and a number that needs no respelling.
static bool appendPlain(Array &array, StringRef text) {
  return array.type == OC_FLOAT32   ? appendAs<float>(array, text)
         : array.type == OC_FLOAT64 ? appendAs<double>(array, text)
         : array.type == OC_INT64   ? appendAs<int64_t>(array, text)
                                    : false;
}

[[noreturn]] static void refuseAsUnfit(const Array &array, StringRef remedy) {
  throw Error(llvm::formatv("does not fit input '{0}', which is {1}; {2}",
                            printable(array.name),
                            oc_type_info(array.type).name, remedy));
}

static uint64_t floatBits(const Array &array, const char *plain) {
  APFloat value(std::strtod(plain, nullptr));
  bool inexact = false;
  value.convert(*array.floatSemantics(), APFloat::rmNearestTiesToEven,
                &inexact);
  if (value.isInfinity() && !StringRef(plain).ends_with("inf"))
    refuseAsUnfit(array, "write a smaller number, or inf");
  return value.bitcastToAPInt().getZExtValue();
}

static uint64_t integerBits(const Array &array, const char *plain) {
  long double value = std::strtold(plain, nullptr);
  int bits = array.type == OC_BOOL ? 1 : int(array.elementBits());
  long double end = std::ldexp(1.0L, bits - array.isSigned());
  if (value != std::trunc(value))
    refuseAsUnfit(array, "write a whole number");
  if (value >= end || value < (array.isSigned() ? -end : 0))
    refuseAsUnfit(array, llvm::formatv("write a number from {0} to {1}",
                                       array.isSigned() ? int64_t(-end) : 0,
                                       uint64_t(end - 1))
                             .str());
  return value < 0 ? uint64_t(int64_t(value)) : uint64_t(value);
}

/// A spreadsheet saves 123456789012 as it shows it: as 1.23457E+11, or in a
/// narrow column as 1.2E+11. R writes a round number in full, as 1E+05.
static bool hasLostDigits(StringRef text) {
  auto [digits, exponent] = trimmed(text).ltrim('-').split("E+");
  unsigned power = 0;
  size_t decimals = std::max<size_t>(digits.size(), 2) - 2;
  return !exponent.getAsInteger(10, power) && power > decimals &&
         (decimals > 0 || power >= 11);
}

static std::string whyNoNumber(StringRef text, char mark) {
  if (isNumber(text, otherMark(mark)))
    return llvm::formatv(
        "is not a number with the decimal mark '{0}'; write all numbers "
        "alike, or give the file's mark with --decimal={1}",
        mark, mark == '.' ? "comma" : "point");
  if (llvm::any_of(text, llvm::isDigit))
    return "is not a number; format the cell as a plain number, without a "
           "unit, a currency, a percent sign or a date";
  return "is not a number; write one, or leave the cell empty for a gap";
}

void appendNumber(Array &array, StringRef text, char decimalMark) {
  if (decimalMark == '.' && appendPlain(array, text))
    return;
  std::optional<SmallString<32>> plain = respell(text, decimalMark);
  if (!plain && !isGap(text))
    throw Error(whyNoNumber(text, decimalMark));
  if (!array.floatSemantics() && !plain)
    refuseAsUnfit(array, "only floats have gaps, so fill this one in");
  if (!array.floatSemantics() && hasLostDigits(text))
    throw Error("is an integer that a spreadsheet has rounded; format the "
                "column as a number without decimals, and save it again");
  if (!plain)
    plain = StringRef("nan");
  if (appendPlain(array, *plain))
    return;
  array.appendBits(array.floatSemantics() ? floatBits(array, plain->c_str())
                                          : integerBits(array, plain->c_str()));
}

void printNumber(raw_ostream &os, const Array &array, size_t position,
                 char decimalMark) {
  long double value = array.at(position);
  if (array.type == OC_BOOL)
    return void(os << (value != 0 ? "TRUE" : "FALSE"));
  if (!array.floatSemantics())
    return void(value < 0 ? os << int64_t(value) : os << uint64_t(value));
  if (std::isnan(value))
    return void(os << "NaN");
  char text[32];
  char *end = array.type == OC_FLOAT64
                  ? std::to_chars(text, std::end(text), double(value)).ptr
                  : std::to_chars(text, std::end(text), float(value)).ptr;
  std::replace(text, end, '.', decimalMark);
  os.write(text, end - text);
}

} // namespace oc::csv
