#include "surrogate/gp.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { LEVELS = 8 };

static unsigned random_below(uint64_t *state, unsigned limit) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (unsigned)(*state >> 33) % limit;
}

static struct gp *new_gp(int width, int levels) {
  struct gp *gp = malloc(gp_size(width));
  assert_non_null(gp);
  gp_start(gp, width);
  for (int c = 0; c < width; c++) {
    gp->columns[c].level_count = levels;
    for (int level = 0; level < levels; level++)
      gp->columns[c].levels[level] = (struct gp_level){.position = (float)level / (levels - 1)};
  }
  return gp;
}

static void add_random_points(struct gp *gp, int count, float (*target_of)(const uint8_t *)) {
  uint64_t state = 1;
  for (int i = 0; i < count; i++) {
    uint8_t point[GP_MAX_COLUMNS] = {0};
    for (int c = 0; c < gp->width; c++)
      point[c] = random_below(&state, gp->columns[c].level_count);
    float target = target_of(point);
    gp_add(gp, point, &target);
  }
}

static void fit_and_learn(struct gp *gp, int steps) {
  gp_fit(gp);
  for (int step = 0; step < steps; step++)
    gp_learn(gp);
}

static float gain(const struct gp *gp, uint8_t first, uint8_t second) {
  return gp_gain(gp, (const uint8_t[GP_MAX_COLUMNS]){first, second}, -INFINITY);
}

static float peak_at_5_2(const uint8_t *point) {
  return 1.5F - ((point[0] - 5) * (point[0] - 5) + (point[1] - 2) * (point[1] - 2)) / 10.0F;
}

static float wave_in_first(const uint8_t *point) {
  return 1.4F * sinf(point[0]);
}

static void inverts_a_matrix(void **state) {
  (void)state;
  enum { ORDER = 37 };
  static matrix_row matrix[ORDER], inverse[ORDER];
  for (int i = 0; i < ORDER; i++)
    for (int j = 0; j <= i; j++)
      matrix[i][j] = j + 1;
  matrix_whiten(matrix, ORDER, 0.001F);
  matrix_inverse(inverse, matrix, ORDER);
  /* The inverse of min(i, j) is the second difference, with a free end. */
  for (int i = 0; i < ORDER; i++) {
    assert_float_equal(inverse[i][i], (i == ORDER - 1 ? 1 : 2), 1e-3);
    for (int j = 0; j < i; j++)
      assert_float_equal(inverse[i][j], (j == i - 1 ? -1 : 0), 1e-3);
  }
}

static void expects_most_near_a_peak_that_it_has_not_seen(void **state) {
  (void)state;
  struct gp *gp = new_gp(2, LEVELS);
  for (int first = 0; first < LEVELS; first += 2) {
    for (int second = 1; second < LEVELS; second += 2) {
      const uint8_t point[] = {first, second};
      float target = peak_at_5_2(point);
      gp_add(gp, point, &target);
    }
  }
  fit_and_learn(gp, 20);
  /* The edges attract too, since nothing is known beyond them. */
  for (int first = 1; first < LEVELS - 1; first++)
    for (int second = 1; second < LEVELS - 1; second++)
      assert_true(gain(gp, first, second) <= gain(gp, 5, 2));
  free(gp);
}

static void learns_which_column_matters(void **state) {
  (void)state;
  struct gp *gp = new_gp(3, LEVELS);
  add_random_points(gp, 60, wave_in_first);
  fit_and_learn(gp, 30);
  for (int c = 1; c < 3; c++)
    assert_true(gp->columns[0].weights[GP_FAR_APART].value >
                5 * gp->columns[c].weights[GP_FAR_APART].value);
  free(gp);
}

static void stops_trusting_a_wrong_prior(void **state) {
  (void)state;
  for (int sign = -1; sign <= 1; sign += 2) {
    struct gp *gp = new_gp(3, LEVELS);
    for (int level = 0; level < LEVELS; level++)
      gp->columns[0].levels[level].prior = sign * wave_in_first((const uint8_t[]){level});
    add_random_points(gp, 40, wave_in_first);
    fit_and_learn(gp, 30);
    assert_true(sign > 0 ? gp->trust.value > 0.8F : gp->trust.value < 0.5F);
    free(gp);
  }
}

static void expects_less_of_a_point_that_awaits_its_result(void **state) {
  (void)state;
  struct gp *gp = new_gp(2, LEVELS);
  add_random_points(gp, 5, peak_at_5_2);
  gp_fit(gp);
  float before = gain(gp, 7, 7);
  gp_add(gp, (const uint8_t[]){7, 7}, NULL);
  gp_fit(gp);
  assert_true(gain(gp, 7, 7) < before - 1);
  free(gp);
}

static void cuts_short_only_what_is_below_the_bar(void **state) {
  (void)state;
  struct gp *gp = new_gp(2, LEVELS);
  add_random_points(gp, 50, peak_at_5_2);
  gp_fit(gp);
  for (int first = 0; first < LEVELS; first++) {
    const uint8_t point[] = {first, 3};
    float exact = gain(gp, first, 3);
    assert_float_equal(gp_gain(gp, point, exact - 0.1F), exact, 1e-6);
    assert_true(gp_gain(gp, point, exact + 0.1F) < exact + 0.1F);
  }
  free(gp);
}

static void stays_finite_at_its_limits(void **state) {
  (void)state;
  /* The first is nothing but repeated points. */
  const int shapes[][2] = {{1, 2}, {2, GP_MAX_LEVELS}, {GP_MAX_COLUMNS, 3}};
  for (int shape = 0; shape < 3; shape++) {
    struct gp *gp = new_gp(shapes[shape][0], shapes[shape][1]);
    add_random_points(gp, GP_MAX_POINTS, peak_at_5_2);
    fit_and_learn(gp, 4);
    assert_true(isfinite(gain(gp, 1, 1)));
    free(gp);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(inverts_a_matrix),
      cmocka_unit_test(expects_most_near_a_peak_that_it_has_not_seen),
      cmocka_unit_test(learns_which_column_matters),
      cmocka_unit_test(stops_trusting_a_wrong_prior),
      cmocka_unit_test(expects_less_of_a_point_that_awaits_its_result),
      cmocka_unit_test(cuts_short_only_what_is_below_the_bar),
      cmocka_unit_test(stays_finite_at_its_limits),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
