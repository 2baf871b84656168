#include "worker/gemm_reference.h"

#include <stdlib.h>

enum { BAND = 16, WORTH_THREADS = 1 << 22 };

static double entry(struct values matrix, int ld, char transpose, int64_t row, int64_t column) {
  return values_get(matrix, transpose == 'N' ? column * ld + row : row * ld + column);
}

/* The sanitizers would make this loop most of the tests' time. */
__attribute__((no_sanitize("address", "undefined"))) static void
add_band(double *restrict sums, const double *restrict band, const double *restrict column, int k) {
  for (int p = 0; p < k; p++)
#pragma GCC unroll 16
    for (int i = 0; i < BAND; i++)
      sums[i] += band[(int64_t)p * BAND + i] * column[p];
}

double *gemm_reference(const struct gemm_call *call, struct error *error) {
  const int64_t m = call->m, n = call->n, k = call->k, bands = (m + BAND - 1) / BAND;
  double *a = calloc(bands * BAND * k + 1, sizeof *a), *b = calloc(k * n + 1, sizeof *b);
  double *c = a && b ? calloc(call->c.count + 1, sizeof *c) : NULL;
  if (!c) {
    error_set(error, "no memory to verify a product of %d x %d x %d", call->m, call->n, call->k);
    goto done;
  }
#pragma omp parallel if (m * n * k > WORTH_THREADS)
  {
#pragma omp for nowait
    for (int64_t j = 0; j < n; j++) {
      for (int64_t p = 0; p < k; p++)
        b[j * k + p] = entry(call->b, call->ldb, call->transb, p, j);
      for (int64_t i = 0; i < call->ldc; i++)
        c[j * call->ldc + i] = values_get(call->c, j * call->ldc + i);
    }
#pragma omp for
    for (int64_t i = 0; i < m; i++)
      for (int64_t p = 0; p < k; p++)
        a[(i / BAND * k + p) * BAND + i % BAND] = entry(call->a, call->lda, call->transa, i, p);
#pragma omp for collapse(2)
    for (int64_t first = 0; first < m; first += BAND)
      for (int64_t j = 0; j < n; j++) {
        double sums[BAND] = {0}, *own = c + j * call->ldc + first;
        add_band(sums, a + first * k, b + j * k, call->k);
        for (int i = 0; i < BAND && first + i < m; i++)
          own[i] = call->alpha * sums[i] + call->beta * own[i];
      }
  }
done:
  free(a);
  free(b);
  return c;
}
