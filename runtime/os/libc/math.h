#pragma once

#define fabs __builtin_fabs
#define isinf __builtin_isinf
#define isnan __builtin_isnan
