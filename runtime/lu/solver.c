#include "lu/solver.h"

#include "lu/pivot.h"
#include "lu/update.h"

#include <string.h>

/* search/benchmarks/hpl/memory.lua follows the sizes in this file. */
enum { PANEL_BLOCK_ROWS = 240, SECTION_COLUMNS = 2048 };

static double *take_doubles(struct arena *arena, long rows, long columns) {
  return arena_take(arena, (double)rows * (double)columns, sizeof(double));
}

static struct transfer take_transfer(struct arena *arena, int group_size) {
  const double capacity = (double)schedule_capacity(group_size);
  return (struct transfer){.schedule = {arena_take(arena, capacity, sizeof(struct message)), 0}};
}

static void allocate_panels(struct solver *solver, struct arena *arena) {
  const struct matrix *matrix = &solver->matrix;
  const int q = solver->grid->q;
  solver->depth = q == 1 ? 0 : least(solver->test.depth, matrix->panels - 1);
  const long live = solver->depth + 1;
  solver->panels = arena_take(arena, (double)live, sizeof(struct panel));
  for (long index = 0; index < live; index++) {
    struct panel panel = {.head = take_doubles(arena, panel_head_rows(matrix->nb), matrix->nb)};
    panel.head_transfer = take_transfer(arena, q);
    panel.lower_transfer = take_transfer(arena, q);
    if (solver->panels)
      solver->panels[index] = panel;
  }
  solver->foreign_count = live - live / q;
  solver->foreign_size = matrix->stride;
  solver->foreign = take_doubles(arena, solver->foreign_count, solver->foreign_size);
}

static void allocate_factoring(struct solver *solver, struct arena *arena) {
  const long nb = solver->matrix.nb, threads = solver->team.size, unit = panel_row_unit();
  /* An odd number of lines keeps the rows out of each other's cache sets. */
  solver->top_ld = (divide_up(nb, LINE_DOUBLES) | 1) * LINE_DOUBLES;
  solver->top = take_doubles(arena, nb * solver->top_ld + update_mr, 1);
  solver->scratch_rows = most(1, PANEL_BLOCK_ROWS / unit) * unit;
  solver->scratch = take_doubles(arena, threads * solver->scratch_rows, nb);
  solver->candidates = arena_take(arena, (double)threads, sizeof(struct candidate));
  solver->offers = take_doubles(arena, 2, pivot_offer_size(nb));
}

static void allocate_updating(struct solver *solver, struct arena *arena) {
  const struct matrix *matrix = &solver->matrix;
  const long nb = matrix->nb;
  solver->section_blocks =
      least(most(1, SECTION_COLUMNS / solver->test.nb), divide_up(matrix->blocks, solver->grid->q));
  solver->upper = take_doubles(arena, nb, solver->section_blocks * round_up(nb, update_mr));
  if (solver->grid->p > 1)
    solver->swapped = take_doubles(arena, 2 * nb, solver->section_blocks * nb);
  solver->plan = swap_plan_allocate(nb, solver->grid->p, arena);
  solver->swap_transfer = take_transfer(arena, solver->grid->p);
}

void solver_allocate(struct solver *solver, const struct grid *grid, const struct test *test,
                     int threads, struct arena *arena) {
  *solver = (struct solver){.team.size = threads, .test = *test, .grid = grid};
  arena->used = 0;
  solver->matrix = matrix_allocate(grid, test->rows, test->columns, test->nb, test->has_b, arena);
  const struct matrix *matrix = &solver->matrix;
  allocate_panels(solver, arena);
  allocate_factoring(solver, arena);
  allocate_updating(solver, arena);
  solver->x = take_doubles(arena, divide_up(matrix->panels, grid->q), matrix->nb);
  solver->sums = take_doubles(arena, matrix->local_rows, 1);
  solver->more_sums = take_doubles(arena, matrix->local_rows, 1);
}

double solver_bytes(const struct grid *grid, const struct test *test, int threads) {
  struct solver solver;
  struct arena counter = {0};
  if (grid->member && test->rows > 0)
    solver_allocate(&solver, grid, test, threads, &counter);
  return counter.used;
}

double *solver_scratch(const struct solver *solver, int thread) {
  return solver->scratch + thread * solver->scratch_rows * solver->matrix.nb;
}

static void touch(const struct solver *solver, int thread, double *buffer, long size) {
  const struct range part = team_share(&solver->team, thread, (struct range){0, size}, 1);
  memset(buffer + part.first, 0, length(part) * sizeof(double));
}

/* Also touches the large buffers, so that no page is first met while the clock runs. */
void solver_generate(struct solver *solver, int thread) {
  const struct matrix *matrix = &solver->matrix;
  const long section_size = solver->section_blocks * matrix->nb * matrix->nb;
  const struct range rows =
      team_share(&solver->team, thread, (struct range){0, matrix->local_rows}, 1);
  for (long block = solver->grid->column; block < matrix->blocks; block += solver->grid->q)
    matrix_generate(matrix, block, rows,
                    matrix_block(matrix, block) + rows.first * matrix_width(matrix, block));
  touch(solver, thread, solver->foreign, solver->foreign_count * solver->foreign_size);
  touch(solver, thread, solver->upper, section_size);
  if (solver->swapped)
    touch(solver, thread, solver->swapped, 2 * section_size);
  memset(solver_scratch(solver, thread), 0, solver->scratch_rows * matrix->nb * sizeof(double));
  team_barrier(&solver->team);
}
