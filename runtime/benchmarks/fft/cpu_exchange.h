/* The all-to-all exchanges of a transform that ranks share. */
#ifndef FLOPSMITH_BENCHMARKS_FFT_CPU_EXCHANGE_H
#define FLOPSMITH_BENCHMARKS_FFT_CPU_EXCHANGE_H

#include "benchmarks/fft/signal.h"

/* A rank's array is `rows` rows, each of one piece for every rank. One row is contiguous. */
struct pieces {
  struct number *data;
  int64_t rows;
};

/* Piece r of every row goes to rank r, and what comes from rank r fills piece r of every row. */
void exchange(const struct signal *signal, bool pairwise, struct pieces from, struct pieces to);

#endif
