#include "device/platforms.h"

#include "worker/protocol.h"

#include <dirent.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

typedef cpu_set_t cpu_mask[CPU_LIMIT / CPU_SETSIZE];

static int own_cpus(cpu_mask mask) {
  return sched_getaffinity(0, sizeof(cpu_mask), mask) ? 0 : CPU_COUNT_S(sizeof(cpu_mask), mask);
}

/* Returns how many CPUs the calling thread may use; 0 if that is unknown. */
static int driver_threads_wanted(void) {
  cpu_mask mask;
  return own_cpus(mask);
}

void driver_threads_list(struct thread_list *list) {
  DIR *folder = opendir("/proc/self/task");
  list->count = 0;
  if (!folder)
    return;
  for (const struct dirent *entry; (entry = readdir(folder)) && list->count < DRIVER_THREADS_LIMIT;)
    if (entry->d_name[0] != '.')
      list->ids[list->count++] = (pid_t)strtol(entry->d_name, NULL, 10);
  closedir(folder);
}

static bool contains(const struct thread_list *list, pid_t id) {
  for (int i = 0; i < list->count; i++)
    if (list->ids[i] == id)
      return true;
  return false;
}

void driver_threads_pin(const struct thread_list *before) {
  struct thread_list threads;
  driver_threads_list(&threads);
  int started = 0;
  for (int i = 0; i < threads.count; i++)
    if (!contains(before, threads.ids[i]))
      threads.ids[started++] = threads.ids[i];
  cpu_mask allowed;
  if (started != own_cpus(allowed))
    return;
  for (int cpu = 0; started > 0; cpu++)
    if (CPU_ISSET_S(cpu, sizeof allowed, allowed)) {
      cpu_mask one = {0};
      CPU_SET_S(cpu, sizeof one, one);
      sched_setaffinity(threads.ids[--started], sizeof one, one);
    }
}

enum { MAX_PLATFORMS = 32 };

/* PoCL counts the node's CPUs, not the process's, and its own pinning starts from CPU 0. */
static void limit_driver_threads(void) {
  const int wanted = driver_threads_wanted();
  char count[16];
  if (wanted == 0)
    return;
  snprintf(count, sizeof count, "%d", wanted);
  setenv("POCL_MAX_PTHREAD_COUNT", count, 1); /* up to PoCL 3 */
  setenv("POCL_CPU_MAX_CU_COUNT", count, 1);
  unsetenv("POCL_AFFINITY");
}

int platforms_devices(cl_device_id devices[PLATFORMS_MAX_DEVICES]) {
  cl_platform_id platforms[MAX_PLATFORMS];
  cl_uint platform_count = 0, total = 0;
  limit_driver_threads();
  if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
    return 0;
  for (cl_uint p = 0; p < platform_count && p < MAX_PLATFORMS; p++) {
    const cl_uint room = PLATFORMS_MAX_DEVICES - total;
    cl_uint count = 0;
    if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, room, devices + total, &count) ==
        CL_SUCCESS)
      total += count < room ? count : room;
  }
  return (int)total;
}

#define NAMED(code) [-(code)] = #code

/* Only the codes that Flopsmith's calls can give are named. */
static const char *const code_names[] = {
    NAMED(CL_DEVICE_NOT_FOUND),
    NAMED(CL_DEVICE_NOT_AVAILABLE),
    NAMED(CL_COMPILER_NOT_AVAILABLE),
    NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
    NAMED(CL_OUT_OF_RESOURCES),
    NAMED(CL_OUT_OF_HOST_MEMORY),
    NAMED(CL_PROFILING_INFO_NOT_AVAILABLE),
    NAMED(CL_MEM_COPY_OVERLAP),
    NAMED(CL_BUILD_PROGRAM_FAILURE),
    NAMED(CL_MAP_FAILURE),
    NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
    NAMED(CL_INVALID_VALUE),
    NAMED(CL_INVALID_PLATFORM),
    NAMED(CL_INVALID_DEVICE),
    NAMED(CL_INVALID_CONTEXT),
    NAMED(CL_INVALID_QUEUE_PROPERTIES),
    NAMED(CL_INVALID_COMMAND_QUEUE),
    NAMED(CL_INVALID_HOST_PTR),
    NAMED(CL_INVALID_MEM_OBJECT),
    NAMED(CL_INVALID_BINARY),
    NAMED(CL_INVALID_BUILD_OPTIONS),
    NAMED(CL_INVALID_PROGRAM),
    NAMED(CL_INVALID_PROGRAM_EXECUTABLE),
    NAMED(CL_INVALID_KERNEL_NAME),
    NAMED(CL_INVALID_KERNEL_DEFINITION),
    NAMED(CL_INVALID_KERNEL),
    NAMED(CL_INVALID_ARG_INDEX),
    NAMED(CL_INVALID_ARG_VALUE),
    NAMED(CL_INVALID_ARG_SIZE),
    NAMED(CL_INVALID_KERNEL_ARGS),
    NAMED(CL_INVALID_WORK_DIMENSION),
    NAMED(CL_INVALID_WORK_GROUP_SIZE),
    NAMED(CL_INVALID_WORK_ITEM_SIZE),
    NAMED(CL_INVALID_GLOBAL_OFFSET),
    NAMED(CL_INVALID_EVENT_WAIT_LIST),
    NAMED(CL_INVALID_EVENT),
    NAMED(CL_INVALID_OPERATION),
    NAMED(CL_INVALID_BUFFER_SIZE),
    NAMED(CL_INVALID_GLOBAL_WORK_SIZE),
};

const char *platforms_code_name(cl_int code) {
  const cl_int count = sizeof code_names / sizeof *code_names;
  return code < 0 && code > -count && code_names[-code] ? code_names[-code] : "an unknown error";
}
