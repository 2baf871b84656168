/* A rank's part of [A | b]. Each block column is contiguous and row-major, so that rows are swapped
   by plain copies. b is a block column of its own, numbered after those of A. */
#ifndef FLOPSMITH_LU_MATRIX_H
#define FLOPSMITH_LU_MATRIX_H

#include "lu/arena.h"
#include "lu/grid.h"
#include "lu/sizes.h"

struct matrix {
  const struct grid *grid;
  long rows, columns, nb;
  long panels, blocks; /* block columns of A, and with b where there is one */
  long local_rows;
  long stride; /* from one local block column of A to the next */
  double *a, *b;
};

/* Returns how many of the first `row` rows, or of the first `block` block columns, are local. */
long matrix_rows_before(const struct matrix *matrix, long row);
long matrix_blocks_before(const struct matrix *matrix, long block);

long matrix_global_row(const struct matrix *matrix, long local_row);
long matrix_global_block(const struct matrix *matrix, long local_block);
int matrix_row_owner(const struct matrix *matrix, long row);
bool matrix_owns_block(const struct matrix *matrix, long block);

/* These take a block's global number. */
struct range matrix_columns(const struct matrix *matrix, long block);
long matrix_width(const struct matrix *matrix, long block);
double *matrix_block(const struct matrix *matrix, long block);

/* Writes the entries that these local rows of a block column have before factoring. */
void matrix_generate(const struct matrix *matrix, long block, struct range local_rows, double *to);

#endif
