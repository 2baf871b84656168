#include "common/free_memory.h"

#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static FILE *open_in(const char *folder, const char *name) {
  char path[PATH_MAX];
  const bool fits = snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX;
  return fits ? fopen(path, "re") : NULL;
}

/* Returns the number after `key` at the start of a line. "max" and a missing file give
   `otherwise`. */
static double read_number(const char *folder, const char *name, const char *key, double otherwise) {
  FILE *file = open_in(folder, name);
  if (!file)
    return otherwise;
  char line[256], *end;
  double result = otherwise;
  while (fgets(line, sizeof line, file))
    if (strncmp(line, key, strlen(key)) == 0) {
      const double number = strtod(line + strlen(key), &end);
      result = end > line + strlen(key) && number >= 0 ? number : otherwise;
      break;
    }
  fclose(file);
  return result;
}

/* Above memory.high a job is throttled, which ruins a measurement as surely as being killed. */
double free_memory_group_limit(const char *group) {
  return fmin(fmin(read_number(group, "memory.max", "", INFINITY),
                   read_number(group, "memory.high", "", INFINITY)),
              fmin(read_number(group, "memory.limit_in_bytes", "", INFINITY),
                   read_number(group, "memory.stat", "hierarchical_memory_limit ", INFINITY)));
}

/* Version 1 gives the sums over a group's children other names than version 2 does. */
static double read_stat(const char *group, const char *version_1, const char *version_2) {
  return read_number(group, "memory.stat", version_1,
                     read_number(group, "memory.stat", version_2, 0));
}

double free_memory_of_group(const char *group) {
  const double used =
      read_number(group, "memory.current", "", read_number(group, "memory.usage_in_bytes", "", 0));
  const double cache = read_stat(group, "total_active_file ", "active_file ") +
                       read_stat(group, "total_inactive_file ", "inactive_file ");
  return fmax(0, free_memory_group_limit(group) - fmax(0, used - cache));
}

/* A container may mount its own group as the top, and then only the last folder tried exists. */
static double room_in_hierarchy(const char *root, const char *mount, const char *path) {
  double room = INFINITY;
  for (int kept = (int)strlen(path); kept >= 0; kept--) {
    char group[PATH_MAX];
    if ((path[kept] == '/' || path[kept] == '\0') &&
        snprintf(group, sizeof group, "%s%s%.*s", root, mount, kept, path) < PATH_MAX)
      room = fmin(room, free_memory_of_group(group));
  }
  return room;
}

/* A line of /proc/self/cgroup is "number:controllers:path", without controllers in version 2. */
static double room_in_groups(const char *root, char *line) {
  strsep(&line, ":");
  char *controllers = strsep(&line, ":");
  const char *path = strsep(&line, "\n");
  if (!path)
    return INFINITY;
  if (*controllers == '\0')
    return room_in_hierarchy(root, "/sys/fs/cgroup", path);
  for (const char *name; (name = strsep(&controllers, ","));)
    if (strcmp(name, "memory") == 0)
      return room_in_hierarchy(root, "/sys/fs/cgroup/memory", path);
  return INFINITY;
}

double free_memory_of_machine(const char *root) {
  return 1024 * read_number(root, "proc/meminfo", "MemAvailable:", INFINITY);
}

double free_memory(const char *root) {
  double room = free_memory_of_machine(root);
  FILE *groups = open_in(root, "proc/self/cgroup");
  if (!groups)
    return room;
  for (char line[PATH_MAX]; fgets(line, sizeof line, groups);)
    room = fmin(room, room_in_groups(root, line));
  fclose(groups);
  return room;
}
