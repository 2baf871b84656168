/* The CPUs that the word cpus= lists. */
#ifndef FLOPSMITH_BENCHMARKS_USER_CPUS_H
#define FLOPSMITH_BENCHMARKS_USER_CPUS_H

#include <stddef.h>

/* Threads that start later inherit it. */
void cpus_bind(void);

/* Touches an equal part of new memory from each CPU in turn, which puts it on the NUMA node where a
   statically scheduled loop wants it. */
void cpus_spread(char *memory, size_t bytes);

#endif
