#include "benchmarks/beff/figures.h"

#include <math.h>
#include <string.h>

enum { NATURAL, RANDOM, PAIR_MEAN, PAIR_LEAST, PAIR_GREATEST, FIGURES };
enum { CURVE_FIGURES = PAIR_MEAN + 1 };

struct plan {
  bool is_latency;
  int random_rings, most_pairs;
  struct effort ring, ping_pong;
};

/* The first two are HPC Challenge's, which has a limit on time in place of that on pairs. */
static const struct plan LATENCY = {true, 30, 64, .ring = {8, 5}, .ping_pong = {5, 8}};
static const struct plan BANDWIDTH = {false, 10, 64, .ring = {3, 2}, .ping_pong = {2, 1}};
static const struct plan CURVE = {false, 2, 6, .ring = {3, 2}, .ping_pong = {2, 1}};

static int pairs_in(const struct plan *plan, const struct world *world) {
  const int64_t all = (int64_t)world->ranks * (world->ranks - 1);
  return all < plan->most_pairs ? (int)all : plan->most_pairs;
}

static double figure_of(const struct plan *plan, int64_t bytes, double seconds) {
  return plan->is_latency ? seconds * 1e6 : (double)bytes / seconds * 1e-9;
}

static void measure_size(struct patterns *patterns, const struct plan *plan, int64_t bytes,
                         double figures[FIGURES]) {
  const int pairs = pairs_in(plan, patterns->world);
  double sum = 0, least = INFINITY, greatest = 0, logarithms = 0;
  for (int pair = 0; pair < pairs; pair++) {
    const double seconds = patterns_ping_pong(patterns, pair, bytes, plan->ping_pong);
    const double figure = figure_of(plan, bytes, seconds);
    sum += figure;
    least = fmin(least, figure);
    greatest = fmax(greatest, figure);
  }
  for (int ring = 1; ring <= plan->random_rings; ring++)
    logarithms += log(patterns_ring(patterns, ring, bytes, plan->ring));
  figures[NATURAL] = figure_of(plan, bytes, patterns_ring(patterns, 0, bytes, plan->ring));
  figures[RANDOM] = figure_of(plan, bytes, exp(logarithms / plan->random_rings));
  figures[PAIR_MEAN] = sum / pairs;
  figures[PAIR_LEAST] = least;
  figures[PAIR_GREATEST] = greatest;
}

/* The mean is HPCC FPGA's b_eff: of the natural ring, and a total over the ranks. */
static void report_curve(struct patterns *patterns, int sizes) {
  double figures[FIGURES], sum = 0;
  for (int size = 0; size < sizes; size++) {
    measure_size(patterns, &CURVE, INT64_C(1) << size, figures);
    sum += figures[NATURAL];
    for (int i = 0; i < CURVE_FIGURES; i++)
      report_rate(FIGURES + 1 + size * CURVE_FIGURES + i, figures[i]);
  }
  report_rate(FIGURES, patterns->world->ranks * sum / sizes);
}

enum verdict beff_measure(const struct world *world, struct carrier carrier, struct error *error) {
  if (world->ranks < 2) {
    error_set(error, "b_eff needs two ranks");
    return VERDICT_UNUSABLE;
  }
  const struct plan *plan = strcmp(argument_text("figure"), "latency") == 0 ? &LATENCY : &BANDWIDTH;
  const int64_t bytes = argument_integer("bytes");
  const int curve_sizes = (int)argument_integer("curve_sizes");
  struct patterns patterns = {.world = world, .carrier = carrier};
  patterns_ring(&patterns, 0, bytes, plan->ring);
  for (int sample = 0; sample < world->samples; sample++) {
    double figures[FIGURES];
    measure_size(&patterns, plan, bytes, figures);
    for (int i = 0; i < FIGURES; i++)
      report_rate(i, figures[i]);
    if (curve_sizes > 0)
      report_curve(&patterns, curve_sizes);
  }
  if (patterns.has_failed) {
    error_set(error, "a rank's device failed");
    return VERDICT_UNUSABLE;
  }
  report_fact("pairs", pairs_in(plan, world));
  return report_check("payload_errors", world_sum(world, (double)patterns.errors), 0, error);
}
