#include "lu/entries.h"

#include <stdint.h>

enum { SEED = 100, BATCH = 256 };

/* x -> scale * x + shift, modulo 2^64: some number of steps of the generator. */
struct jump {
  uint64_t scale, shift;
};

static const struct jump STEP = {UINT64_C(6364136223846793005), 1};

static uint64_t advance(struct jump jump, uint64_t state) {
  return jump.scale * state + jump.shift;
}

static struct jump compose(struct jump first, struct jump second) {
  return (struct jump){first.scale * second.scale, advance(second, first.shift)};
}

static struct jump jump_of(uint64_t steps) {
  struct jump total = {1, 0};
  for (struct jump power = STEP; steps > 0; steps >>= 1, power = compose(power, power))
    if (steps & 1)
      total = compose(total, power);
  return total;
}

/* Converting the halves rounds as converting the whole does, without a branch on the top bit. */
static double entry(uint64_t state) {
  return 0.5 - ((double)(uint32_t)(state >> 32) * 0x1p-32 + (double)(uint32_t)state * 0x1p-64);
}

/* The sequence runs down the columns, so a batch of them advances side by side. */
void entries_fill(long height, struct range rows, struct range columns, double *to) {
  const long width = length(columns);
  const struct jump next_column = jump_of(height);
  uint64_t state = advance(jump_of(rows.first + columns.first * height), SEED);
  for (long first = 0; first < width; first += BATCH) {
    const long count = least(BATCH, width - first);
    uint64_t states[BATCH];
    for (long j = 0; j < count; j++, state = advance(next_column, state))
      states[j] = state;
    for (long i = 0; i < length(rows); i++)
      for (long j = 0; j < count; j++) {
        states[j] = advance(STEP, states[j]);
        to[i * width + first + j] = entry(states[j]);
      }
  }
}
