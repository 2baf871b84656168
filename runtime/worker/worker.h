#ifndef FLOPSMITH_WORKER_H
#define FLOPSMITH_WORKER_H

#include "common/error.h"

#include <stdbool.h>
#include <stdint.h>

enum { WORKER_MAX_SHAPES = 8 };

/* The worker's exit status, which the tuner turns into the status of the trial. */
enum verdict { VERDICT_OK = 0, VERDICT_UNUSABLE = 2, VERDICT_WRONG = 3, VERDICT_MEMORY = 4 };

/* GEMM: the three dimensions. FMA: values in flight, steps a loop iteration, and steps a call. */
struct shape {
  int64_t m, n, k;
};

struct shapes {
  int count;
  struct shape items[WORKER_MAX_SHAPES];
};

struct job {
  void *library;
  bool is_float;
  uint64_t seed;
  int samples;           /* printed for each timed shape */
  double sample_seconds; /* a sample repeats the kernel until this much time has passed */
  struct shapes timed;
  struct shapes checked; /* verified only, besides the verifier's own cases */
};

/* Each verifies the library's kernel, then prints a "rate SHAPE GFLOP/S" line for each sample. */
enum verdict fma_run(const struct job *job, struct error *error);
enum verdict gemm_run(const struct job *job, struct error *error);

#endif
