#include "host/nearest_memory.h"

#include <stdint.h>

static hwloc_obj_t next_node(hwloc_topology_t machine, hwloc_obj_t previous) {
  return hwloc_get_next_obj_by_type(machine, HWLOC_OBJ_NUMANODE, previous);
}

static uint64_t bytes_of(hwloc_obj_t node) {
  return node->attr->numanode.local_memory;
}

static int is_more_local(hwloc_obj_t node, hwloc_obj_t other) {
  int wider = hwloc_bitmap_weight(node->cpuset) - hwloc_bitmap_weight(other->cpuset);
  return wider < 0 || (wider == 0 && bytes_of(node) > bytes_of(other));
}

hwloc_obj_t nearest_memory_home(hwloc_topology_t machine, hwloc_obj_t thread) {
  hwloc_obj_t home = NULL;
  for (hwloc_obj_t node = NULL; (node = next_node(machine, node));)
    if (hwloc_bitmap_isset(node->cpuset, thread->os_index) && (!home || is_more_local(node, home)))
      home = node;
  return home;
}

/* The firmware's figure, or the same large one for all pairs where it gives none. */
static uint64_t latency(hwloc_topology_t machine, hwloc_obj_t from, hwloc_obj_t to) {
  struct hwloc_distances_s *matrix = NULL;
  unsigned count = 1;
  hwloc_uint64_t there = UINT64_MAX, back;
  if (from &&
      hwloc_distances_get_by_type(machine, HWLOC_OBJ_NUMANODE, &count, &matrix,
                                  HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0) == 0 &&
      count > 0) {
    hwloc_distances_obj_pair_values(matrix, from, to, &there, &back);
    hwloc_distances_release(machine, matrix);
  }
  return there;
}

/* Levels to climb from the thread to reach the node's CPUs. Memory without CPUs is a device's or
   an expander's, and comes last. */
static int levels_apart(hwloc_obj_t thread, hwloc_obj_t node) {
  int levels = 0;
  for (hwloc_obj_t above = thread; above && !hwloc_bitmap_intersects(above->cpuset, node->cpuset);
       above = above->parent)
    levels++;
  return levels;
}

static int is_nearer(hwloc_topology_t machine, hwloc_obj_t thread, hwloc_obj_t node,
                     hwloc_obj_t other) {
  hwloc_obj_t home = nearest_memory_home(machine, thread);
  uint64_t to_node = latency(machine, home, node), to_other = latency(machine, home, other);
  if (to_node != to_other)
    return to_node < to_other;
  return levels_apart(thread, node) < levels_apart(thread, other);
}

hwloc_obj_t nearest_memory_node(hwloc_topology_t machine, hwloc_obj_t thread) {
  hwloc_obj_t home = nearest_memory_home(machine, thread), nearest = NULL;
  if (home && bytes_of(home) > 0)
    return home;
  for (hwloc_obj_t node = NULL; (node = next_node(machine, node));)
    if (bytes_of(node) > 0 && (!nearest || is_nearer(machine, thread, node, nearest)))
      nearest = node;
  /* When no node has a size, sizes are unknown rather than zero. */
  return nearest ? nearest : home ? home : next_node(machine, NULL);
}
