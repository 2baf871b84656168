#ifndef FLOPSMITH_WORKER_TIMING_H
#define FLOPSMITH_WORKER_TIMING_H

#include "worker/worker.h"

/* Runs a kernel `repeats` times. */
typedef void repeat_function(void *context, int64_t repeats);

/* Prints the job's samples for one shape; runs too short to count serve as the warm-up. Returns how
   often the kernel ran. */
int64_t time_samples(const struct job *job, int shape, double flops, repeat_function *repeat,
                     void *context);

#endif
