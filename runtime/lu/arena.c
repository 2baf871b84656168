#include "lu/arena.h"

#include "lu/sizes.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

int arena_map(struct arena *arena, double bytes, struct error *error) {
  const size_t size = (size_t)bytes;
  void *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED)
    return error_set(error, "cannot allocate %zu bytes: %s", size, strerror(errno));
  madvise(base, size, MADV_HUGEPAGE); /* small pages are only slower */
  *arena = (struct arena){.base = base, .size = size};
  return 0;
}

void arena_unmap(struct arena *arena) {
  if (arena->base) {
    ASAN_UNPOISON_MEMORY_REGION(arena->base, arena->size);
    munmap(arena->base, arena->size);
  }
  *arena = (struct arena){0};
}

void *arena_take(struct arena *arena, double count, size_t size) {
  const double start = arena->used, bytes = count * (double)size;
  /* The spare line lets AddressSanitizer see an overrun. */
  arena->used += (ceil(bytes / LINE_BYTES) + 1) * LINE_BYTES;
  if (!arena->base)
    return NULL;
  char *piece = arena->base + (size_t)start;
  ASAN_POISON_MEMORY_REGION(piece, (size_t)(arena->used - start));
  ASAN_UNPOISON_MEMORY_REGION(piece, (size_t)bytes);
  return piece;
}
