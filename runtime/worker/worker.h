#ifndef FLOPSMITH_WORKER_H
#define FLOPSMITH_WORKER_H

#include "worker/protocol.h"

#include <stdbool.h>
#include <stdint.h>

enum { WORKER_MAX_SHAPES = 8 };

/* GEMM: the three dimensions. FMA: values in flight, steps a loop iteration, and steps a call. */
struct shape {
  int64_t m, n, k;
};

struct shapes {
  int count;
  struct shape items[WORKER_MAX_SHAPES];
};

/* Other processes that are timed at the same moment. `mean` waits for them all; NULL without any.
 */
struct peers {
  double (*mean)(const void *context, double value);
  const void *context;
};

struct job {
  struct peers peers;
  bool is_float;
  bool is_library; /* the kernel is not one that we generated */
  uint64_t seed;
  int samples;           /* printed for each timed shape */
  double sample_seconds; /* a sample repeats the kernel until this much time has passed */
  struct shapes timed;
  struct shapes checked; /* verified only, besides the verifier's own cases */
};

int job_read(struct job *job, struct error *error);

/* Each verifies the library's kernel, and reports GFLOP/s for each timed shape. */
enum verdict fma_run(const struct job *job, struct error *error);
enum verdict gemm_run(const struct job *job, struct error *error);

#endif
