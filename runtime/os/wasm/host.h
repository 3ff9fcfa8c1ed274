// What a module imports from the program that runs it. A compiled model holds
// no code of other authors, so it borrows the host's elementary functions and
// decimal digits.

#pragma once

#include <stddef.h>

#define OC_IMPORT(name)                                                        \
  __attribute__((import_module("onnx_compile"), import_name(#name)))

/// Milliseconds that only run forward.
OC_IMPORT(now) double oc_host_now(void);
/// A number in [0, 1).
OC_IMPORT(random) double oc_host_random(void);

OC_IMPORT(atan) double oc_host_atan(double x);
OC_IMPORT(cos) double oc_host_cos(double x);
OC_IMPORT(exp) double oc_host_exp(double x);
OC_IMPORT(fmod) double oc_host_fmod(double x, double y);
OC_IMPORT(pow) double oc_host_pow(double x, double y);
OC_IMPORT(sin) double oc_host_sin(double x);

/// Writes the first `count` decimal digits of `x`, which is not negative, and
/// returns the power of ten that the first one stands for.
OC_IMPORT(digits) int oc_host_digits(double x, char *digits, size_t count);
/// The value of a decimal number without a sign.
OC_IMPORT(parse) double oc_host_parse(const char *text, size_t size);
