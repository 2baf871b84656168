#include "device/driver_threads.h"

#include <dirent.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>

enum { CPU_LIMIT = 1 << 14 };

typedef cpu_set_t cpu_mask[CPU_LIMIT / CPU_SETSIZE];

static int own_cpus(cpu_mask mask) {
  return sched_getaffinity(0, sizeof(cpu_mask), mask) ? 0 : CPU_COUNT_S(sizeof(cpu_mask), mask);
}

int driver_threads_wanted(void) {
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
