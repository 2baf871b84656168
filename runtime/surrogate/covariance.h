/* Computes how two points covary, for both gp.c and learn.c. */
#ifndef FLOPSMITH_SURROGATE_COVARIANCE_H
#define FLOPSMITH_SURROGATE_COVARIANCE_H

#include "surrogate/gp.h"

static inline void level_differences(const struct gp_column *column, int a, int b,
                                     float differences[GP_ASPECTS]) {
  float gap = column->levels[a].position - column->levels[b].position;
  differences[GP_NOT_SAME] = a != b;
  differences[GP_FAR_APART] = gap * gap;
  differences[GP_OTHER_KIND] = column->levels[a].kind != column->levels[b].kind;
}

static inline void point_at(const struct gp *gp, int index, uint8_t *point) {
  for (int c = 0; c < gp->width; c++)
    point[c] = gp->columns[c].points[index];
}

/* With each of the first `count` points, at this weight of the additive part. */
static inline void covariances(const struct gp *gp, const uint8_t *point, int count, float additive,
                               float *result) {
  matrix_row sum;
  for (int i = 0; i < count; i++) {
    result[i] = gp->joint.value;
    sum[i] = 0;
  }
  for (int c = 0; c < gp->width; c++) {
    const float *similarity = gp->columns[c].similarity[point[c]];
#pragma omp simd
    for (int i = 0; i < count; i++) {
      result[i] *= similarity[i];
      sum[i] += similarity[i];
    }
  }
  vector_add(result, additive / gp->width, sum, count);
}

#endif
