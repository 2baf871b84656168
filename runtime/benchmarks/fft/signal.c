#include "benchmarks/fft/signal.h"

#include "worker/values.h"

#include <math.h>
#include <mpi.h>
#include <stdlib.h>

/* The validation has its own inverse transform, in plain radix 2, and uses no generated code. */

/* Returns the place of `index` among `count`, a power of two above 1, with its bits reversed. */
static inline int64_t bits_reversed(uint64_t index, int64_t count) {
  index = (index & 0x5555555555555555U) << 1 | (index >> 1 & 0x5555555555555555U);
  index = (index & 0x3333333333333333U) << 2 | (index >> 2 & 0x3333333333333333U);
  index = (index & 0x0F0F0F0F0F0F0F0FU) << 4 | (index >> 4 & 0x0F0F0F0F0F0F0F0FU);
  return (int64_t)(__builtin_bswap64(index) >> (64 - __builtin_ctzll(count)));
}

/* The numbers are the coefficients of a polynomial, and the result is its values at the roots of
   unity. Block b holds the remainder modulo z^size - w^2; adding and subtracting w times its upper
   half leaves those modulo z^(size/2) -+ w, which are blocks 2 b and 2 b + 1 of the next level. */

enum { FINE = 1 << 12, SMALL_BLOCK = 1 << 10, MESSAGE = 1 << 20 };

/* A block's w is the product of a fine and a coarse root. */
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

/* Works depth first, so that most levels work in a cache. */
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

/* Does the levels at which the halves of a block are on different ranks. */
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

/* Returns which block of `size`, within its transform, holds this rank's number `index`. */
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

/* Transforms in place and unscaled, from natural to bit-reversed order, also across ranks. It
   overwrites `spare`, which is as large as x. */
static int inverse_transform(const struct signal *signal, struct number *x, struct number *spare,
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

enum { THRESHOLD = 16 };
static const double SHORTEST_SECONDS = 1e-6;

struct signal signal_of(const struct world *world) {
  const bool shared = argument_integer("shared") != 0;
  const int ranks = shared ? world->ranks : 1;
  return (struct signal){.world = world,
                         .length = argument_integer("length"),
                         .count = argument_integer("n") / ranks,
                         .ranks = ranks,
                         .rank = shared ? world->rank : 0,
                         .seed = world->seed + (shared ? 0 : world->rank),
                         .epsilon = 0x1p-53};
}

/* Both parts are in [0, 1), as in HPC Challenge: its threshold is for errors of that scale. */
static struct number input_at(const struct signal *signal, int64_t index) {
  return (struct number){(double)(int64_t)(random_bits(signal->seed, 2 * index) >> 11) * 0x1p-53,
                         (double)(int64_t)(random_bits(signal->seed, 2 * index + 1) >> 11) *
                             0x1p-53};
}

void signal_fill(const struct signal *signal, struct number *input) {
#pragma omp parallel for schedule(static)
  for (int64_t i = 0; i < signal->count; i++)
    input[i] = input_at(signal, signal->rank * signal->count + i);
}

void signal_erase(const struct signal *signal, struct number *output) {
#pragma omp parallel for schedule(static)
  for (int64_t i = 0; i < signal->count; i++)
    output[i] = (struct number){NAN, NAN};
}

/* Changes with any bit of the output, and with its order. */
static uint64_t digest_of(const struct signal *signal, const struct number *output) {
  uint64_t digest = 0;
#pragma omp parallel for schedule(static) reduction(+ : digest)
  for (int64_t i = 0; i < signal->count; i++) {
    const union {
      struct number number;
      uint64_t bits[2];
    } x = {output[i]};
    const uint64_t mixed = (x.bits[0] * 0x9E3779B97F4A7C15U + x.bits[1]) * (2 * i + 1);
    digest += mixed ^ mixed >> 32;
  }
  return digest;
}

/* Returns the GFLOP/s of all ranks together where they share a transform, and else their mean. */
static double rate_of(const struct signal *signal, double seconds) {
  const struct world *world = signal->world;
  const double gflop = 5e-9 * (double)signal->count * log2((double)signal->length);
  return signal->ranks > 1 ? gflop * signal->ranks / world_max(world, seconds)
                           : world_sum(world, gflop / seconds) / world->ranks;
}

/* Returns the largest difference from the input. x is `length` times too large, and each of its
   transforms is in bit-reversed order. */
static double largest_error(const struct signal *signal, const struct number *x) {
  const double scale = 1 / (double)signal->length;
  double largest = 0;
#pragma omp parallel for schedule(static) reduction(max : largest)
  for (int64_t i = 0; i < signal->count; i++) {
    const int64_t index = signal->rank * signal->count + i, within = index & (signal->length - 1);
    const struct number x0 =
        input_at(signal, index - within + bits_reversed(within, signal->length));
    const double re = x[i].re * scale - x0.re, im = x[i].im * scale - x0.im;
    const double square = isnan(re + im) ? INFINITY : re * re + im * im;
    largest = square > largest ? square : largest;
  }
  return sqrt(largest);
}

static enum verdict validate(const struct signal *signal, struct number *output,
                             struct number *spare, struct error *error) {
  if (inverse_transform(signal, output, spare, error) != 0)
    return VERDICT_MEMORY;
  const double largest = world_max(signal->world, largest_error(signal, output));
  report_fact("max_error", largest);
  const double residual = largest / (signal->epsilon * log((double)signal->length));
  return report_check("residual", residual, THRESHOLD, error);
}

enum verdict signal_measure(const struct signal *signal, timer *seconds_each, void *job,
                            struct number *output, struct number *spare, struct error *error) {
  const struct world *world = signal->world;
  const double warm_up = seconds_each(job, 1);
  if (isnan(warm_up))
    return VERDICT_UNUSABLE;
  const double quickest = fmax(-world_max(world, -warm_up), SHORTEST_SECONDS);
  const int64_t calls = 1 + (int64_t)(argument_number("sample_seconds") / quickest);
  const uint64_t digest = digest_of(signal, output);
  int differing = 0;
  for (int sample = 0; sample < world->samples; sample++) {
    const double seconds = seconds_each(job, calls);
    if (isnan(seconds))
      return VERDICT_UNUSABLE;
    report_rate(0, rate_of(signal, seconds));
    differing += digest_of(signal, output) != digest;
  }
  const enum verdict verdict = validate(signal, output, spare, error);
  if (verdict != VERDICT_OK)
    return verdict;
  return report_check("differing_samples", world_max(world, differing), 0, error);
}
