/* A = A^T + B in place. A block and its mirror image change places: each is transposed into a
   message, and what comes back is added to B and stored while the block is still in the cache. */
#ifndef FLOPSMITH_BENCHMARKS_PTRANS_CPU_TRANSPOSE_H
#define FLOPSMITH_BENCHMARKS_PTRANS_CPU_TRANSPOSE_H

#include "benchmarks/ptrans/layout.h"
#include "benchmarks/world.h"

enum { MAX_WINDOW = 16 };

/* The generated kernels; templates/c/ptrans.c.in describes them. */
typedef void pack_function(long rows, long columns, const double *a, long stride, double *packed);
typedef void add_function(long rows, long columns, const double *packed, const double *b, double *a,
                          long stride);

struct transpose {
  const struct world *world;
  struct grid grid;
  struct share share;
  pack_function *pack;
  add_function *add;
  int batch;      /* blocks in a message; alike on all ranks, and at least their threads */
  int window;     /* messages under way at once */
  bool scattered; /* one message to each peer in turn, rather than peer after peer */
  double *a, *b;
  double *outbox, *inbox; /* `window` times `batch` blocks each */
};

void transpose_run(const struct transpose *job);

#endif
