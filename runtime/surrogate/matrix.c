#include "surrogate/matrix.h"

#include <math.h>
#include <string.h>

void matrix_whiten(matrix_row *matrix, int order, float least_pivot) {
  for (int i = 0; i < order; i++) {
    matrix_row factor;
    for (int j = 0; j < i; j++)
      factor[j] = vector_dot(matrix[j], matrix[i], j + 1);
    float scale = 1 / sqrtf(fmaxf(matrix[i][i] - vector_dot(factor, factor, i), least_pivot));
    memset(matrix[i], 0, sizeof matrix[i]);
    for (int j = 0; j < i; j++)
      vector_add(matrix[i], -scale * factor[j], matrix[j], j + 1);
    matrix[i][i] = scale;
  }
}

void matrix_inverse(matrix_row *inverse, matrix_row *whitener, int order) {
  for (int i = 0; i < order; i++) {
    memset(inverse[i], 0, sizeof inverse[i]);
    for (int k = i; k < order; k++)
      vector_add(inverse[i], whitener[k][i], whitener[k], i + 1);
  }
}
