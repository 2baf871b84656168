/* What the solver needs from a kernel: templates/c/update.c.in or update_library.c.in.
   Packed L is a sequence of slivers of nr rows, and packed U one of slivers of mr columns. A sliver
   holds its k steps one after another, so row or column i starts a sliver at offset i * k. */
#ifndef FLOPSMITH_LU_UPDATE_H
#define FLOPSMITH_LU_UPDATE_H

extern const char update_description[];
extern const long update_mr, update_nr;

/* The rows of L worth keeping in the last cache, and the columns of U that fit L2 at depth k. */
extern const long update_chunk_rows;
long update_strip_columns(long k);

/* Element (i, p) of L is from[i * across + p * along]. The last sliver is padded. */
void update_pack_lower(long rows, long k, const double *from, long across, long along,
                       double *lower);

/* Row p of U is from[rows[p] * ld]. The last sliver is padded. */
void update_pack_upper(long k, long columns, const double *from, long ld, const long *rows,
                       double *upper);

/* Solves with the unit lower triangle of the packed k x k `top`, in place. Unless `copy` is NULL,
   the solution is written there too, row by row. */
void update_solve(long k, long columns, const double *top, double *upper, double *copy, long ld);

/* C -= L U, for a row-major C. */
void update_multiply(long rows, long columns, long k, const double *lower, const double *upper,
                     double *c, long ldc);

/* C -= A B, for column-major A and C. Element (p, j) of B is b[p * along + j * across], and one of
   the two strides is 1. It may read up to mr - 1 values past a column of A. */
void update_multiply_unpacked(long m, long n, long k, const double *a, long lda, const double *b,
                              long across, long along, double *c, long ldc);

#endif
