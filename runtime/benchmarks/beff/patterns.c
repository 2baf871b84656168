#include "benchmarks/beff/patterns.h"

#include "worker/values.h"

#include <math.h>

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

/* A round has two messages: to both neighbours, or there and back. */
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

/* Ranks are in the order of their places, and so each finds its neighbours without a list. */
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

double patterns_ring(struct patterns *patterns, int ring, int64_t bytes, struct effort effort) {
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

double patterns_ping_pong(struct patterns *patterns, int pair, int64_t bytes,
                          struct effort effort) {
  const int rank = patterns->world->rank, ranks = patterns->world->ranks;
  const int64_t chosen = scattered(pair, (int64_t)ranks * (ranks - 1));
  const int pinging = (int)(chosen % ranks), other = (int)((pinging + 1 + chosen / ranks) % ranks);
  const struct burst burst = {.role = rank == pinging ? ROLE_PING : ROLE_PONG,
                              .peers = {rank == pinging ? other : pinging},
                              .bytes = bytes};
  return best_seconds(patterns, burst, rank == pinging || rank == other, effort);
}
