/* duel M N K ROUNDS LIBRARY...: times each library's dgemm_ on the same matrices, in turn, so that
   the machine's changes of pace fall on all alike. Prints a line of GFLOP/s for each round.
   FLOPS:KERNEL in place of a library is an FMA kernel with that many flops an iteration. */
#include "benchmarks/gemm/worker_call.h"

#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_ENTRANTS = 8, FIRST_ENTRANT = 5, MAX_FMA_VALUES = 1024, FMA_ITERATIONS = 4096 };

typedef void fma_kernel(long iterations, const void *factor, const void *start, void *end);

struct entrant {
  gemm_function *gemm;
  fma_kernel *fma;
  double fma_flops;
};

/* Does the flops of one product, or for an FMA kernel about as many. Returns their number. */
static double work(const struct gemm_call *call, const struct entrant *entrant) {
  const double flops = 2.0 * call->m * call->n * call->k;
  if (entrant->gemm) {
    gemm_call_make(call, entrant->gemm);
    return flops;
  }
  const double each = entrant->fma_flops * FMA_ITERATIONS, factor = 1e-6;
  const long calls = (long)(flops / each) + 1;
#pragma omp parallel for schedule(dynamic, 16)
  for (long i = 0; i < calls; i++) {
    double end[MAX_FMA_VALUES];
    entrant->fma(FMA_ITERATIONS, &factor, call->c.data, end);
  }
  return each * (double)calls;
}

static double rate_of(const struct gemm_call *call, const struct entrant *entrant) {
  const double least_seconds = 0.01, start = omp_get_wtime();
  double flops = 0, seconds = 0;
  while (seconds < least_seconds) {
    flops += work(call, entrant);
    seconds = omp_get_wtime() - start;
  }
  return 1e-9 * flops / seconds;
}

static int load(const char *word, struct entrant *entrant, struct error *error) {
  char *colon = NULL;
  entrant->fma_flops = (double)strtol(word, &colon, 10);
  const bool is_fma = *colon == ':';
  void *library = dlopen(is_fma ? colon + 1 : word, RTLD_NOW);
  if (library && is_fma)
    entrant->fma = (fma_kernel *)dlsym(library, "fma_chains");
  else if (library)
    entrant->gemm = (gemm_function *)dlsym(library, "dgemm_");
  if (entrant->fma || entrant->gemm)
    return 0;
  error_set(error, "%s", dlerror());
  return -1;
}

static int whole(const char *word) {
  return (int)strtol(word, NULL, 10);
}

int main(int argc, char **argv) {
  const int count = argc - FIRST_ENTRANT;
  if (count < 1 || count > MAX_ENTRANTS) {
    fputs("usage: duel M N K ROUNDS LIBRARY...\n", stderr);
    return 2;
  }
  struct error error;
  struct entrant entrants[MAX_ENTRANTS] = {0};
  struct gemm_call call = {'N',         'N',      whole(argv[1]), whole(argv[2]), whole(argv[3]),
                           .alpha = -1, .beta = 1};
  int failed = gemm_call_fill(&call, 0, false, 1, &error);
  for (int i = 0; i < count && !failed; i++)
    failed = load(argv[FIRST_ENTRANT + i], &entrants[i], &error);
  if (failed) {
    fprintf(stderr, "%s\n", error.message);
    return 1;
  }
  /* Round 0 warms up. The starting entrant moves on each round. */
  for (int round = 0; round <= whole(argv[4]); round++) {
    double rates[MAX_ENTRANTS] = {0};
    for (int turn = 0; turn < count; turn++)
      rates[(turn + round) % count] = rate_of(&call, &entrants[(turn + round) % count]);
    for (int i = 0; i < count && round > 0; i++)
      printf("%.6g%c", rates[i], i + 1 < count ? ' ' : '\n');
  }
  gemm_call_free(&call);
  return 0;
}
