#include "runtime/cpus.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

/// The number at `position` among those that start a file, or 0.
static uint64_t read_number(const char *path, int position) {
  char text[64] = {0};
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return 0;
  ssize_t length = read(file, text, sizeof text - 1);
  close(file);
  uint64_t number = 0;
  for (ssize_t i = 0; i < length; ++i) {
    if (text[i] >= '0' && text[i] <= '9')
      number = number * 10 + (uint64_t)(text[i] - '0');
    else if (text[i] == ' ' && position-- > 0)
      number = 0;
    else
      break;
  }
  return number;
}

/// The quota of the container's cgroup, version 2 or 1, or 0 if it has none.
static uint64_t quota_cpus(void) {
  uint64_t quota = read_number("/sys/fs/cgroup/cpu.max", 0);
  uint64_t period = read_number("/sys/fs/cgroup/cpu.max", 1);
  if (quota == 0) {
    quota = read_number("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", 0);
    period = read_number("/sys/fs/cgroup/cpu/cpu.cfs_period_us", 0);
  }
  return period == 0 ? 0 : (quota + period - 1) / period;
}

uint32_t oc_available_cpus(void) {
  // The system call, since libc's oldest `sched_getaffinity`, which a reference
  // without a version would get, has other parameters.
  uint64_t mask[128] = {0};
  syscall(SYS_sched_getaffinity, 0, sizeof mask, mask);
  uint32_t count = 0;
  for (size_t i = 0; i < sizeof mask / sizeof *mask; ++i)
    for (uint64_t bits = mask[i]; bits != 0; bits &= bits - 1)
      ++count;
  uint64_t quota = count > 1 ? quota_cpus() : 0;
  if (quota != 0 && quota < count)
    return (uint32_t)quota;
  return count > 0 ? count : 1;
}
