#include "lu/matrix.h"

#include "lu/entries.h"

long matrix_rows_before(const struct matrix *matrix, long row) {
  return local_count(row, matrix->nb, matrix->grid->row, matrix->grid->p);
}

long matrix_blocks_before(const struct matrix *matrix, long block) {
  return divide_up(block - matrix->grid->column, matrix->grid->q);
}

long matrix_global_row(const struct matrix *matrix, long local_row) {
  const long nb = matrix->nb;
  return (local_row / nb * matrix->grid->p + matrix->grid->row) * nb + local_row % nb;
}

long matrix_global_block(const struct matrix *matrix, long local_block) {
  return local_block * matrix->grid->q + matrix->grid->column;
}

int matrix_row_owner(const struct matrix *matrix, long row) {
  return (int)(row / matrix->nb % matrix->grid->p);
}

bool matrix_owns_block(const struct matrix *matrix, long block) {
  return block % matrix->grid->q == matrix->grid->column;
}

struct range matrix_columns(const struct matrix *matrix, long block) {
  if (block == matrix->panels)
    return (struct range){matrix->columns, matrix->columns + 1};
  return (struct range){block * matrix->nb, least((block + 1) * matrix->nb, matrix->columns)};
}

long matrix_width(const struct matrix *matrix, long block) {
  return length(matrix_columns(matrix, block));
}

double *matrix_block(const struct matrix *matrix, long block) {
  return block == matrix->panels ? matrix->b : matrix->a + block / matrix->grid->q * matrix->stride;
}

void matrix_generate(const struct matrix *matrix, long block, struct range local_rows, double *to) {
  const struct range columns = matrix_columns(matrix, block);
  for (long row = local_rows.first, count; row < local_rows.end; row += count) {
    count = least(local_rows.end - row, matrix->nb - row % matrix->nb);
    const long global = matrix_global_row(matrix, row);
    entries_fill(matrix->rows, (struct range){global, global + count}, columns, to);
    to += count * length(columns);
  }
}
