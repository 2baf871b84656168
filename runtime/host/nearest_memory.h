#ifndef FLOPSMITH_HOST_NEAREST_MEMORY_H
#define FLOPSMITH_HOST_NEAREST_MEMORY_H

#include <hwloc.h>

/* The NUMA node that a hardware thread belongs to, or null when that node is offline or withheld.
   Of several, such as DDR and HBM, it is the most local and then the largest. */
hwloc_obj_t nearest_memory_home(hwloc_topology_t machine, hwloc_obj_t thread);

/* The home node if that has memory, else the nearest that has. Never null. */
hwloc_obj_t nearest_memory_node(hwloc_topology_t machine, hwloc_obj_t thread);

#endif
