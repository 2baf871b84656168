/* Finds the NUMA node that should hold a thread's memory. */
#ifndef FLOPSMITH_HOST_NEAREST_MEMORY_H
#define FLOPSMITH_HOST_NEAREST_MEMORY_H

#include <hwloc.h>
#include <stdbool.h>

/* Returns whether a NUMA node is the CPUs' DRAM or HBM, and not a GPU's memory, persistent memory
   or an expander. Where a machine has only those, they all count. */
bool nearest_memory_is_main(hwloc_topology_t machine, hwloc_obj_t node);

/* Returns the node of main memory that a hardware thread belongs to, or null when that is offline
   or withheld. Of several, such as DDR and HBM, it is the most local and then the largest. */
hwloc_obj_t nearest_memory_home(hwloc_topology_t machine, hwloc_obj_t thread);

/* Returns the home node if that has memory, else the nearest that has main memory. Never null. */
hwloc_obj_t nearest_memory_node(hwloc_topology_t machine, hwloc_obj_t thread);

#endif
