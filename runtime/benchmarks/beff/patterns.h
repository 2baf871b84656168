/* Rings and ping-pong, timed as HPC Challenge times them, for both back ends. */
#ifndef FLOPSMITH_BENCHMARKS_BEFF_PATTERNS_H
#define FLOPSMITH_BENCHMARKS_BEFF_PATTERNS_H

#include "benchmarks/world.h"

/* A rank sends out[side] to peers[side], and gets in[side] from it. Ping-pong has only LEFT. */
enum { LEFT, RIGHT, SIDES };

enum role { ROLE_RING, ROLE_PING, ROLE_PONG };

/* A burst is one untimed round of messages, then `rounds` timed ones. */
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

/* A back end carries the messages. `run` returns the seconds of the timed rounds, or NaN after a
   failure of its own, and adds to `errors` whatever did not arrive as it should. */
struct carrier {
  double (*run)(void *state, const struct burst *burst, int64_t *errors);
  void *state;
};

/* Measures messages of the argument bytes=, and reports for the natural ring, the random rings and
   ping-pong's mean, least and greatest: microseconds if figure=latency, and otherwise GB/s.
   With curve_sizes= above 0 the mean over sizes follows; then, for each size from one byte and
   doubling, the GB/s of the natural ring, the random rings and ping-pong. */
enum verdict beff_measure(const struct world *world, struct carrier carrier, struct error *error);

#endif
