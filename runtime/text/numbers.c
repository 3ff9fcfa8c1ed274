// Cast between strings and numbers, in the C locale whatever the program's is.

#include "runtime/text/builtin.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { WORK_PER_NUMBER = 500, LONGEST_NUMBER = 32 };

/// Converts one element, or fails the call.
typedef bool Conversion(OcBuiltinCall *op, int64_t i, void *results);

static bool convert_all(OcBuiltinCall *op, Conversion *convert) {
  void *results = oc_builtin_result(op, 0);
  if (!results)
    return false;
  for (int64_t i = 0; i < op->inputs[0].count; ++i)
    if (!convert(op, i, results) || !oc_builtin_goes_on(op, WORK_PER_NUMBER))
      return false;
  return true;
}

static bool store_text(OcBuiltinCall *op, const char *text, int32_t *result) {
  *result = oc_intern(op->pool, text, strlen(text));
  return *result >= 0;
}

static bool spell_float(OcBuiltinCall *op, int64_t i, void *results) {
  double value = ((const double *)op->inputs[0].data)[i];
  char digits[LONGEST_NUMBER];
  if (!isnan(value) && !isinf(value))
    oc_spell_double(digits, sizeof digits, value);
  const char *text = isnan(value)    ? "NaN"
                     : !isinf(value) ? digits
                     : value < 0     ? "-INF"
                                     : "INF";
  return store_text(op, text, (int32_t *)results + i);
}

/// From `double`, with the 8 significant digits that ONNX Runtime gives.
OC_BUILTIN(spell_floats) { return convert_all(op, spell_float); }

static bool spell_integer(OcBuiltinCall *op, int64_t i, void *results) {
  int64_t value = ((const int64_t *)op->inputs[0].data)[i];
  char digits[LONGEST_NUMBER];
  if (op->parameters[0])
    snprintf(digits, sizeof digits, "%" PRIu64, (uint64_t)value);
  else
    snprintf(digits, sizeof digits, "%" PRId64, value);
  return store_text(op, digits, (int32_t *)results + i);
}

/// From 64 bits, which are unsigned unless the parameter is 0.
OC_BUILTIN(spell_integers) { return convert_all(op, spell_integer); }

static OcString text_at(const OcBuiltinCall *op, int64_t i) {
  return oc_string_at(op->pool, ((const int32_t *)op->inputs[0].data)[i]);
}

static bool reject_text(OcBuiltinCall *op, int64_t i, const char *problem) {
  OcMessage *message = oc_builtin_fail(op);
  oc_message_add(message, "element %" PRId64 ", ", i);
  oc_message_add_string(message, text_at(op, i));
  oc_message_add(message, ", %s", problem);
  return false;
}

static const char *skip_spaces(const char *next) {
  while (*next == ' ' || (*next >= '\t' && *next <= '\r'))
    ++next;
  return next;
}

/// Unlike ONNX Runtime it takes no "1,5" for 1.
static bool read_float(OcBuiltinCall *op, int64_t i, double *value) {
  OcString text = text_at(op, i);
  char *end = NULL;
  *value = oc_read_double(text.data, &end);
  return (end != text.data && skip_spaces(end) == text.data + text.size) ||
         reject_text(op, i, "is not a number");
}

static bool parse_float(OcBuiltinCall *op, int64_t i, void *results) {
  return read_float(op, i, (double *)results + i);
}

/// To `double`.
OC_BUILTIN(parse_floats) { return convert_all(op, parse_float); }

/// Reads the digits before the point exactly, which a `double` could not. False
/// if the text has any other form, or too many.
static bool read_decimal(OcString text, bool *is_negative,
                         uint64_t *magnitude) {
  const char *next = skip_spaces(text.data);
  *is_negative = *next == '-';
  next += *next == '-' || *next == '+';
  const char *first = next;
  for (*magnitude = 0; *next >= '0' && *next <= '9'; ++next)
    if (__builtin_mul_overflow(*magnitude, 10, magnitude) ||
        __builtin_add_overflow(*magnitude, *next - '0', magnitude))
      return false;
  if (next == first)
    return false;
  if (*next == '.')
    for (++next; *next >= '0' && *next <= '9';)
      ++next;
  return skip_spaces(next) == text.data + text.size;
}

static bool parse_integer(OcBuiltinCall *op, int64_t i, void *results) {
  bool is_negative = false, fits = true;
  uint64_t magnitude = 0;
  if (!read_decimal(text_at(op, i), &is_negative, &magnitude)) {
    double value = 0;
    if (!read_float(op, i, &value))
      return false;
    fits = fabs(value) < 0x1p64;
    is_negative = value < 0;
    magnitude = fits ? (uint64_t)fabs(value) : 0;
  }
  uint64_t most = is_negative         ? (uint64_t)INT64_MAX + 1
                  : op->parameters[0] ? UINT64_MAX
                                      : INT64_MAX;
  if (!fits || magnitude > most)
    return reject_text(op, i, "is no integer of 64 bits");
  ((uint64_t *)results)[i] = is_negative ? -magnitude : magnitude;
  return true;
}

/// To 64 bits, which are unsigned unless the parameter is 0. A fraction is cut
/// off, and a negative number wraps as in a cast of integers.
OC_BUILTIN(parse_integers) { return convert_all(op, parse_integer); }
