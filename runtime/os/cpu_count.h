// How many threads this process can keep busy.

#pragma once

#include <stdint.h>

/// The CPUs that the quotas of this process's cgroup and of those above it pay
/// for, or 0 if there is no quota. The system's files are under `root`.
uint64_t oc_quota_cpus(const char *root);

/// The CPUs in the affinity mask, but no more than the cgroup's quota pays for.
uint32_t oc_available_cpus(void);
