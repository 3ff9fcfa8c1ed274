// The C locale is a constant of both C libraries. Asking for it allocates
// nothing, and cannot fail.

#include "runtime/os/os.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

static locale_t enter_plain_locale(void) {
  return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_plain_locale(locale_t programs) {
  freelocale(uselocale(programs));
}

void oc_spell_double(char *text, size_t capacity, double value) {
  locale_t programs = enter_plain_locale();
  snprintf(text, capacity, "%.8g", value);
  leave_plain_locale(programs);
}

double oc_read_double(const char *text, char **end) {
  locale_t programs = enter_plain_locale();
  double value = strtod(text, end);
  leave_plain_locale(programs);
  return value;
}
