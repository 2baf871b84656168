/* The host's replay of the chains x = x * x + c. Every chain has one of a few starts and constants,
   so that millions can be checked at the cost of a few hundred. */
#ifndef FLOPSMITH_BENCHMARKS_FMA_REPLAY_H
#define FLOPSMITH_BENCHMARKS_FMA_REPLAY_H

#include <stdbool.h>
#include <stdint.h>

enum { REPLAY_STARTS = 16, REPLAY_CONSTANTS = 8 };

enum precision { PRECISION_HALF, PRECISION_FLOAT, PRECISION_DOUBLE };

struct replay {
  enum precision precision;
  double starts[REPLAY_STARTS], constants[REPLAY_CONSTANTS];
  double ends[REPLAY_STARTS][REPLAY_CONSTANTS];
};

/* Draws starts and constants from the seed, and finds the ends. Without `fused`, the product is
   rounded before the sum. */
void replay_run(struct replay *replay, enum precision precision, uint64_t seed, int64_t steps,
                bool fused);

/* Bit for bit, but for a subnormal half, which a device may flush to zero. */
bool replay_agrees(const struct replay *replay, int start, int constant, double found);

#endif
