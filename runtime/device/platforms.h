/* The devices of all platforms, numbered as `flopsmith machine` shows them. */
#ifndef FLOPSMITH_DEVICE_PLATFORMS_H
#define FLOPSMITH_DEVICE_PLATFORMS_H

#include <sys/types.h>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

enum { PLATFORMS_MAX_DEVICES = 256, PLATFORMS_TEXT_BYTES = 256 };

/* Returns how many there are. It starts the drivers, and tells those that run on the CPU to use as
   many threads as the process has CPUs; so bind the process first. */
int platforms_devices(cl_device_id devices[PLATFORMS_MAX_DEVICES]);

/* Returns a name such as "CL_INVALID_WORK_GROUP_SIZE". */
const char *platforms_code_name(cl_int code);

/* A driver runs kernels on the CPU with threads of its own. Unless they are pinned, two of them may
   share one core for a whole trial. */

enum { DRIVER_THREADS_LIMIT = 1 << 12 };

struct thread_list {
  int count;
  pid_t ids[DRIVER_THREADS_LIMIT];
};

/* Lists the threads that the process has now. */
void driver_threads_list(struct thread_list *list);

/* If one thread for each of the process's CPUs has started since `before`, gives each its own. */
void driver_threads_pin(const struct thread_list *before);

#endif
