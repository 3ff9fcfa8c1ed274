#include "runtime/os/cpu_count.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { TEXT_BYTES = 2048 };

/// Reads the start of a file, or nothing. `format` gives its path.
__attribute__((format(printf, 2, 3))) static void
read_text(char text[TEXT_BYTES], const char *format, ...) {
  char path[TEXT_BYTES];
  va_list values;
  va_start(values, format);
  vsnprintf(path, sizeof path, format, values);
  va_end(values);
  int file = open(path, O_RDONLY | O_CLOEXEC);
  ssize_t length = file < 0 ? 0 : read(file, text, TEXT_BYTES - 1);
  text[length > 0 ? length : 0] = '\0';
  if (file >= 0)
    close(file);
}

/// The number that starts `text`, or 0.
static uint64_t leading_number(const char *text) {
  uint64_t number = 0;
  for (; *text >= '0' && *text <= '9'; ++text)
    number = number * 10 + (uint64_t)(*text - '0');
  return number;
}

/// The quota of one group, in version 2 or 1.
static uint64_t group_cpus(const char *root, const char *group) {
  char text[TEXT_BYTES];
  read_text(text, "%s/sys/fs/cgroup%s/cpu.max", root, group);
  const char *second = strchr(text, ' ');
  uint64_t quota = leading_number(text),
           period = second ? leading_number(second + 1) : 0;
  if (!second) {
    read_text(text, "%s/sys/fs/cgroup/cpu%s/cpu.cfs_quota_us", root, group);
    quota = leading_number(text);
    read_text(text, "%s/sys/fs/cgroup/cpu%s/cpu.cfs_period_us", root, group);
    period = leading_number(text);
  }
  return period == 0 ? 0 : (quota + period - 1) / period;
}

uint64_t oc_quota_cpus(const char *root) {
  // Each line is "number:controllers:group", and version 2 lists no
  // controllers.
  char text[TEXT_BYTES], none[] = "";
  read_text(text, "%s/proc/self/cgroup", root);
  char *line = strstr(text, "cpu,cpuacct:");
  line = line ? line : strstr(text, ":cpu:");
  line = line ? line : strstr(text, "0::");
  char *group = line && strchr(line, '/') ? strchr(line, '/') : none;
  uint64_t least = 0;
  for (char *end = group + strcspn(group, "\n"); end;
       end = strrchr(group, '/')) {
    *end = '\0';
    uint64_t cpus = group_cpus(root, group);
    least = cpus != 0 && (least == 0 || cpus < least) ? cpus : least;
  }
  return least;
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
  uint64_t quota = count > 1 ? oc_quota_cpus("") : 0;
  if (quota != 0 && quota < count)
    return (uint32_t)quota;
  return count > 0 ? count : 1;
}
