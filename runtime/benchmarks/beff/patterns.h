/* Rings and ping-pong, timed as HPC Challenge times them, for both back ends. */
#ifndef FLOPSMITH_BENCHMARKS_BEFF_PATTERNS_H
#define FLOPSMITH_BENCHMARKS_BEFF_PATTERNS_H

#include "benchmarks/world.h"

/* A rank sends out[side] to peers[side], and gets in[side] from it. Ping-pong has only LEFT. */
enum { LEFT, RIGHT, SIDES };

enum role { ROLE_RING, ROLE_PING, ROLE_PONG };

/* One untimed round of messages, then `rounds` timed ones. */
struct burst {
  enum role role;
  int peers[SIDES];
  int64_t bytes;
  int rounds;
  uint64_t out_keys[SIDES], in_keys[SIDES]; /* of the last round's payloads */
};

static inline int burst_sides(const struct burst *burst) {
  return burst->role == ROLE_RING ? SIDES : 1;
}

/* A back end. `run` returns the seconds of the timed rounds, or NaN after a failure of its own,
   and adds to `errors` whatever did not arrive as it should. */
struct carrier {
  double (*run)(void *state, const struct burst *burst, int64_t *errors);
  void *state;
};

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

/* These are for all ranks at once, and give all of them the slowest's seconds for one message. */

/* Ring 0 is in the order of the ranks. The others are random, by their number and the seed. */
double patterns_ring(struct patterns *patterns, int ring, int64_t bytes, struct effort effort);

/* The first ranks * (ranks - 1) pairs are all there are, in an order that spreads any first few. */
double patterns_ping_pong(struct patterns *patterns, int pair, int64_t bytes, struct effort effort);

#endif
