#include "benchmarks/gemm/worker_call.h"

#include <stdlib.h>

static struct values matrix(int rows, int columns, int padding, int *ld, bool is_float,
                            uint64_t seed) {
  *ld = (rows > 0 ? rows : 1) + padding;
  return values_random((int64_t)*ld * columns, is_float, seed);
}

int gemm_call_fill(struct gemm_call *call, int padding, bool is_float, uint64_t seed,
                   struct error *error) {
  const int m = call->m, n = call->n, k = call->k;
  const bool plain_a = call->transa == 'N', plain_b = call->transb == 'N';
  call->a = matrix(plain_a ? m : k, plain_a ? k : m, padding, &call->lda, is_float, 3 * seed);
  call->b = matrix(plain_b ? k : n, plain_b ? n : k, padding, &call->ldb, is_float, 3 * seed + 1);
  call->c = matrix(m, n, padding, &call->ldc, is_float, 3 * seed + 2);
  if (call->a.data && call->b.data && call->c.data)
    return 0;
  return error_set(error, "no memory for a product of %d x %d x %d", m, n, k);
}

void gemm_call_make(const struct gemm_call *call, gemm_function *gemm) {
  const float alpha = (float)call->alpha, beta = (float)call->beta;
  const bool is_float = call->c.is_float;
  gemm(&call->transa, &call->transb, &call->m, &call->n, &call->k,
       is_float ? (const void *)&alpha : &call->alpha, call->a.data, &call->lda, call->b.data,
       &call->ldb, is_float ? (const void *)&beta : &call->beta, call->c.data, &call->ldc);
}

void gemm_call_free(struct gemm_call *call) {
  free(call->a.data);
  free(call->b.data);
  free(call->c.data);
}
