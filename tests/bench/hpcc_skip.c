/* Preloaded into hpcc, which has no way to leave tests out but passes over any that finds no
   memory. HPCC_SECTIONS has a 1 for each section that is wanted, and a 0 for each other. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGE_BYTES = 1 << 20 };

void *glibc_malloc(size_t bytes) __asm__("__libc_malloc");

/* Rank 0 notes the end of each section before the barrier that starts the next. */
static bool in_unwanted_section(void) {
  const char *wanted = getenv("HPCC_SECTIONS");
  FILE *output = wanted ? fopen("hpccoutf.txt", "r") : NULL;
  if (!output)
    return false;
  size_t ended = 0;
  for (char line[256]; fgets(line, sizeof line, output);)
    ended += strncmp(line, "End of ", strlen("End of ")) == 0 && strstr(line, " section.");
  fclose(output);
  return ended < strlen(wanted) && wanted[ended] == '0';
}

void *malloc(size_t size) {
  return size >= LARGE_BYTES && in_unwanted_section() ? NULL : glibc_malloc(size);
}
