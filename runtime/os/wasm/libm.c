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

/// JavaScript lacks it. This series has no terms that cancel:
/// 2 / sqrt(pi) * exp(-x^2) * x * sum((2 x^2)^n / (2 n + 1)!!)
double erf(double x) {
  if (!(fabs(x) < 6))
    return isnan(x) ? x : __builtin_copysign(1, x);
  double square = x * x, sum = 1, term = 1;
  for (int odd = 3; term > sum * 0x1p-60; odd += 2)
    sum += term *= 2 * square / odd;
  double magnitude = 0x1.20dd750429b6dp0 * oc_host_exp(-square) * sum * fabs(x);
  return __builtin_copysign(magnitude < 1 ? magnitude : 1, x);
}
