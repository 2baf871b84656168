#include "host/core_kinds.h"

#include <stdlib.h>
#include <string.h>

/* hwloc also makes kinds of identical cores whose clocks differ by a few percent. */
static const double LIKE_THE_FASTEST = 0.85;

static const char *info_of(hwloc_topology_t machine, int kind, const char *name) {
  unsigned count = 0;
  struct hwloc_info_s *infos = NULL;
  hwloc_cpukinds_get_info(machine, (unsigned)kind, NULL, NULL, &count, &infos, 0);
  for (unsigned i = 0; i < count; i++)
    if (strcmp(infos[i].name, name) == 0)
      return infos[i].value;
  return "";
}

static bool outclasses(hwloc_topology_t machine, int kind, int other) {
  if (strcmp(info_of(machine, kind, "CoreType"), "IntelCore") == 0 &&
      strcmp(info_of(machine, other, "CoreType"), "IntelAtom") == 0)
    return true;
  const char *measures[] = {"LinuxCapacity", "FrequencyMaxMHz"};
  for (size_t i = 0; i < sizeof measures / sizeof *measures; i++) {
    const double lesser = strtod(info_of(machine, other, measures[i]), NULL);
    if (lesser > 0 && lesser < LIKE_THE_FASTEST * strtod(info_of(machine, kind, measures[i]), NULL))
      return true;
  }
  return false;
}

bool core_kinds_is_slow(hwloc_topology_t machine, hwloc_obj_t thread) {
  const int own = hwloc_cpukinds_get_by_cpuset(machine, thread->cpuset, 0);
  for (int kind = 0; own >= 0 && kind < hwloc_cpukinds_get_nr(machine, 0); kind++)
    if (outclasses(machine, kind, own))
      return true;
  return false;
}
