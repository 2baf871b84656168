#ifndef FLOPSMITH_HOST_COMMAND_H
#define FLOPSMITH_HOST_COMMAND_H

#include <stdint.h>

/* A change to the inherited environment. A null value unsets the name. */
struct variable {
  const char *name;
  const char *value;
};

struct command {
  char **argv;                /* ends with a null */
  const char *cwd;            /* may be null */
  const struct variable *env; /* ends with a null name; may be null */
  double timeout;             /* seconds from its start */
  double deadline;            /* on clock_now's scale; INFINITY for none */
  double grace;               /* seconds that a launcher gets to stop; 0 for other programs */
  double memory_bytes;        /* resident in all its processes; 0 for no limit */
};

enum ending_status {
  ENDING_EXITED,
  ENDING_SIGNALLED,
  ENDING_TIMEOUT,
  ENDING_MEMORY,
  ENDING_INTERRUPTED,
  ENDING_UNSTARTABLE,
};

/* How a command ended, and what it and its descendants used. */
struct ending {
  enum ending_status status;
  int number; /* the exit code or the signal */
  double seconds;
  double cpu_seconds;
  int64_t max_rss_bytes; /* of the largest single process */
};

#endif
