// Floats as text. The host converts the digits, and the syntax is C's.

#include "runtime/os/os.h"

#include "runtime/os/wasm/host.h"

#include <math.h>
#include <stdio.h>

/// JavaScript rounds ties up. So it is asked for enough digits to show one.
enum { KEPT = 8, ASKED = 64 };

/// Leaves the first `KEPT` digits, and returns the exponent.
static int round_digits(double magnitude, char *digits) {
  int exponent = oc_host_digits(magnitude, digits, ASKED);
  bool is_tie = digits[KEPT] == '5';
  for (int i = KEPT + 1; i < ASKED; ++i)
    is_tie = is_tie && digits[i] == '0';
  if (digits[KEPT] < '5' || (is_tie && digits[KEPT - 1] % 2 == 0))
    return exponent;
  int i = KEPT - 1;
  for (; i >= 0 && digits[i] == '9'; --i)
    digits[i] = '0';
  ++digits[i < 0 ? 0 : i];
  return exponent + (i < 0);
}

void oc_spell_double(char *text, size_t capacity, double value) {
  char digits[ASKED], plain[ASKED], *next = plain;
  int exponent = round_digits(fabs(value), digits), count = KEPT;
  while (count > 1 && digits[count - 1] == '0')
    --count;
  bool is_fixed = exponent >= -4 && exponent < KEPT;
  int last_whole = is_fixed ? exponent : 0;
  if (__builtin_signbit(value))
    *next++ = '-';
  for (int i = last_whole < 0 ? last_whole : 0; i < count || i <= last_whole;
       ++i) {
    if (i == last_whole + 1)
      *next++ = '.';
    *next++ = i < 0 ? '0' : digits[i];
  }
  *next = '\0';
  int power = exponent < 0 ? -exponent : exponent;
  if (is_fixed)
    snprintf(text, capacity, "%s", plain);
  else
    snprintf(text, capacity, "%se%c%d%d", plain, exponent < 0 ? '-' : '+',
             power / 10, power % 10);
}

/// Moves past `word`, which is in lower case, if it comes next in any case.
static bool skip_word(const char **text, const char *word) {
  const char *next = *text;
  for (; *word; ++word, ++next)
    if ((*next | 0x20) != *word)
      return false;
  *text = next;
  return true;
}

static bool skip_digits(const char **text) {
  const char *first = *text;
  while (**text >= '0' && **text <= '9')
    ++*text;
  return *text != first;
}

/// Where the decimal number at `text` ends, or `text` if there is none.
static const char *skip_decimal(const char *text) {
  const char *end = text;
  bool has_digits = skip_digits(&end);
  end += *end == '.';
  if (!skip_digits(&end) && !has_digits)
    return text;
  const char *power = end;
  if (!skip_word(&power, "e"))
    return end;
  power += *power == '+' || *power == '-';
  return skip_digits(&power) ? power : end;
}

/// It takes no hexadecimal numbers.
double oc_read_double(const char *text, char **end) {
  const char *first = text;
  while (*first == ' ' || (*first >= '\t' && *first <= '\r'))
    ++first;
  double sign = *first == '-' ? -1 : 1, magnitude = 0;
  first += *first == '-' || *first == '+';
  const char *next = first;
  if (skip_word(&next, "infinity") || skip_word(&next, "inf"))
    magnitude = __builtin_inf();
  else if (skip_word(&next, "nan"))
    magnitude = __builtin_nan("");
  else if ((next = skip_decimal(first)) != first)
    magnitude = oc_host_parse(first, (size_t)(next - first));
  *end = (char *)(next == first ? text : next);
  return sign * magnitude;
}
