#ifndef FLOPSMITH_HOST_CORE_KINDS_H
#define FLOPSMITH_HOST_CORE_KINDS_H

#include <hwloc.h>

/* The share of the fastest core's rate that this thread's core is likely to reach. It is 1 but for
   the lesser cores of a hybrid CPU, and for all where hwloc is older than 2.4, which has no kinds.
 */
double core_kinds_pace(hwloc_topology_t machine, hwloc_obj_t thread);

#endif
