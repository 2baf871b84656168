/* A rank's blocks of the diagonally dominant matrix, on the host and laid out as on its FPGA: row
   after row of contiguous, row-major blocks. */
#ifndef FLOPSMITH_BENCHMARKS_HPL_FPGA_MATRIX_H
#define FLOPSMITH_BENCHMARKS_HPL_FPGA_MATRIX_H

#include "lu/grid.h"
#include "lu/sizes.h"
#include "worker/protocol.h"
#include "worker/values.h"

struct blocked {
  struct grid grid;
  long n, side;       /* of the matrix, and of a block */
  long rows, columns; /* of this rank's blocks */
  uint64_t seed;
  struct values values;
};

/* Returns how many of the first `count` block rows or columns are local, at `place` among
   `places`. */
static inline long blocks_before(long count, int place, int places) {
  return divide_up(count - place, places);
}

/* Returns where a local block starts in the values. */
static inline long blocked_start(const struct blocked *matrix, long row, long column) {
  return (row * matrix->columns + column) * matrix->side * matrix->side;
}

void blocked_generate(const struct blocked *matrix);

/* Validates the factors that the values hold, in which a diagonal block has the inverses of its two
   triangles. All ranks call it together.

   `residual` is HPL's test of a solution. So dominant a diagonal would pass it with whole updates
   missing, so `factor_error` also compares L U x with A x, row by row, where x has zeros. */
enum verdict check_factors(const struct blocked *factors, struct error *error);

#endif
