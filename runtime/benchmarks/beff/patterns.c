#include "benchmarks/beff/patterns.h"

#include "worker/values.h"

#include <math.h>

struct patterns {
  const struct world *world;
  struct carrier carrier;
  uint64_t bursts; /* so far; alike on all ranks */
  int64_t errors;
  bool has_failed; /* on any rank; nothing more is sent then */
};

/* How often a pattern is timed, of which the best counts, and its least number of timed rounds. */
struct effort {
  int timings, rounds;
};

/* HPC Challenge adds rounds until a timing is this long. */
static const double SHORTEST_SECONDS = 1e-5;
enum { MOST_ROUNDS = 1 << 12 };

static uint64_t key_of(const struct patterns *patterns, int64_t bytes, int sender, int side) {
  const uint64_t of_burst =
      random_bits(random_bits(patterns->world->seed, bytes), patterns->bursts);
  return random_bits(of_burst, (uint64_t)sender * SIDES + side);
}

static void choose_keys(const struct patterns *patterns, struct burst *burst) {
  for (int side = 0; side < burst_sides(burst); side++) {
    const int their_side = burst_sides(burst) - 1 - side;
    burst->out_keys[side] = key_of(patterns, burst->bytes, patterns->world->rank, side);
    burst->in_keys[side] = key_of(patterns, burst->bytes, burst->peers[side], their_side);
  }
}

/* The time of ping-pong is the pinging rank's. Ranks without a part only wait. */
static double run_burst(struct patterns *patterns, struct burst burst, bool takes_part) {
  double seconds = 0;
  patterns->bursts++;
  if (takes_part) {
    choose_keys(patterns, &burst);
    seconds = patterns->carrier.run(patterns->carrier.state, &burst, &patterns->errors);
  }
  seconds = world_max(patterns->world, burst.role == ROLE_PONG && !isnan(seconds) ? 0 : seconds);
  patterns->has_failed = isnan(seconds);
  return seconds;
}

/* All ranks call it together, and get the slowest one's seconds for one message. A round has two
   messages: to both neighbours, or there and back. */
static double best_seconds(struct patterns *patterns, struct burst burst, bool takes_part,
                           struct effort effort) {
  double best = INFINITY;
  burst.rounds = effort.rounds;
  for (int timed = 0; timed < effort.timings && !patterns->has_failed;) {
    const double seconds = run_burst(patterns, burst, takes_part);
    if (seconds < SHORTEST_SECONDS && burst.rounds < MOST_ROUNDS) {
      burst.rounds += (burst.rounds + 1) / 2;
    } else {
      best = fmin(best, seconds / (2 * burst.rounds));
      timed++;
    }
  }
  return best;
}

/* A ring sorts the ranks by these numbers, so each finds its neighbours without a list. */
static uint64_t place_in_ring(const struct world *world, int ring, int rank) {
  return ring == 0 ? (uint64_t)rank : random_bits(random_bits(world->seed, ring), rank);
}

static int neighbour(const struct world *world, int ring, int side) {
  const uint64_t own = place_in_ring(world, ring, world->rank);
  uint64_t least = UINT64_MAX;
  int nearest = 0;
  for (int rank = 0; rank < world->ranks; rank++) {
    const uint64_t place = place_in_ring(world, ring, rank);
    const uint64_t distance = side == RIGHT ? place - own : own - place;
    if (rank != world->rank && distance <= least) {
      least = distance;
      nearest = rank;
    }
  }
  return nearest;
}

/* Ring 0 is in the order of the ranks. The others are random, by their number and the seed. */
static double patterns_ring(struct patterns *patterns, int ring, int64_t bytes,
                            struct effort effort) {
  const struct world *world = patterns->world;
  const struct burst burst = {
      .role = ROLE_RING,
      .peers = {neighbour(world, ring, LEFT), neighbour(world, ring, RIGHT)},
      .bytes = bytes};
  return best_seconds(patterns, burst, true, effort);
}

/* Steps by a prime beyond any number of pairs, which therefore meets each of them once. */
static int64_t scattered(int pair, int64_t pairs) {
  return pair * INT64_C(2654435761) % pairs;
}

/* The first ranks * (ranks - 1) pairs are all there are, in an order that spreads any first few. */
static double patterns_ping_pong(struct patterns *patterns, int pair, int64_t bytes,
                                 struct effort effort) {
  const int rank = patterns->world->rank, ranks = patterns->world->ranks;
  const int64_t chosen = scattered(pair, (int64_t)ranks * (ranks - 1));
  const int pinging = (int)(chosen % ranks), other = (int)((pinging + 1 + chosen / ranks) % ranks);
  const struct burst burst = {.role = rank == pinging ? ROLE_PING : ROLE_PONG,
                              .peers = {rank == pinging ? other : pinging},
                              .bytes = bytes};
  return best_seconds(patterns, burst, rank == pinging || rank == other, effort);
}

enum { NATURAL, RANDOM, PAIR_MEAN, PAIR_LEAST, PAIR_GREATEST, FIGURES };
enum { CURVE_FIGURES = PAIR_MEAN + 1 };

struct plan {
  bool is_latency;
  int random_rings, most_pairs;
  struct effort ring, ping_pong;
};

/* LATENCY and BANDWIDTH are HPC Challenge's, except that it limits the time, not the pairs. */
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
  const struct plan *plan = argument_is("figure", "latency") ? &LATENCY : &BANDWIDTH;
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
