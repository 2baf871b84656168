/* Counts the primes below ten million, a segment of the given length at a time. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LIMIT = 10000000, ROOT = 3163 };

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static long count_primes(char *is_struck, long segment) {
  long primes[ROOT], next[ROOT], known = 0, count = 0;
  for (long low = 2; low < LIMIT; low += segment) {
    const long high = low + segment < LIMIT ? low + segment : LIMIT;
    memset(is_struck, 0, (size_t)segment);
    for (long k = 0; k < known; k++)
      for (; next[k] < high; next[k] += primes[k])
        is_struck[next[k] - low] = 1;
    for (long p = low; p < high && p < ROOT; p++) {
      if (is_struck[p - low])
        continue;
      for (next[known] = p * p; next[known] < high; next[known] += p)
        is_struck[next[known] - low] = 1;
      primes[known++] = p;
    }
    for (long i = 0; i < high - low; i++)
      count += !is_struck[i];
  }
  return count;
}

int main(int argc, char **argv) {
  const long segment = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
  char *is_struck = segment > 0 ? malloc((size_t)segment) : NULL;
  if (!is_struck) {
    fprintf(stderr, "usage: sieve SEGMENT\n");
    return 2;
  }
  const double start = now();
  const long count = count_primes(is_struck, segment);
  printf("primes: %ld\nseconds: %.6f\n", count, now() - start);
  free(is_struck);
  return 0;
}
