/* Included ahead of every source of the solver, this makes each node a world of its own. One launch
   over many nodes then runs a separate solve on each, which is how a screen starts thousands. */
#ifndef FLOPSMITH_SCREEN_NODE_WORLD_H
#define FLOPSMITH_SCREEN_NODE_WORLD_H

#include <mpi.h>

/* Returns the ranks of this node. The first call is collective. */
MPI_Comm node_world(void);

#ifdef WORLD_IS_NODE
#undef MPI_COMM_WORLD
#define MPI_COMM_WORLD node_world()
#endif

#endif
