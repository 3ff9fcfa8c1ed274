// How many threads this process can keep busy.

#pragma once

#include <stdint.h>

/// The CPUs in the affinity mask, but no more than the cgroup's quota pays for.
uint32_t oc_available_cpus(void);
