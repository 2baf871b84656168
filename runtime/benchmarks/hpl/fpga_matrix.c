#include "benchmarks/hpl/fpga_matrix.h"

/* The others in a row add up to less than n / 2. */
double blocked_entry(const struct blocked *matrix, long i, long j) {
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
