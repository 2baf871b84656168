#include "surrogate/covariance.h"

#include <math.h>
#include <string.h>

/* Keeps the covariance matrix well within single precision. */
static const float LEAST_NOISE = 0.002F;
/* The fitted deviations are too small where it matters: at a narrow peak that no point has hit. */
static const float BOLDNESS = 1.5F;

static struct gp_weight weight_of(float usual) {
  return (struct gp_weight){.value = usual, .usual = usual, .step = 0.2F};
}

size_t gp_size(int width) {
  return sizeof(struct gp) + (size_t)width * sizeof(struct gp_column);
}

void gp_start(struct gp *gp, int width) {
  static const float usual[GP_ASPECTS] = {
      [GP_NOT_SAME] = 0.16F, [GP_FAR_APART] = 1.85F, [GP_OTHER_KIND] = 0.26F};
  gp->width = width;
  gp->joint = weight_of(0.8F);
  gp->additive = weight_of(0.8F);
  gp->noise = weight_of(0.02F);
  gp->trust = weight_of(1);
  for (int c = 0; c < width; c++)
    for (int aspect = 0; aspect < GP_ASPECTS; aspect++)
      gp->columns[c].weights[aspect] = weight_of(usual[aspect] / sqrtf(width));
  gp_clear(gp);
}

void gp_clear(struct gp *gp) {
  gp->count = gp->known = 0;
}

void gp_add(struct gp *gp, const uint8_t *point, const float *target) {
  for (int c = 0; c < gp->width; c++)
    gp->columns[c].points[gp->count] = point[c];
  gp->count++;
  if (target)
    gp->targets[gp->known++] = *target;
}

static void compare_levels(struct gp_column *column, int count) {
  for (int a = 0; a < column->level_count; a++) {
    float similarity[GP_MAX_LEVELS];
    for (int b = 0; b < column->level_count; b++) {
      float differences[GP_ASPECTS], distance = 0;
      level_differences(column, a, b, differences);
      for (int aspect = 0; aspect < GP_ASPECTS; aspect++)
        distance += differences[aspect] * column->weights[aspect].value;
      similarity[b] = expf(-distance);
    }
    for (int i = 0; i < count; i++)
      column->similarity[a][i] = similarity[column->points[i]];
  }
}

static float prior_of(const struct gp *gp, const uint8_t *point) {
  float prior = 0;
  for (int c = 0; c < gp->width; c++)
    prior += gp->columns[c].levels[point[c]].prior;
  return gp->trust.value * prior;
}

/* The mean is by generalized least squares, so that a crowd of good points counts as few. */
static void solve(struct gp *gp, const float *residuals) {
  matrix_row ones, white_ones, white_residuals;
  for (int i = 0; i < gp->known; i++) {
    ones[i] = 1;
    white_ones[i] = vector_dot(gp->whitener[i], ones, i + 1);
    white_residuals[i] = vector_dot(gp->whitener[i], residuals, i + 1);
  }
  gp->mean = vector_dot(white_residuals, white_ones, gp->known) /
             vector_dot(white_ones, white_ones, gp->known);
  memset(gp->coefficients, 0, sizeof gp->coefficients);
  for (int i = 0; i < gp->known; i++)
    vector_add(gp->coefficients, white_residuals[i] - gp->mean * white_ones[i], gp->whitener[i],
               i + 1);
}

void gp_fit(struct gp *gp) {
  float noise = gp->noise.value + LEAST_NOISE;
  matrix_row residuals = {0};
  for (int c = 0; c < gp->width; c++)
    compare_levels(&gp->columns[c], gp->count);
  for (int i = 0; i < gp->count; i++) {
    uint8_t point[GP_MAX_COLUMNS];
    point_at(gp, i, point);
    covariances(gp, point, i + 1, gp->additive.value, gp->whitener[i]);
    gp->whitener[i][i] += noise;
    gp->priors[i] = prior_of(gp, point);
    if (i < gp->known)
      residuals[i] = gp->targets[i] - gp->priors[i];
  }
  matrix_whiten(gp->whitener, gp->count, LEAST_NOISE);
  solve(gp, residuals);
  gp->incumbent = -INFINITY;
  for (int i = 0; i < gp->known; i++)
    gp->incumbent = fmaxf(gp->incumbent, gp->targets[i] - noise * gp->coefficients[i]);
}

/* Returns the log of the expected improvement of a forecast that is `lead` above the incumbent. */
static float log_improvement(float lead, float variance) {
  const float density = 0.39894228F; /* of the normal distribution at 0 */
  float deviation = BOLDNESS * sqrtf(fmaxf(variance, 1e-4F));
  float z = lead / deviation;
  if (z < -4) /* where the exact form cancels, and later underflows */
    return logf(deviation * density / (z * z + 3)) - z * z / 2;
  return logf(deviation * (z * erfcf(-z * (float)M_SQRT1_2) / 2 + density * expf(-z * z / 2)));
}

/* Each point lowers the variance and so the gain: most candidates fall below `bar` early. */
float gp_gain(const struct gp *gp, const uint8_t *point, float bar) {
  enum { POINTS_BETWEEN_CHECKS = 16 };
  matrix_row covariance;
  covariances(gp, point, gp->count, gp->additive.value, covariance);
  float mean = gp->mean + prior_of(gp, point) + vector_dot(covariance, gp->coefficients, gp->known);
  float lead = mean - gp->incumbent, variance = gp->joint.value + gp->additive.value;
  for (int i = 0; i < gp->count; i++) {
    if (i % POINTS_BETWEEN_CHECKS == 0 && log_improvement(lead, variance) < bar)
      break;
    float explained = vector_dot(gp->whitener[i], covariance, i + 1);
    variance -= explained * explained;
  }
  return log_improvement(lead, variance);
}
