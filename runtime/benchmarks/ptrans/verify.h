/* PTRANS's inputs, rate and validation, for both back ends. */
#ifndef FLOPSMITH_BENCHMARKS_PTRANS_VERIFY_H
#define FLOPSMITH_BENCHMARKS_PTRANS_VERIFY_H

#include "benchmarks/ptrans/layout.h"
#include "benchmarks/world.h"

enum operand { OPERAND_A, OPERAND_B };

/* Returns the grid of the arguments n, nb, p and q, in which each rank is `members` neighbours in a
   row. */
struct grid ptrans_grid(int members);

/* Writes random elements that depend on the seed and on their place in the whole matrix. */
void ptrans_fill(const struct world *world, const struct grid *grid, const struct share *share,
                 enum operand operand, double *values);

/* The greatest difference of `a` from what `runs` times A = A^T + B must give; NaN for any NaN. */
double ptrans_difference(const struct world *world, const struct grid *grid,
                         const struct share *share, int runs, const double *a);

/* All ranks call these together, each with its own figure. */
void ptrans_report_rate(const struct world *world, const struct grid *grid, double seconds);
enum verdict ptrans_judge(const struct world *world, const struct grid *grid, double difference,
                          struct error *error);

#endif
