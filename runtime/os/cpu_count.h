// How many threads a process on Linux can keep busy.

#pragma once

#include <stdint.h>

/// The CPUs that the quotas of this process's cgroup and of those above it pay
/// for, or 0 if there is no quota. The system's files are under `root`.
uint64_t oc_quota_cpus(const char *root);
