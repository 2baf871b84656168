#ifndef FLOPSMITH_HOST_TOPOLOGY_H
#define FLOPSMITH_HOST_TOPOLOGY_H

#include "common/error.h"

#include <stddef.h>
#include <stdint.h>

/* A usable core. Cores of one domain have the same number for it, and -1 where there is none. */
struct topology_core {
  int cpu; /* OS number of its lowest usable hardware thread */
  int package;
  int l3;
  int numa;        /* OS number of the NUMA node that it belongs to, which may lack memory */
  int memory_node; /* OS number of the nearest NUMA node with memory */
};

struct topology_node {
  int number;
  int64_t bytes; /* 0 also when unknown */
};

struct topology {
  char host[256], cpu[256], architecture[64]; /* empty when unknown */
  int64_t cache_bytes[3];                     /* L1d, L2 and L3 of the first core; 0 when absent */
  int64_t line_bytes;
  struct topology_core *cores; /* neighbours in the machine are neighbours here */
  size_t core_count;
  struct topology_node *nodes;
  size_t node_count;
};

/* Reads hwloc XML or, given null, the part of this machine that the process may run on. */
int topology_read(const char *xml, struct topology *topology, struct error *error);

void topology_free(struct topology *topology);

#endif
