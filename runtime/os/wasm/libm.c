// The functions of libm that kernels call.

#include "runtime/os/wasm/host.h"

#include <math.h>

double atan(double x) { return oc_host_atan(x); }
double cos(double x) { return oc_host_cos(x); }
double sin(double x) { return oc_host_sin(x); }
double fmod(double x, double y) { return oc_host_fmod(x, y); }
float cosf(float x) { return (float)oc_host_cos(x); }
float sinf(float x) { return (float)oc_host_sin(x); }
float fmodf(float x, float y) { return (float)oc_host_fmod(x, y); }

/// JavaScript gives NaN for these powers of one.
double pow(double x, double y) {
  return x == 1 || (x == -1 && isinf(y)) ? 1 : oc_host_pow(x, y);
}

static const double TWO_OVER_ROOT_PI = 0x1.20dd750429b6dp0;

/// Taylor's series, for |x| < 1.
static double erf_near_zero(double x) {
  double sum = 0;
  for (int n = 20; n > 0; --n)
    sum = -x * x / n * (1.0 / (2 * n + 1) + sum);
  return TWO_OVER_ROOT_PI * (x + x * sum);
}

/// Laplace's continued fraction for 1 - erf(x), which converges slowly near 1.
static double erf_tail(double x) {
  double fraction = x;
  for (int n = 10 + (int)(250 / (x * x)); n > 0; --n)
    fraction = x + 0.5 * n / fraction;
  return TWO_OVER_ROOT_PI / 2 * oc_host_exp(-x * x) / fraction;
}

/// JavaScript lacks it.
double erf(double x) {
  return fabs(x) >= 1 ? __builtin_copysign(1 - erf_tail(fabs(x)), x)
                      : erf_near_zero(x);
}
