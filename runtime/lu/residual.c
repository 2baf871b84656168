/* HPL's test of a solution, on freshly generated entries and with none of the kernel's code. */
#include "lu/solver.h"

#include <math.h>
#include <string.h>

enum { NORM_RESIDUAL, NORM_A, NORM_X, NORM_B, NORMS };

static const double EPSILON = 0x1p-53;

/* A NaN counts as infinite, because comparisons and MPI_MAX would drop it. */
static double largest(double so_far, const double *values, long count) {
  for (long i = 0; i < count; i++)
    so_far = isnan(values[i]) ? INFINITY : fmax(so_far, fabs(values[i]));
  return so_far;
}

/* Adds a block column's part of A x to `sums`, and of each row's 1-norm to `more_sums`. */
static void add_block(const struct solver *solver, long local_block, struct range rows,
                      double *entries) {
  const struct matrix *matrix = &solver->matrix;
  const long block = matrix_global_block(matrix, local_block), width = matrix_width(matrix, block);
  const double *x = solver->x + local_block * matrix->nb;
  matrix_generate(matrix, block, rows, entries);
  for (long i = rows.first; i < rows.end; i++, entries += width) {
    double product = 0, norm = 0;
#pragma omp simd reduction(+ : product, norm)
    for (long j = 0; j < width; j++) {
      product += entries[j] * x[j];
      norm += fabs(entries[j]);
    }
    solver->sums[i] += product;
    solver->more_sums[i] += norm;
  }
}

static void multiply_rows(const struct solver *solver, int thread) {
  const struct matrix *matrix = &solver->matrix;
  const struct range mine =
      team_share(&solver->team, thread, (struct range){0, matrix->local_rows}, LINE_DOUBLES);
  for (long i = mine.first; i < mine.end; i++)
    solver->sums[i] = solver->more_sums[i] = 0;
  for (long first = mine.first; first < mine.end; first += solver->scratch_rows)
    for (long local = 0; local < matrix_blocks_before(matrix, matrix->panels); local++)
      add_block(solver, local, (struct range){first, least(first + solver->scratch_rows, mine.end)},
                solver_scratch(solver, thread));
}

static double largest_of_x(const struct solver *solver) {
  const struct matrix *matrix = &solver->matrix;
  double norm = 0;
  for (long local = 0; local < matrix_blocks_before(matrix, matrix->panels); local++)
    norm = largest(norm, solver->x + local * matrix->nb,
                   matrix_width(matrix, matrix_global_block(matrix, local)));
  return norm;
}

static struct check scaled_residual(const struct solver *solver) {
  const struct matrix *matrix = &solver->matrix;
  const int rows = (int)matrix->local_rows;
  MPI_Allreduce(MPI_IN_PLACE, solver->sums, rows, MPI_DOUBLE, MPI_SUM, solver->grid->across);
  MPI_Allreduce(MPI_IN_PLACE, solver->more_sums, rows, MPI_DOUBLE, MPI_SUM, solver->grid->across);
  matrix_generate(matrix, matrix->panels, (struct range){0, rows}, matrix->b);
  for (long i = 0; i < rows; i++)
    solver->sums[i] -= matrix->b[i];
  double norms[NORMS] = {[NORM_RESIDUAL] = largest(0, solver->sums, rows),
                         [NORM_A] = largest(0, solver->more_sums, rows),
                         [NORM_X] = largest_of_x(solver),
                         [NORM_B] = largest(0, matrix->b, rows)};
  MPI_Allreduce(MPI_IN_PLACE, norms, NORMS, MPI_DOUBLE, MPI_MAX, solver->grid->all);
  const double scale = (norms[NORM_A] * norms[NORM_X] + norms[NORM_B]) * (double)matrix->rows;
  return (struct check){.residual =
                            isfinite(scale) ? norms[NORM_RESIDUAL] / (EPSILON * scale) : NAN,
                        .norm_residual = norms[NORM_RESIDUAL],
                        .norm_a = norms[NORM_A],
                        .norm_x = norms[NORM_X],
                        .norm_b = norms[NORM_B]};
}

double residual_of_solution(struct solver *solver, int thread) {
  multiply_rows(solver, thread);
  team_barrier(&solver->team);
  if (thread != 0)
    return 0;
  solver->check = scaled_residual(solver);
  return solver->check.residual;
}

/* The sums go into `top`, which the factorization no longer needs. */
static double largest_column_sum(const struct solver *solver, long block) {
  const struct matrix *matrix = &solver->matrix;
  const long width = matrix_width(matrix, block);
  double *sums = memset(solver->top, 0, width * sizeof(double));
  double *entries = solver_scratch(solver, 0);
  for (long row = 0; row < matrix->local_rows; row++) {
    matrix_generate(matrix, block, (struct range){row, row + 1}, entries);
    for (long j = 0; j < width; j++)
      sums[j] += fabs(entries[j]);
  }
  MPI_Allreduce(MPI_IN_PLACE, sums, (int)width, MPI_DOUBLE, MPI_SUM, solver->grid->down);
  return largest(0, sums, width);
}

void residual_one_norms(const struct solver *solver, struct check *check) {
  const struct matrix *matrix = &solver->matrix;
  double of_a = 0, of_x = 0;
  for (long local = 0; local < matrix_blocks_before(matrix, matrix->panels); local++) {
    const long block = matrix_global_block(matrix, local);
    of_a = fmax(of_a, largest_column_sum(solver, block));
    for (long j = 0; j < matrix_width(matrix, block); j++)
      of_x += fabs(solver->x[local * matrix->nb + j]);
  }
  MPI_Allreduce(&of_a, &check->one_norm_a, 1, MPI_DOUBLE, MPI_MAX, solver->grid->across);
  MPI_Allreduce(&of_x, &check->one_norm_x, 1, MPI_DOUBLE, MPI_SUM, solver->grid->across);
}
