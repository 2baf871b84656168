#include "benchmarks/user/cpus.h"

#include "worker/protocol.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CPUS = 8192, LEAST_PART_BYTES = 1 << 16 };

typedef cpu_set_t cpu_mask[MAX_CPUS / CPU_SETSIZE];

static size_t list(int cpus[MAX_CPUS]) {
  size_t count = 0;
  for (const char *text = argument_text("cpus"); *text && count < MAX_CPUS;) {
    char *end;
    cpus[count++] = (int)strtol(text, &end, 10);
    text = end + (*end != '\0');
  }
  return count;
}

static void bind_to(const int *cpus, size_t count) {
  cpu_mask mask = {0};
  for (size_t i = 0; i < count; i++)
    CPU_SET_S(cpus[i], sizeof mask, mask);
  sched_setaffinity(0, sizeof mask, mask);
}

void cpus_bind(void) {
  int cpus[MAX_CPUS];
  bind_to(cpus, list(cpus));
}

void cpus_spread(char *memory, size_t bytes) {
  int cpus[MAX_CPUS];
  const size_t count = list(cpus);
  cpu_mask before;
  if (count < 2 || bytes / count < LEAST_PART_BYTES || sched_getaffinity(0, sizeof before, before))
    return;
  for (size_t i = 0; i < count; i++) {
    bind_to(&cpus[i], 1);
    memset(memory + i * (bytes / count), 0, bytes / count);
  }
  sched_setaffinity(0, sizeof before, before);
}
