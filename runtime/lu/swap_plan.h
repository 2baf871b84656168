/* A panel's row swaps as copies that can be made in any order. Each row of U that comes from below
   the top block leaves a gap, and a row of the top block fills it. */
#ifndef FLOPSMITH_LU_SWAP_PLAN_H
#define FLOPSMITH_LU_SWAP_PLAN_H

#include "lu/matrix.h"

struct row_copy {
  long from, to;
};

struct row_copies {
  struct row_copy *list;
  long count;
};

/* With P > 1, rows pass through a buffer laid out for schedule_swap. With P = 1 nothing is
   outgoing, and the matrix stands in for the buffer. */
struct swap_plan {
  struct row_copies outgoing; /* from local rows to the buffer */
  long *upper_rows;           /* where each row of U then is in the buffer */
  struct row_copies incoming; /* from the buffer to the local gaps */
  long *bounds;               /* for schedule_swap */
  long *sources, *fillers;    /* global rows: of each row of U, and of what fills its gap */
};

struct swap_plan swap_plan_allocate(long nb, int p, struct arena *arena);

/* Row i of the block's diagonal was swapped with global row pivots[i], for each i in turn. */
void swap_plan_make(struct swap_plan *plan, const struct matrix *matrix, long block,
                    const double *pivots);

#endif
