/* Loads one generated kernel, verifies it and times it, away from the tuner's own process. */
#include "worker/worker.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] = "usage: worker [-f] [-r SEED] [-n SAMPLES] [-s SECONDS] "
                            "[-c M,N,K]... [-t M,N,K]... fma|gemm LIBRARY";

static int add_shape(struct shapes *shapes, char *text) {
  int64_t sizes[3];
  for (int i = 0; i < 3; i++) {
    sizes[i] = strtoll(text, &text, 10);
    if (sizes[i] < 1 || sizes[i] > INT32_MAX || *text++ != (i < 2 ? ',' : '\0'))
      return -1;
  }
  if (shapes->count == WORKER_MAX_SHAPES)
    return -1;
  shapes->items[shapes->count++] = (struct shape){sizes[0], sizes[1], sizes[2]};
  return 0;
}

static int parse(int argc, char **argv, struct job *job) {
  for (int option; (option = getopt(argc, argv, "fr:n:s:c:t:")) != -1;) {
    if (option == 'f')
      job->is_float = true;
    else if (option == 'r')
      job->seed = strtoull(optarg, NULL, 10);
    else if (option == 'n')
      job->samples = (int)strtol(optarg, NULL, 10);
    else if (option == 's')
      job->sample_seconds = strtod(optarg, NULL);
    else if (option == '?' || add_shape(option == 'c' ? &job->checked : &job->timed, optarg))
      return -1;
  }
  return argc - optind == 2 ? 0 : -1;
}

static enum verdict run(int argc, char **argv, struct error *error) {
  struct job job = {.seed = 1, .samples = 3, .sample_seconds = 0.02};
  if (parse(argc, argv, &job) == 0) {
    job.library = dlopen(argv[optind + 1], RTLD_NOW);
    if (!job.library) {
      error_set(error, "%s", dlerror());
      return VERDICT_UNUSABLE;
    }
    if (strcmp(argv[optind], "fma") == 0 && job.timed.count == 1)
      return fma_run(&job, error);
    if (strcmp(argv[optind], "gemm") == 0)
      return gemm_run(&job, error);
  }
  error_set(error, "%s", usage);
  return VERDICT_UNUSABLE;
}

int main(int argc, char **argv) {
  struct error error;
  enum verdict verdict = run(argc, argv, &error);
  if (verdict != VERDICT_OK)
    fprintf(stderr, "%s\n", error.message);
  return (int)verdict;
}
