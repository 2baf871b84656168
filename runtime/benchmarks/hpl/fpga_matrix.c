#include "benchmarks/hpl/fpga_matrix.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Returns an entry of the whole matrix, rounded to its type. The diagonal dominates, since the
   other entries of a row add up to less than n / 2. */
static double blocked_entry(const struct blocked *matrix, long i, long j) {
  const double random = (double)(int64_t)random_bits(matrix->seed, i * matrix->n + j) * 0x1p-64;
  const double entry = i == j ? 0.5 * (double)matrix->n + 1 + random : random;
  return matrix->values.is_float ? (float)entry : entry;
}

void blocked_generate(const struct blocked *matrix) {
  const long side = matrix->side;
  for (long row = 0; row < matrix->rows; row++)
    for (long column = 0; column < matrix->columns; column++) {
      const long i = (row * matrix->grid.p + matrix->grid.row) * side;
      const long j = (column * matrix->grid.q + matrix->grid.column) * side;
      for (long at = 0; at < side * side; at++)
        values_set(matrix->values, blocked_start(matrix, row, column) + at,
                   blocked_entry(matrix, i + at / side, j + at % side));
    }
}

/* Every rank has whole vectors, in more precision than the matrix. */
typedef long double wide;

enum triangle { LOWER, UPPER };
enum { RESIDUAL_LIMIT = 16, FACTOR_ERROR_LIMIT = 8 };

struct vectors {
  wide *x, *y, *product, *scale;
};

static void add_up(const struct blocked *m, wide *vector, long count) {
  MPI_Allreduce(MPI_IN_PLACE, vector, (int)count, MPI_LONG_DOUBLE, MPI_SUM, m->grid.all);
}

/* Adds to `sums` what this rank's blocks beside the diagonal give of a block row of the product. */
static void add_beside(const struct blocked *m, enum triangle triangle, long block, const wide *x,
                       wide *sums) {
  const struct grid *grid = &m->grid;
  if (block % grid->p != grid->row)
    return;
  const long first = triangle == LOWER ? 0 : blocks_before(block + 1, grid->column, grid->q);
  const long end = triangle == LOWER ? blocks_before(block, grid->column, grid->q) : m->columns;
  for (long column = first; column < end; column++) {
    const long start = blocked_start(m, block / grid->p, column);
    const wide *part = x + (column * grid->q + grid->column) * m->side;
    for (long i = 0; i < m->side; i++) {
      wide sum = 0;
      for (long j = 0; j < m->side; j++)
        sum += values_get(m->values, start + i * m->side + j) * part[j];
      sums[i] += sum;
    }
  }
}

static bool has_diagonal(const struct blocked *m, long block) {
  return block % m->grid.p == m->grid.row && block % m->grid.q == m->grid.column;
}

/* Multiplies x in place by the inverse that a diagonal block holds, or else solves with it. */
static void use_inverse(const struct blocked *m, enum triangle triangle, long block, bool solves,
                        wide *x) {
  const long side = m->side, start = blocked_start(m, block / m->grid.p, block / m->grid.q);
  for (long step = 0; step < side; step++) {
    const long i = (triangle == LOWER) == solves ? step : side - 1 - step;
    wide sum = 0;
    for (long j = triangle == LOWER ? 0 : i + 1; j < (triangle == LOWER ? i : side); j++)
      sum += values_get(m->values, start + i * side + j) * x[j];
    const wide diagonal = triangle == LOWER ? 1 : values_get(m->values, start + i * side + i);
    x[i] = solves ? (x[i] - sum) / diagonal : diagonal * x[i] + sum;
  }
}

static void multiply(const struct blocked *m, enum triangle triangle, const wide *x, wide *to) {
  memset(to, 0, m->n * sizeof *to);
  for (long block = 0; block < m->n / m->side; block++) {
    wide *part = to + block * m->side;
    if (has_diagonal(m, block)) {
      memcpy(part, x + block * m->side, m->side * sizeof *part);
      use_inverse(m, triangle, block, true, part);
    }
    add_beside(m, triangle, block, x, part);
  }
  add_up(m, to, m->n);
}

