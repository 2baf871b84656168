/* How much memory a job needs, and whether its nodes have that. */
#ifndef FLOPSMITH_HPL_FIT_H
#define FLOPSMITH_HPL_FIT_H

#include "hpl/job.h"

/* The bytes that this rank needs for the largest of the job's tests on a grid. */
double fit_bytes(const struct job *job, const struct grid *grid);

/* Every rank calls it, and all get the same answer. */
int fit_check(const struct job *job, struct error *error);

#endif
