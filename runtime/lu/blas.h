/* The few routines taken from the BLAS. The header of BLIS is megabytes long. */
#ifndef FLOPSMITH_LU_BLAS_H
#define FLOPSMITH_LU_BLAS_H

#include <stdint.h>

int idamax_(const int *n, const double *x, const int *step);
void dscal_(const int *n, const double *alpha, double *x, const int *step);
void dgemv_(const char *transpose, const int *m, const int *n, const double *alpha, const double *a,
            const int *lda, const double *x, const int *x_step, const double *beta, double *y,
            const int *y_step);
void dgemm_(const char *transpose_a, const char *transpose_b, const int *m, const int *n,
            const int *k, const double *alpha, const double *a, const int *lda, const double *b,
            const int *ldb, const double *beta, double *c, const int *ldc);
void dtrsv_(const char *triangle, const char *transpose, const char *diagonal, const int *n,
            const double *a, const int *lda, double *x, const int *step);

/* Null unless the BLAS is BLIS. */
__attribute__((weak)) void bli_thread_set_num_threads(int64_t threads);
__attribute__((weak)) void bli_thread_set_ways(int64_t jc, int64_t pc, int64_t ic, int64_t jr,
                                               int64_t ir);

/* The solver's own threads call the BLAS, so it must start none. From 1.0 on, BLIS keeps this
   setting for each thread. Other libraries are told by their variables. */
static inline void blas_keep_serial(void) {
  if (bli_thread_set_num_threads && bli_thread_set_ways) {
    bli_thread_set_num_threads(1);
    bli_thread_set_ways(1, 1, 1, 1, 1);
  }
}

#endif
