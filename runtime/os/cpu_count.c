// The formats of the files here are those of cgroups(7) and
// proc_pid_mountinfo(5).

#include "runtime/os/cpu_count.h"

#include "runtime/os/os.h"

#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/// A file that is read a line at a time. One that cannot be opened is empty.
typedef struct Lines {
  FILE *file;
  char *line;
  size_t capacity;
} Lines;

/// `format` gives the path.
__attribute__((format(printf, 1, 2))) static Lines
open_lines(const char *format, ...) {
  char path[PATH_MAX];
  va_list values;
  va_start(values, format);
  int length = vsnprintf(path, sizeof path, format, values);
  va_end(values);
  return (Lines){length < PATH_MAX ? fopen(path, "re") : NULL};
}

/// Null at the end. The line is valid until the next one is read.
static char *next_line(Lines *lines) {
  if (!lines->file ||
      getdelim(&lines->line, &lines->capacity, '\n', lines->file) < 0)
    return NULL;
  lines->line[strcspn(lines->line, "\n")] = '\0';
  return lines->line;
}

static void close_lines(Lines *lines) {
  if (lines->file)
    fclose(lines->file);
  free(lines->line);
}

/// Takes the text up to `separator` off `rest`. Past the end it is empty.
static char *next_field(char **rest, char separator) {
  char *field = *rest, *end = strchr(field, separator);
  *rest = end ? end + 1 : field + strlen(field);
  if (end)
    *end = '\0';
  return field;
}

/// True if "cpu" is in a list with commas.
static bool has_cpu(const char *list) {
  for (const char *at = list; (at = strstr(at, "cpu")); ++at)
    if ((at == list || at[-1] == ',') && (at[3] == ',' || at[3] == '\0'))
      return true;
  return false;
}

/// A mount's paths have spaces and backslashes as `\ooo`.
static char *unescape(char *path) {
  char *target = path;
  for (const char *next = path; *next; ++next) {
    bool is_escape = next[0] == '\\' && next[1] && next[2] && next[3];
    *target++ =
        is_escape
            ? (char)((next[1] & 7) << 6 | (next[2] & 7) << 3 | (next[3] & 7))
            : *next;
    next += is_escape ? 3 : 0;
  }
  *target = '\0';
  return path;
}

/// The process's group in the hierarchy that has the CPU controller.
typedef struct Group {
  /// The system's files are under this.
  const char *root;
  /// Version 2 lists none.
  const char *controllers;
  const char *path;
} Group;

/// A group's folder is the first `length` bytes of `path`, under `mount`.
typedef struct Folder {
  const char *root, *mount, *path;
  int length;
} Folder;

/// The number in that `field` of a file. It is 0 for "max" and for -1.
static uint64_t read_number(const Folder *folder, const char *name, int field) {
  Lines lines = open_lines("%s%s%.*s/%s", folder->root, folder->mount,
                           folder->length, folder->path, name);
  char *rest = next_line(&lines);
  const char *text = "";
  for (int i = 0; rest && i <= field; ++i)
    text = next_field(&rest, ' ');
  uint64_t number = 0;
  for (; *text >= '0' && *text <= '9'; ++text)
    number = number * 10 + (uint64_t)(*text - '0');
  close_lines(&lines);
  return number;
}

static uint64_t folder_cpus(const Folder *folder, bool is_unified) {
  uint64_t quota =
      read_number(folder, is_unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
  if (quota == 0)
    return 0;
  uint64_t period = is_unified ? read_number(folder, "cpu.max", 1)
                               : read_number(folder, "cpu.cfs_period_us", 0);
  return period == 0 ? 0 : (quota + period - 1) / period;
}

/// Of two quotas, where 0 is none.
static uint64_t tighter(uint64_t a, uint64_t b) {
  return a != 0 && (b == 0 || a < b) ? a : b;
}

/// The tightest quota on the way up from `path` to `mount`.
static uint64_t cpus_under(const Group *group, const char *mount,
                           const char *path) {
  Folder folder = {group->root, mount, path, (int)strlen(path)};
  uint64_t least = 0;
  for (; folder.length >= 0; --folder.length)
    if (path[folder.length] == '/' || path[folder.length] == '\0')
      least = tighter(least, folder_cpus(&folder, !*group->controllers));
  return least;
}

/// What follows `top` in a path that is at or below it, or else null.
static const char *path_below(const char *path, const char *top) {
  size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);
  bool is_below = strncmp(path, top, length) == 0 &&
                  (path[length] == '/' || path[length] == '\0');
  return is_below ? path + length : NULL;
}

/// Looks in each mount that shows the group. In a container, a mount's top is
/// often the container's own group. Returns false if there is none.
static bool search_mounts(const Group *group, uint64_t *cpus) {
  bool is_mounted = false;
  Lines mounts = open_lines("%s/proc/self/mountinfo", group->root);
  for (char *line; (line = next_line(&mounts));) {
    // "number parent device top mount options... - type source controllers"
    char *rest = strstr(line, " - ");
    if (!rest)
      continue;
    rest += strlen(" - ");
    const char *type = next_field(&rest, ' ');
    next_field(&rest, ' ');
    if (*group->controllers ? strcmp(type, "cgroup") != 0 || !has_cpu(rest)
                            : strcmp(type, "cgroup2") != 0)
      continue;
    for (int skipped = 0; skipped < 3; ++skipped)
      next_field(&line, ' ');
    const char *path =
        path_below(group->path, unescape(next_field(&line, ' ')));
    if (!path)
      continue;
    is_mounted = true;
    *cpus = tighter(*cpus,
                    cpus_under(group, unescape(next_field(&line, ' ')), path));
  }
  close_lines(&mounts);
  return is_mounted;
}

static uint64_t group_cpus(const Group *group) {
  uint64_t cpus = 0;
  if (search_mounts(group, &cpus))
    return cpus;
  // A sandbox may not list its mounts.
  static const char *const usual[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/cpu",
                                      "/sys/fs/cgroup/cpu,cpuacct",
                                      "/sys/fs/cgroup/cpuacct,cpu"};
  for (size_t i = 0; i < sizeof usual / sizeof *usual; ++i)
    cpus = tighter(cpus, cpus_under(group, usual[i], group->path));
  return cpus;
}

uint64_t oc_quota_cpus(const char *root) {
  // Where both versions are mounted, only one has the controller and its files.
  uint64_t cpus = 0;
  Lines groups = open_lines("%s/proc/self/cgroup", root);
  for (char *line; (line = next_line(&groups));) {
    // "number:controllers:path"
    next_field(&line, ':');
    const char *controllers = next_field(&line, ':');
    if (!*controllers || has_cpu(controllers))
      cpus = tighter(cpus, group_cpus(&(Group){root, controllers, line}));
  }
  close_lines(&groups);
  return cpus;
}

/// Those in the affinity mask, but no more than the quota pays for.
uint32_t oc_available_cpus(void) {
  uint64_t mask[128] = {0};
  sched_getaffinity(0, sizeof mask, (cpu_set_t *)mask);
  uint32_t count = 0;
  for (size_t i = 0; i < sizeof mask / sizeof *mask; ++i)
    for (uint64_t bits = mask[i]; bits != 0; bits &= bits - 1)
      ++count;
  uint64_t quota = count > 1 ? oc_quota_cpus("") : 0;
  if (quota != 0 && quota < count)
    return (uint32_t)quota;
  return count > 0 ? count : 1;
}
