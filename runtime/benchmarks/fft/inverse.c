/* The numbers are the coefficients of a polynomial, and the result is its values at the roots of
   unity. Block b holds the remainder modulo z^size - w^2; adding and subtracting w times its upper
   half leaves those modulo z^(size/2) -+ w, which are blocks 2 b and 2 b + 1 of the next level. */
#include "benchmarks/fft/inverse.h"

#include <math.h>
#include <mpi.h>
#include <stdlib.h>

enum { FINE = 1 << 12, SMALL_BLOCK = 1 << 10, MESSAGE = 1 << 20 };

/* A block's w is the product of one from each. */
struct roots {
  struct number fine[FINE], coarse[];
};

static struct number product(struct number a, struct number b) {
  return (struct number){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

static struct number exact_root(int64_t block) {
  const long double angle = M_PIl * bits_reversed(block, INT64_C(1) << 52) * 0x1p-52L;
  return (struct number){(double)cosl(angle), (double)sinl(angle)};
}

static struct number root_of(const struct roots *roots, uint64_t block) {
  return product(roots->coarse[block / FINE], roots->fine[block % FINE]);
}

static inline void halve(struct number *x, int64_t half, int64_t count, struct number w) {
  for (int64_t i = 0; i < count; i++) {
    const struct number a = x[i], b = product(x[i + half], w);
    x[i] = (struct number){a.re + b.re, a.im + b.im};
    x[i + half] = (struct number){a.re - b.re, a.im - b.im};
  }
}

/* Depth first, so that most levels work in a cache. */
static void finish_block(const struct roots *roots, struct number *x, int64_t size, int64_t block) {
  if (size > SMALL_BLOCK) {
    halve(x, size / 2, size / 2, root_of(roots, block));
    finish_block(roots, x, size / 2, 2 * block);
    finish_block(roots, x + size / 2, size / 2, 2 * block + 1);
    return;
  }
  for (int64_t blocks = 1, half = size / 2; half > 0; blocks *= 2, half /= 2)
    for (int64_t b = 0; b < blocks; b++)
      halve(x + 2 * half * b, half, half, root_of(roots, block * blocks + b));
}

/* The levels at which the halves of a block are on different ranks. */
static void halve_across_ranks(const struct signal *signal, const struct roots *roots,
                               struct number *x, struct number *theirs) {
  const int piece = signal->count < MESSAGE ? (int)signal->count : MESSAGE;
  for (int apart = signal->ranks / 2; apart > 0; apart /= 2) {
    const int other = signal->rank ^ apart;
    for (int64_t i = 0; i < signal->count; i += piece)
      MPI_Sendrecv(x + i, 2 * piece, MPI_DOUBLE, other, 0, theirs + i, 2 * piece, MPI_DOUBLE, other,
                   0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    const struct number w = root_of(roots, signal->rank / (2 * apart));
    const bool is_upper = other < signal->rank;
    const struct number *lower = is_upper ? theirs : x, *upper = is_upper ? x : theirs;
    const double sign = is_upper ? -1 : 1;
#pragma omp parallel for schedule(static)
    for (int64_t i = 0; i < signal->count; i++) {
      const struct number b = product(upper[i], w);
      x[i] = (struct number){lower[i].re + sign * b.re, lower[i].im + sign * b.im};
    }
  }
}

/* Of the block of `size` that holds this rank's number `index`, within its transform. */
static int64_t block_at(const struct signal *signal, int64_t index, int64_t size) {
  return (signal->rank * signal->count + index) % signal->length / size;
}

/* The threads share each level until there are blocks enough for them all. */
static void halve_within_rank(const struct signal *signal, const struct roots *roots,
                              struct number *x) {
  int64_t size = signal->length / signal->ranks;
  for (; size > SMALL_BLOCK && signal->count / size < 4L * signal->world->threads; size /= 2) {
#pragma omp parallel for schedule(static)
    for (int64_t pair = 0; pair < signal->count / 2; pair += SMALL_BLOCK) {
      const int64_t i = pair / (size / 2) * size + pair % (size / 2);
      halve(x + i, size / 2, SMALL_BLOCK, root_of(roots, block_at(signal, i, size)));
    }
  }
#pragma omp parallel for schedule(static)
  for (int64_t i = 0; i < signal->count; i += size)
    finish_block(roots, x + i, size, block_at(signal, i, size));
}

int inverse_transform(const struct signal *signal, struct number *x, struct number *spare,
                      struct error *error) {
  const int64_t coarse = signal->length / 2 / FINE + 1;
  struct roots *roots = malloc(sizeof *roots + coarse * sizeof *roots->coarse);
  if (!roots)
    return error_set(error, "cannot allocate the roots of the inverse transform");
  for (int64_t block = 0; block < FINE; block++)
    roots->fine[block] = exact_root(block);
#pragma omp parallel for schedule(static)
  for (int64_t i = 0; i < coarse; i++)
    roots->coarse[i] = exact_root(i * FINE);
  halve_across_ranks(signal, roots, x, spare);
  halve_within_rank(signal, roots, x);
  free(roots);
  return 0;
}
