/* Loads one kernel, verifies it and times it, away from the tuner's own process. */
#include "worker/worker.h"

#include <stdio.h>

int main(int argc, char **argv) {
  (void)argc;
  arguments_keep(argv);
  struct error error;
  const enum verdict verdict = worker_run(argument_text("benchmark"), (struct peers){0}, &error);
  if (verdict != VERDICT_OK)
    fprintf(stderr, "%s\n", error.message);
  return (int)verdict;
}
