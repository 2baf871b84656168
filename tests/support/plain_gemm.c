/* GEMM by its definition, as a BLAS library that has nothing else. */
#include "benchmarks/gemm/worker_call.h"

static void plain_gemm(const struct gemm_call *call) {
  for (int64_t j = 0; j < call->n; j++)
    for (int64_t i = 0; i < call->m; i++) {
      double sum = 0;
      for (int64_t p = 0; p < call->k && call->alpha != 0; p++)
        sum += values_get(call->a, call->transa == 'N' ? i + p * call->lda : p + i * call->lda) *
               values_get(call->b, call->transb == 'N' ? p + j * call->ldb : j + p * call->ldb);
      const double old = call->beta == 0 ? 0 : values_get(call->c, i + j * call->ldc);
      values_set(call->c, i + j * call->ldc, call->alpha * sum + call->beta * old);
    }
}

#define GEMM(name, real)                                                                           \
  void name(const char *transa, const char *transb, const int *m, const int *n, const int *k,      \
            const void *alpha, void *a, const int *lda, void *b, const int *ldb, const void *beta, \
            void *c, const int *ldc) {                                                             \
    const bool is_float = sizeof(real) == sizeof(float);                                           \
    plain_gemm(&(struct gemm_call){*transa,                                                        \
                                   *transb,                                                        \
                                   *m,                                                             \
                                   *n,                                                             \
                                   *k,                                                             \
                                   *lda,                                                           \
                                   *ldb,                                                           \
                                   *ldc,                                                           \
                                   *(const real *)alpha,                                           \
                                   *(const real *)beta,                                            \
                                   {a, 0, is_float},                                               \
                                   {b, 0, is_float},                                               \
                                   {c, 0, is_float}});                                             \
  }

GEMM(dgemm_, double)
GEMM(sgemm_, float)
