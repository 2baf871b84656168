#ifndef FLOPSMITH_HOST_CORE_KINDS_H
#define FLOPSMITH_HOST_CORE_KINDS_H

#include <hwloc.h>
#include <stdbool.h>

/* Whether a hardware thread belongs to the lesser cores of a hybrid CPU. */
bool core_kinds_is_slow(hwloc_topology_t machine, hwloc_obj_t thread);

#endif
