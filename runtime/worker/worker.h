/* Verifies and times a kernel that runs in one process. The worker*.c files of each benchmark's
   folder are linked in, and register themselves with WORKER_BENCHMARK. */
#ifndef FLOPSMITH_WORKER_WORKER_H
#define FLOPSMITH_WORKER_WORKER_H

#include "worker/protocol.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WORKER_MAX_SHAPES = 8 };

/* Three sizes, whose meaning is the benchmark's. */
struct shape {
  int64_t m, n, k;
};

struct shapes {
  int count;
  struct shape items[WORKER_MAX_SHAPES];
};

/* Other processes that are timed at the same moment. `mean` waits for them all, and is NULL where
   there are none. */
struct peers {
  double (*mean)(const void *context, double value);
  const void *context;
};

struct job {
  struct peers peers;
  bool is_float;
  bool is_library;  /* the kernel is not one that we generated */
  bool by_cpu_time; /* leaves out the time that other programs had the one core */
  uint64_t seed;
  int samples;           /* printed for each timed shape */
  double sample_seconds; /* a sample repeats the kernel until this much time has passed */
  struct shapes timed;
  struct shapes checked; /* verified only, besides the verifier's own cases */
};

struct worker_benchmark {
  const char *name;
  /* Verifies the library's kernel, and reports GFLOP/s for each timed shape. */
  enum verdict (*run)(const struct job *job, struct error *error);
  struct worker_benchmark *next;
};

void worker_register(struct worker_benchmark *benchmark);

#define WORKER_BENCHMARK(name, run)                                                                \
  __attribute__((constructor)) static void register_benchmark(void) {                              \
    static struct worker_benchmark benchmark = {name, run, NULL};                                  \
    worker_register(&benchmark);                                                                   \
  }

/* Reads the job from the program's arguments, and runs the benchmark of that name. */
enum verdict worker_run(const char *name, struct peers peers, struct error *error);

/* Runs a kernel `repeats` times. */
typedef void repeat_function(void *context, int64_t repeats);

/* Prints the job's samples for one shape; runs too short to count serve as the warm-up. Returns how
   often the kernel ran. */
int64_t time_samples(const struct job *job, int shape, double flops, repeat_function *repeat,
                     void *context);

#endif
