#include "host/core_kinds.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#if HWLOC_API_VERSION >= 0x00020400

/* hwloc also makes kinds of identical cores whose clocks differ by a few percent. */
static const double LIKE_THE_FASTEST = 0.85;
/* The vector units of Intel's E-cores are half as wide as those of its P-cores. */
static const double ATOM_WIDTH = 0.5;

static const char *info_of(hwloc_topology_t machine, int kind, const char *name) {
  unsigned count = 0;
  struct hwloc_info_s *infos = NULL;
  hwloc_cpukinds_get_info(machine, (unsigned)kind, NULL, NULL, &count, &infos, 0);
  for (unsigned i = 0; i < count; i++)
    if (strcmp(infos[i].name, name) == 0)
      return infos[i].value;
  return "";
}

/* One kind's measure over the other's, or 1 where either has none. */
static double ratio(hwloc_topology_t machine, int kind, int other, const char *measure) {
  const double own = strtod(info_of(machine, kind, measure), NULL);
  const double others = strtod(info_of(machine, other, measure), NULL);
  return own > 0 && others > 0 ? own / others : 1;
}

static double pace_beside(hwloc_topology_t machine, int kind, int other) {
  const double clock = ratio(machine, kind, other, "FrequencyMaxMHz");
  const double capacity = ratio(machine, kind, other, "LinuxCapacity");
  if (strcmp(info_of(machine, kind, "CoreType"), "IntelAtom") == 0 &&
      strcmp(info_of(machine, other, "CoreType"), "IntelCore") == 0)
    return ATOM_WIDTH * fmin(clock, 1);
  /* The capacity includes the clock. */
  const double pace = capacity != 1 ? capacity : clock;
  return pace < LIKE_THE_FASTEST ? pace : 1;
}

double core_kinds_pace(hwloc_topology_t machine, hwloc_obj_t thread) {
  const int own = hwloc_cpukinds_get_by_cpuset(machine, thread->cpuset, 0);
  double pace = 1;
  for (int kind = 0; own >= 0 && kind < hwloc_cpukinds_get_nr(machine, 0); kind++)
    pace = fmin(pace, pace_beside(machine, own, kind));
  return pace;
}

#else

double core_kinds_pace(hwloc_topology_t machine, hwloc_obj_t thread) {
  (void)machine, (void)thread;
  return 1;
}

#endif
