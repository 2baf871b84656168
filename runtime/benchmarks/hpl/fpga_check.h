#ifndef FLOPSMITH_BENCHMARKS_HPL_FPGA_CHECK_H
#define FLOPSMITH_BENCHMARKS_HPL_FPGA_CHECK_H

#include "benchmarks/hpl/fpga_matrix.h"
#include "worker/protocol.h"

/* Validates the factors that the values hold, in which a diagonal block has the inverses of its two
   triangles. All ranks call it together.

   `residual` is HPL's test of a solution. So dominant a diagonal would pass it with whole updates
   missing, so `factor_error` also compares L U x with A x, row by row, where x has zeros. */
enum verdict check_factors(const struct blocked *factors, struct error *error);

#endif
