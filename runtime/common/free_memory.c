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

/* The number after `key` at the start of a line. "max" and a missing file give `otherwise`. */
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

static double room_in_version_1(const char *group) {
  return fmin(read_number(group, "memory.limit_in_bytes", "", INFINITY),
              read_number(group, "memory.stat", "hierarchical_memory_limit ", INFINITY)) -
         fmax(0, read_number(group, "memory.usage_in_bytes", "", 0) -
                     read_number(group, "memory.stat", "total_active_file ", 0) -
                     read_number(group, "memory.stat", "total_inactive_file ", 0));
}

static double room_in_version_2(const char *group) {
  return fmin(read_number(group, "memory.max", "", INFINITY),
              read_number(group, "memory.high", "", INFINITY)) -
         fmax(0, read_number(group, "memory.current", "", 0) -
                     read_number(group, "memory.stat", "active_file ", 0) -
                     read_number(group, "memory.stat", "inactive_file ", 0));
}

/* A container may mount its own group as the top, and then only the last folder tried exists. */
static double room_in_hierarchy(const char *root, const char *mount, const char *path,
                                double (*room_in)(const char *group)) {
  double room = INFINITY;
  for (int kept = (int)strlen(path); kept >= 0; kept--) {
    char group[PATH_MAX];
    if ((path[kept] == '/' || path[kept] == '\0') &&
        snprintf(group, sizeof group, "%s%s%.*s", root, mount, kept, path) < PATH_MAX)
      room = fmin(room, room_in(group));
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
    return room_in_hierarchy(root, "/sys/fs/cgroup", path, room_in_version_2);
  for (const char *name; (name = strsep(&controllers, ","));)
    if (strcmp(name, "memory") == 0)
      return room_in_hierarchy(root, "/sys/fs/cgroup/memory", path, room_in_version_1);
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
  return fmax(room, 0);
}
