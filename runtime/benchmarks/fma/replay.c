#include "benchmarks/fma/replay.h"

#include "worker/values.h"

#include <math.h>

static const double LEAST_NORMAL_HALF = 0x1p-14;
enum { HALF_FRACTION_BITS = 10 };

/* To the nearest number of that precision, ties to even. */
static double rounded(double value, enum precision precision) {
  if (precision != PRECISION_HALF)
    return precision == PRECISION_FLOAT ? (float)value : value;
  const int unit = ilogb(fmax(fabs(value), LEAST_NORMAL_HALF)) - HALF_FRACTION_BITS;
  return ldexp(rint(ldexp(value, -unit)), unit);
}

/* Double holds a step in half exactly, and rounds a sum of floats as float itself would. */
static double step(double x, double c, enum precision precision, bool fused) {
  if (!fused)
    return rounded(rounded(x * x, precision) + c, precision);
  return precision == PRECISION_FLOAT ? fmaf((float)x, (float)x, (float)c)
                                      : rounded(fma(x, x, c), precision);
}

static double between(double low, double high, uint64_t seed, int index) {
  return low + (high - low) * (double)random_bits(seed, index) * 0x1p-64;
}

void replay_run(struct replay *replay, enum precision precision, uint64_t seed, int64_t steps,
                bool fused) {
  replay->precision = precision;
  /* Nearly all of these constants give chaos, and none lets x leave [-2, 2]. */
  for (int c = 0; c < REPLAY_CONSTANTS; c++)
    replay->constants[c] = rounded(between(-1.98, -1.82, seed, c), precision);
  for (int s = 0; s < REPLAY_STARTS; s++) {
    replay->starts[s] = rounded(between(0.1, 1, seed, REPLAY_CONSTANTS + s), precision);
    double *x = replay->ends[s];
    for (int c = 0; c < REPLAY_CONSTANTS; c++)
      x[c] = replay->starts[s];
    for (int64_t i = 0; i < steps; i++)
      for (int c = 0; c < REPLAY_CONSTANTS; c++)
        x[c] = step(x[c], replay->constants[c], precision, fused);
  }
}

bool replay_agrees(const struct replay *replay, int start, int constant, double found) {
  const double end = replay->ends[start][constant];
  return found == end ||
         (replay->precision == PRECISION_HALF && found == 0 && fabs(end) < LEAST_NORMAL_HALF);
}
