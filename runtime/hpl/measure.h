/* The two timed runs of an allocated solver. Every rank of its grid calls them. */
#ifndef FLOPSMITH_HPL_MEASURE_H
#define FLOPSMITH_HPL_MEASURE_H

#include "common/energy.h"
#include "lu/solver.h"

#include <time.h>

struct measurement {
  double seconds;        /* of the slowest rank */
  double phases[PHASES]; /* means over the ranks, which add up to `seconds` */
  double area;           /* over all ranks */
  struct check check;    /* of a solve that was checked */
  time_t started, ended; /* of a solve */
  double joules;         /* of a solve, over all its nodes; NaN unless each has a meter */
  double scalable;       /* of a sample: the seconds that grow with the trailing width */
  long steps;            /* of a sample */
};

/* One rank of each node has its meter, and the others NULL. */
struct measurement measure_solve(struct solver *solver, bool check, struct energy_meter *meter);

/* Times at most `steps` steps, once the look-ahead is under way. */
struct measurement measure_sample(struct solver *solver, long steps);

#endif
