/* A Gaussian process over discrete points. A point is one level in each column. Two points covary
   by the product of their columns' similarities (joint effects) plus their mean (effects that add
   up). The targets should have a spread of about 1. */
#ifndef FLOPSMITH_SURROGATE_GP_H
#define FLOPSMITH_SURROGATE_GP_H

#include "surrogate/matrix.h"

#include <stddef.h>
#include <stdint.h>

enum { GP_MAX_COLUMNS = 64, GP_MAX_LEVELS = 255, GP_MAX_POINTS = MATRIX_ORDER };

/* The ways in which two levels differ. */
enum { GP_NOT_SAME, GP_FAR_APART, GP_OTHER_KIND, GP_ASPECTS };

struct gp_level {
  float position; /* from 0 to 1 */
  float prior;    /* what it is expected to add to the target, before any evidence */
  int kind;
};

/* A positive setting that gp_learn adjusts. */
struct gp_weight {
  float value, usual;
  float step, slope; /* of the last adjustment, on a log scale */
};

struct gp_column {
  int level_count;
  struct gp_level levels[GP_MAX_LEVELS];
  struct gp_weight weights[GP_ASPECTS];
  uint8_t points[GP_MAX_POINTS];
  matrix_row similarity[GP_MAX_LEVELS]; /* of each level to each point */
};

struct gp {
  int width;
  int count; /* of points */
  int known; /* so many have targets; the others are believed to turn out as forecast */
  struct gp_weight joint, additive, noise;
  struct gp_weight trust; /* in the levels' priors */
  float mean, incumbent;
  matrix_row targets, priors, coefficients;
  matrix_row whitener[GP_MAX_POINTS], scratch[GP_MAX_POINTS];
  struct gp_column columns[];
};

size_t gp_size(int width);

/* Prepares gp_size(width) bytes. The caller then fills in each column's levels. */
void gp_start(struct gp *gp, int width);

void gp_clear(struct gp *gp);

/* Points with a target come first. */
void gp_add(struct gp *gp, const uint8_t *point, const float *target);

/* Needs a point with a target. Everything below needs this first. */
void gp_fit(struct gp *gp);

/* Moves every weight a step towards where it best explains the targets, and fits again. */
void gp_learn(struct gp *gp);

/* Returns the log of the point's expected improvement on the best one known. Where that is below
   `bar`, any figure below `bar`. */
float gp_gain(const struct gp *gp, const uint8_t *point, float bar);

#endif
