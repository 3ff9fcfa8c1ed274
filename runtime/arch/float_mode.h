// The thread's rounding mode, and its treatment of denormal floats.

#pragma once

#include <stdint.h>

/// Sets IEEE 754's default mode, and returns the earlier one. A model always
/// runs in that mode, on every thread.
uint64_t oc_float_mode_enter(void);
void oc_float_mode_leave(uint64_t earlier);
