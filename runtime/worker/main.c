/* Loads one FMA or GEMM kernel, verifies it and times it, away from the tuner's own process. */
#include "worker/worker.h"

#include <stdio.h>
#include <string.h>

static enum verdict run(struct error *error) {
  struct job job;
  if (job_read(&job, error))
    return VERDICT_UNUSABLE;
  return strcmp(argument_text("benchmark"), "fma") == 0 ? fma_run(&job, error)
                                                        : gemm_run(&job, error);
}

int main(int argc, char **argv) {
  (void)argc;
  arguments_keep(argv);
  struct error error;
  const enum verdict verdict = run(&error);
  if (verdict != VERDICT_OK)
    fprintf(stderr, "%s\n", error.message);
  return (int)verdict;
}
