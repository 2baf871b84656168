/* Small symmetric and triangular matrices, of which only the lower half is used. */
#ifndef FLOPSMITH_SURROGATE_MATRIX_H
#define FLOPSMITH_SURROGATE_MATRIX_H

enum { MATRIX_ORDER = 256 };

/* A row is longer than the order, so that a column does not fall into one set of the cache. */
typedef float matrix_row[MATRIX_ORDER + 8];

static inline float vector_dot(const float *x, const float *y, int count) {
  float sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(8)
  for (int i = 0; i < count; i++)
    sum += x[i] * y[i];
  return sum;
}

static inline void vector_add(float *sum, float factor, const float *x, int count) {
#pragma omp simd
  for (int i = 0; i < count; i++)
    sum[i] += factor * x[i];
}

/* Replaces a positive definite matrix with the inverse of its Cholesky factor. A leading block of
   the result belongs to the same block of the matrix. No pivot is taken below `least_pivot`. */
void matrix_whiten(matrix_row *matrix, int order, float least_pivot);

/* The inverse of the matrix that `whitener` was made from. */
void matrix_inverse(matrix_row *inverse, matrix_row *whitener, int order);

#endif
