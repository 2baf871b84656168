/* All of a solver's memory, cut from one mapping. An arena that is not mapped only counts. */
#ifndef FLOPSMITH_LU_ARENA_H
#define FLOPSMITH_LU_ARENA_H

#include "common/error.h"

#include <stddef.h>

struct arena {
  char *base;
  size_t size;
  double used; /* a double, because the need of a refused N can exceed 64 bits */
};

int arena_map(struct arena *arena, double bytes, struct error *error);
void arena_unmap(struct arena *arena);

/* A piece starts on a cache line. An arena that only counts returns NULL. */
void *arena_take(struct arena *arena, double count, size_t size);

#endif
