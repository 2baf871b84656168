/* Runs a batch of commands, each under its own supervisor. */
#ifndef FLOPSMITH_HOST_PROCESS_H
#define FLOPSMITH_HOST_PROCESS_H

#include "common/error.h"
#include "host/capture.h"
#include "host/supervisor.h"

#include <stdbool.h>

struct outcome {
  struct ending ending;
  struct capture output;
  struct capture errors;
};

struct batch {
  const struct command *commands;
  struct outcome *outcomes; /* zeroed; the caller frees the captures */
  size_t count;
  size_t parallel;
  /* May be null. Called about four times a second; false interrupts the batch. */
  bool (*tick)(void *context);
  void *context;
};

/* Runs the commands in order, `parallel` at a time. On return nothing that they started is left.
   A command's failure is an outcome, not an error. */
int process_run(const struct batch *batch, struct error *error);

#endif