/* Solves with a triangle in place. `sums` has room for a block's side. */
static void solve(const struct blocked *m, enum triangle triangle, wide *x, wide *sums) {
  const long blocks = m->n / m->side;
  for (long step = 0; step < blocks; step++) {
    const long block = triangle == LOWER ? step : blocks - 1 - step;
    wide *part = x + block * m->side;
    memset(sums, 0, m->side * sizeof *sums);
    add_beside(m, triangle, block, x, sums);
    add_up(m, sums, m->side);
    for (long i = 0; i < m->side; i++)
      part[i] = has_diagonal(m, block) ? part[i] - sums[i] : 0;
    if (has_diagonal(m, block))
      use_inverse(m, triangle, block, false, part);
    add_up(m, part, m->side);
  }
}

/* Computes A x from fresh entries. `scale` gets the sum of each row's magnitudes, or else of the
   squares of its products, with no entry counting for less than a typical one. */
static void multiply_entries(const struct blocked *m, struct vectors v, bool has_squares) {
  const int ranks = m->grid.p * m->grid.q, rank = m->grid.row * m->grid.q + m->grid.column;
  for (long i = 0; i < m->n; i++) {
    wide product = 0, scale = 0;
    for (long j = 0; i % ranks == rank && j < m->n; j++) {
      const wide entry = blocked_entry(m, i, j);
      product += entry * v.x[j];
      scale += has_squares ? (entry * entry + 1.0 / 12) * v.x[j] * v.x[j] : fabsl(entry);
    }
    v.product[i] = product;
    v.scale[i] = scale;
  }
  add_up(m, v.product, m->n);
  add_up(m, v.scale, m->n);
}

/* Returns the larger magnitude, or NaN if either is one. */
static wide greater(wide so_far, wide value) {
  return isnan(so_far) || fabsl(value) <= so_far ? so_far : fabsl(value);
}

static uint64_t random_of(const struct blocked *m, long vector, long i) {
  return random_bits(m->seed, (m->n + vector) * m->n + i);
}

static double residual(const struct blocked *m, struct vectors v) {
  wide *b = v.y, difference = 0, norm_a = 0, norm_x = 0, norm_b = 0;
  for (long i = 0; i < m->n; i++)
    v.x[i] = b[i] = (wide)(int64_t)random_of(m, 0, i) * 0x1p-64;
  solve(m, LOWER, v.x, v.product);
  solve(m, UPPER, v.x, v.product);
  multiply_entries(m, v, false);
  for (long i = 0; i < m->n; i++) {
    difference = greater(difference, v.product[i] - b[i]);
    norm_a = greater(norm_a, v.scale[i]);
    norm_x = greater(norm_x, v.x[i]);
    norm_b = greater(norm_b, b[i]);
  }
  return (double)(difference / (values_epsilon(m->values) * (norm_a * norm_x + norm_b) * m->n));
}

/* Compares L U x with A x. Where x is zero, the large diagonal cannot hide an error, so each half
   zeroes other rows. The unit is a random walk of an entry's roundings: one for each pivot of a
   block, and one for each block. */
static double factor_error(const struct blocked *m, struct vectors v, unsigned half) {
  for (long i = 0; i < m->n; i++) {
    const bool is_zero = (random_of(m, 1, i / 2) + i) % 2 == half;
    const wide random = (wide)(int64_t)random_of(m, 2, i) * 0x1p-64;
    v.x[i] = is_zero ? 0 : random + copysignl(0.5, random);
  }
  multiply_entries(m, v, true);
  multiply(m, UPPER, v.x, v.y);
  multiply(m, LOWER, v.y, v.x);
  const long roundings = m->side + m->n / m->side;
  wide worst = 0;
  for (long i = 0; i < m->n; i++)
    worst = greater(worst, (v.x[i] - v.product[i]) / sqrtl(roundings * v.scale[i]));
  return (double)(worst / values_epsilon(m->values));
}

enum verdict check_factors(const struct blocked *factors, struct error *error) {
  const long n = factors->n;
  wide *room = calloc(4 * n, sizeof *room);
  if (!room) {
    error_set(error, "out of memory");
    return VERDICT_MEMORY;
  }
  const struct vectors v = {room, room + n, room + 2 * n, room + 3 * n};
  enum verdict verdict = report_check("residual", residual(factors, v), RESIDUAL_LIMIT, error);
  for (unsigned half = 0; half < 2 && verdict == VERDICT_OK; half++)
    verdict =
        report_check("factor_error", factor_error(factors, v, half), FACTOR_ERROR_LIMIT, error);
  free(room);
  return verdict;
}
