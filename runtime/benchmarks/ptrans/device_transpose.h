/* A = A^T + B on a device. Each replica is a member of the grid in its own right, with its own
   queue and buffers. Replicas of one rank read each other's messages; the others use the link. */
#ifndef FLOPSMITH_BENCHMARKS_PTRANS_DEVICE_TRANSPOSE_H
#define FLOPSMITH_BENCHMARKS_PTRANS_DEVICE_TRANSPOSE_H

#include "benchmarks/ptrans/layout.h"
#include "benchmarks/world.h"
#include "device/link.h"

/* What a replica trades with one member. */
struct trade {
  struct patch patch;
  struct device_range out, in; /* empty where they trade nothing */
};

struct replica {
  struct share share;
  cl_mem a, b;
  struct trade *trades; /* by member */
};

/* The work-items of a work-group in each dimension, and the elements that they cover. */
struct tiling {
  int64_t group[2], span[2];
};

struct transpose {
  const struct world *world;
  struct grid grid;
  struct device device; /* a queue for each replica, then one for the link */
  const struct link *link;
  cl_kernel pack, add;
  struct tiling tiling;
  bool pairwise; /* rank after rank, adding meanwhile; otherwise all messages at once */
  int replica_count;
  struct replica replicas[DEVICE_MAX_QUEUES];
  struct link_message *sends, *receives; /* room for every trade */
};

/* Returns the kernels' time by their events. */
double transpose_run(struct transpose *job);

#endif
