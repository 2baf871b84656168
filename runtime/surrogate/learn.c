/* Climbs the marginal likelihood, with a log-normal prior on each weight around its usual value. */
#include "surrogate/covariance.h"

#include <math.h>

/* Standard deviations of the priors. */
static const float COLUMN_SPREAD = 0.75F, OVERALL_SPREAD = 1;

/* These are the derivatives of the log likelihood by the log of each weight. */
struct slopes {
  float joint, additive, noise;
  float columns[GP_MAX_COLUMNS][GP_ASPECTS];
};

/* `pull[j]` is the slope by the covariance of this point with point j, up to `index`. */
static void add_slopes(const struct gp *gp, int index, const float *pull, struct slopes *slopes) {
  uint8_t point[GP_MAX_COLUMNS];
  matrix_row joint;
  float share = gp->additive.value / gp->width;
  point_at(gp, index, point);
  covariances(gp, point, index + 1, 0, joint);
  slopes->joint += vector_dot(pull, joint, index + 1);
  slopes->noise += pull[index] * gp->noise.value;
  for (int c = 0; c < gp->width; c++) {
    const struct gp_column *column = &gp->columns[c];
    const float *similarity = column->similarity[point[c]];
    float by_level[GP_MAX_LEVELS] = {0};
    slopes->additive += share * vector_dot(pull, similarity, index + 1);
    for (int j = 0; j < index; j++)
      by_level[column->points[j]] += pull[j] * (joint[j] + share * similarity[j]);
    for (int level = 0; level < column->level_count; level++) {
      float differences[GP_ASPECTS];
      level_differences(column, point[c], level, differences);
      for (int aspect = 0; aspect < GP_ASPECTS; aspect++)
        slopes->columns[c][aspect] -=
            by_level[level] * differences[aspect] * column->weights[aspect].value;
    }
  }
}

/* Only the slope's sign counts. Steps grow while it holds, and shrink when it turns. */
static void adjust(struct gp_weight *weight, float slope, float spread) {
  slope -= logf(weight->value / weight->usual) / (spread * spread);
  float step = weight->step * (slope * weight->slope > 0 ? 1.3F : 0.5F);
  weight->step = fminf(fmaxf(step, 0.05F), 0.5F);
  weight->value *= expf(copysignf(weight->step, slope));
  weight->slope = slope;
}

void gp_learn(struct gp *gp) {
  struct slopes slopes = {0};
  matrix_inverse(gp->scratch, gp->whitener, gp->known);
  for (int i = 0; i < gp->known; i++) {
    float *pull = gp->scratch[i];
    for (int j = 0; j <= i; j++)
      pull[j] = gp->coefficients[i] * gp->coefficients[j] - pull[j];
    pull[i] /= 2; /* the others stand for their mirror images too */
    add_slopes(gp, i, pull, &slopes);
  }
  adjust(&gp->joint, slopes.joint, OVERALL_SPREAD);
  adjust(&gp->additive, slopes.additive, OVERALL_SPREAD);
  adjust(&gp->trust, vector_dot(gp->coefficients, gp->priors, gp->known), OVERALL_SPREAD);
  adjust(&gp->noise, slopes.noise, OVERALL_SPREAD);
  for (int c = 0; c < gp->width; c++)
    for (int aspect = 0; aspect < GP_ASPECTS; aspect++)
      adjust(&gp->columns[c].weights[aspect], slopes.columns[c][aspect], COLUMN_SPREAD);
  gp_fit(gp);
}
