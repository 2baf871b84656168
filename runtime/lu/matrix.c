#include "lu/matrix.h"

#include "lu/entries.h"
#include "lu/update.h"

/* A panel is packed where it lies, and needs room for a whole last sliver and for over-reading. */
static long block_size(const struct matrix *matrix, long width) {
  return round_up((matrix->local_rows + update_nr) * width + update_mr, LINE_DOUBLES);
}

struct matrix matrix_allocate(const struct grid *grid, long rows, long columns, long nb, bool has_b,
                              struct arena *arena) {
  struct matrix matrix = {.grid = grid, .rows = rows, .columns = columns, .nb = least(nb, columns)};
  matrix.panels = divide_up(columns, matrix.nb);
  matrix.blocks = matrix.panels + has_b;
  matrix.local_rows = matrix_rows_before(&matrix, rows);
  matrix.stride = block_size(&matrix, matrix.nb);
  const long last = matrix.panels - 1;
  double size = (double)matrix_blocks_before(&matrix, last) * (double)matrix.stride;
  if (matrix_owns_block(&matrix, last))
    size += (double)block_size(&matrix, matrix_width(&matrix, last));
  matrix.a = arena_take(arena, size, sizeof(double));
  matrix.b = arena_take(arena, (double)matrix.local_rows, sizeof(double));
  return matrix;
}

long matrix_rows_before(const struct matrix *matrix, long row) {
  const long nb = matrix->nb, cycle = nb * matrix->grid->p;
  return row / cycle * nb + least(nb, most(0, row % cycle - nb * matrix->grid->row));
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
