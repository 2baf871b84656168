/* duel M N K ROUNDS LIBRARY...: times each library's dgemm_ on the same matrices, in turn, so that
   the machine's changes of pace fall on all alike. Prints a line of GFLOP/s for each round. */
#include "worker/gemm_call.h"

#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_LIBRARIES = 8, FIRST_LIBRARY = 5 };

static double rate_of(const struct gemm_call *call, gemm_function *gemm) {
  const double least_seconds = 0.01, start = omp_get_wtime();
  double calls = 0, seconds = 0;
  while (seconds < least_seconds) {
    gemm_call_make(call, gemm);
    seconds = omp_get_wtime() - start;
    calls++;
  }
  return 2e-9 * calls * call->m * call->n * call->k / seconds;
}

static int load(int count, char **paths, gemm_function **gemms, struct error *error) {
  for (int i = 0; i < count; i++) {
    void *library = dlopen(paths[i], RTLD_NOW);
    gemms[i] = library ? (gemm_function *)dlsym(library, "dgemm_") : NULL;
    if (!gemms[i])
      return error_set(error, "%s", dlerror());
  }
  return 0;
}

static int whole(const char *word) {
  return (int)strtol(word, NULL, 10);
}

int main(int argc, char **argv) {
  const int count = argc - FIRST_LIBRARY;
  if (count < 1 || count > MAX_LIBRARIES) {
    fputs("usage: duel M N K ROUNDS LIBRARY...\n", stderr);
    return 2;
  }
  struct error error;
  gemm_function *gemms[MAX_LIBRARIES] = {0};
  struct gemm_call call = {'N',         'N',      whole(argv[1]), whole(argv[2]), whole(argv[3]),
                           .alpha = -1, .beta = 1};
  if (load(count, argv + FIRST_LIBRARY, gemms, &error) ||
      gemm_call_fill(&call, 0, false, 1, &error)) {
    fprintf(stderr, "%s\n", error.message);
    return 1;
  }
  /* Round 0 warms up. The starting library moves on each round. */
  for (int round = 0; round <= whole(argv[4]); round++) {
    double rates[MAX_LIBRARIES] = {0};
    for (int turn = 0; turn < count; turn++)
      rates[(turn + round) % count] = rate_of(&call, gemms[(turn + round) % count]);
    for (int i = 0; i < count && round > 0; i++)
      printf("%.6g%c", rates[i], i + 1 < count ? ' ' : '\n');
  }
  gemm_call_free(&call);
  return 0;
}
