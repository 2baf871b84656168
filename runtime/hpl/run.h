#ifndef FLOPSMITH_HPL_RUN_H
#define FLOPSMITH_HPL_RUN_H

#include "hpl/job.h"

/* Runs and reports every test or sample. It fails, on all ranks, if memory cannot be mapped. */
int run_job(struct job *job, struct error *error);

#endif
