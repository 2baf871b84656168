#include "host/nearest_memory.h"

#include <stdint.h>
#include <string.h>

/* By the firmware's figures HBM answers a little later than DRAM, and an expander twice as late. */
static const double EXPANDER_LATENCY = 1.75;

static hwloc_obj_t next_node(hwloc_topology_t machine, hwloc_obj_t previous) {
  return hwloc_get_next_obj_by_type(machine, HWLOC_OBJ_NUMANODE, previous);
}

static uint64_t bytes_of(hwloc_obj_t node) {
  return node->attr->numanode.local_memory;
}

static bool is_subtype(hwloc_obj_t node, const char *name) {
  return node->subtype && strcmp(node->subtype, name) == 0;
}

static bool is_hbm(hwloc_obj_t node) {
  return is_subtype(node, "HBM") || is_subtype(node, "MCDRAM");
}

/* hwloc's other subtypes are GPUMemory, NVM, SPM and those of CXL. Its older versions name only the
   device behind a node. The complete set also has the CPUs that a job may not use. */
static bool looks_like_dram(hwloc_obj_t node) {
  const char *devices[] = {"DAXDevice", "DAXType", "CXLDevice", "PCIBusID"};
  for (size_t i = 0; i < sizeof devices / sizeof *devices; i++)
    if (hwloc_obj_get_info_by_name(node, devices[i]))
      return false;
  return (!node->subtype || is_subtype(node, "DRAM")) &&
         !hwloc_bitmap_iszero(node->complete_cpuset);
}

/* Returns a node's latency in nanoseconds from its nearest CPUs, or 0 where that is unknown. */
static double access_time(hwloc_topology_t machine, hwloc_obj_t node) {
  hwloc_uint64_t time = 0;
#if HWLOC_API_VERSION >= 0x00020300
  struct hwloc_location nearest;
  hwloc_memattr_get_best_initiator(machine, HWLOC_MEMATTR_ID_LATENCY, node, 0, &nearest, &time);
#else
  (void)machine, (void)node;
#endif
  return (double)time;
}

/* An expander that the firmware set up has no label. It lies behind the DRAM of the same CPUs: it
   serves more of them, or is much slower. */
static bool lies_behind(hwloc_topology_t machine, hwloc_obj_t node, hwloc_obj_t dram) {
  if (!hwloc_bitmap_isincluded(dram->complete_cpuset, node->complete_cpuset) ||
      bytes_of(dram) == 0 || !looks_like_dram(dram))
    return false;
  const double time = access_time(machine, dram);
  return !hwloc_bitmap_isequal(dram->complete_cpuset, node->complete_cpuset) ||
         (time > 0 && access_time(machine, node) > EXPANDER_LATENCY * time);
}

static bool is_dram_or_hbm(hwloc_topology_t machine, hwloc_obj_t node) {
  if (!looks_like_dram(node))
    return is_hbm(node);
  for (hwloc_obj_t other = NULL; (other = next_node(machine, other));)
    if (lies_behind(machine, node, other))
      return false;
  return true;
}

bool nearest_memory_is_main(hwloc_topology_t machine, hwloc_obj_t node) {
  if (is_dram_or_hbm(machine, node))
    return true;
  for (hwloc_obj_t other = NULL; (other = next_node(machine, other));)
    if (bytes_of(other) > 0 && is_dram_or_hbm(machine, other))
      return false;
  return true;
}

static int is_more_local(hwloc_obj_t node, hwloc_obj_t other) {
  int wider = hwloc_bitmap_weight(node->cpuset) - hwloc_bitmap_weight(other->cpuset);
  return wider < 0 || (wider == 0 && bytes_of(node) > bytes_of(other));
}

hwloc_obj_t nearest_memory_home(hwloc_topology_t machine, hwloc_obj_t thread) {
  hwloc_obj_t home = NULL;
  for (hwloc_obj_t node = NULL; (node = next_node(machine, node));)
    if (hwloc_bitmap_isset(node->cpuset, thread->os_index) &&
        (!home || is_more_local(node, home)) && nearest_memory_is_main(machine, node))
      home = node;
  return home;
}

/* Returns the firmware's figure, or the same large one for all pairs where it gives none. */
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

/* Counts the levels from the thread up to the node's CPUs. Memory without CPUs comes last. */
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
    if (bytes_of(node) > 0 && (!nearest || is_nearer(machine, thread, node, nearest)) &&
        nearest_memory_is_main(machine, node))
      nearest = node;
  /* When no node has a size, sizes are unknown rather than zero. */
  return nearest ? nearest : home ? home : next_node(machine, NULL);
}
