/* Pins a rank's threads and memory, within the CPUs that it was started on. */
#ifndef FLOPSMITH_HPL_BINDING_H
#define FLOPSMITH_HPL_BINDING_H

#include "common/error.h"

#include <mpi.h>

struct binding {
  int threads;
  char *description; /* as read back: "cpus 0,1 numa 0"; the caller frees it */
};

/* Every rank of `node` calls it. Those that were started on the same CPUs divide them. */
int binding_apply(MPI_Comm node, struct binding *binding, struct error *error);

#endif
