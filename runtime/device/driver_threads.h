/* The threads with which a driver runs kernels on the CPU. Left alone, two of them may share one
   core for a whole trial. */
#ifndef FLOPSMITH_DEVICE_DRIVER_THREADS_H
#define FLOPSMITH_DEVICE_DRIVER_THREADS_H

#include <sys/types.h>

enum { DRIVER_THREADS_LIMIT = 1 << 12 };

struct thread_list {
  int count;
  pid_t ids[DRIVER_THREADS_LIMIT];
};

/* Those that the process has now. */
void driver_threads_list(struct thread_list *list);

/* If one thread for each of the process's CPUs has started since `before`, gives each its own. */
void driver_threads_pin(const struct thread_list *before);

/* How many CPUs the calling thread may use; 0 if that is unknown. */
int driver_threads_wanted(void);

#endif
