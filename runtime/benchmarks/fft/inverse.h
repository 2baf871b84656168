/* The validation's own inverse transform: plain radix 2, with nothing of the generated kernels. */
#ifndef FLOPSMITH_BENCHMARKS_FFT_INVERSE_H
#define FLOPSMITH_BENCHMARKS_FFT_INVERSE_H

#include "benchmarks/fft/signal.h"

/* The place of `index` among `count`, a power of two above 1, with its bits reversed. */
static inline int64_t bits_reversed(uint64_t index, int64_t count) {
  index = (index & 0x5555555555555555U) << 1 | (index >> 1 & 0x5555555555555555U);
  index = (index & 0x3333333333333333U) << 2 | (index >> 2 & 0x3333333333333333U);
  index = (index & 0x0F0F0F0F0F0F0F0FU) << 4 | (index >> 4 & 0x0F0F0F0F0F0F0F0FU);
  return (int64_t)(__builtin_bswap64(index) >> (64 - __builtin_ctzll(count)));
}

/* In place and unscaled, from natural to bit-reversed order, also across ranks. Overwrites `spare`,
   which is as large as x. */
int inverse_transform(const struct signal *signal, struct number *x, struct number *spare,
                      struct error *error);

#endif
