#include "lu/swap_plan.h"

struct swap_plan swap_plan_allocate(long nb, int p, struct arena *arena) {
  struct swap_plan plan = {0};
  plan.outgoing.list = arena_take(arena, 2 * (double)nb, sizeof(struct row_copy));
  plan.upper_rows = arena_take(arena, (double)nb, sizeof(long));
  plan.incoming.list = arena_take(arena, (double)nb, sizeof(struct row_copy));
  plan.bounds = arena_take(arena, p + 1, sizeof(long));
  plan.sources = arena_take(arena, (double)nb, sizeof(long));
  plan.fillers = arena_take(arena, (double)nb, sizeof(long));
  return plan;
}

/* Returns where the plan notes which row now lies at `row`, just before swap number `swap`. */
static long *occupant(struct swap_plan *plan, struct range top, long swap, long row) {
  if (row < top.end)
    return &plan->sources[row - top.first];
  for (long earlier = 0; earlier < swap; earlier++)
    if (plan->sources[earlier] == row)
      return &plan->fillers[earlier];
  plan->fillers[swap] = row;
  return &plan->fillers[swap];
}

static void trace_rows(struct swap_plan *plan, struct range top, const double *pivots) {
  for (long i = 0; i < length(top); i++)
    plan->sources[i] = top.first + i;
  for (long i = 0; i < length(top); i++) {
    long *other = occupant(plan, top, i, (long)pivots[i]);
    const long pivot = *other;
    *other = plan->sources[i];
    plan->sources[i] = pivot;
  }
}

static void add(struct row_copies *copies, long from, long to) {
  copies->list[copies->count++] = (struct row_copy){from, to};
}

static void plan_in_place(struct swap_plan *plan, struct range top) {
  for (long i = 0; i < length(top); i++) {
    plan->upper_rows[i] = plan->sources[i];
    if (plan->sources[i] >= top.end)
      add(&plan->incoming, plan->fillers[i], plan->sources[i]);
  }
}

static void plan_row(struct swap_plan *plan, const struct matrix *matrix, struct range top, long i,
                     long slot) {
  const long source = plan->sources[i], filler_slot = length(top) + slot;
  const bool leaves_gap = source >= top.end;
  plan->upper_rows[i] = slot;
  if (matrix_row_owner(matrix, source) == matrix->grid->row) {
    add(&plan->outgoing, matrix_rows_before(matrix, source), slot);
    if (leaves_gap)
      add(&plan->incoming, filler_slot, matrix_rows_before(matrix, source));
  }
  if (leaves_gap && matrix_row_owner(matrix, top.first) == matrix->grid->row)
    add(&plan->outgoing, matrix_rows_before(matrix, plan->fillers[i]), filler_slot);
}

static void plan_through_buffer(struct swap_plan *plan, const struct matrix *matrix,
                                struct range top) {
  const int p = matrix->grid->p, root = matrix_row_owner(matrix, top.first);
  long slot = 0;
  for (int place = 0; place < p; place++) {
    plan->bounds[place] = slot;
    for (long i = 0; i < length(top); i++)
      if (matrix_row_owner(matrix, plan->sources[i]) == (root + place) % p)
        plan_row(plan, matrix, top, i, slot++);
  }
  plan->bounds[p] = slot;
}

void swap_plan_make(struct swap_plan *plan, const struct matrix *matrix, long block,
                    const double *pivots) {
  const struct range top = matrix_columns(matrix, block);
  plan->outgoing.count = plan->incoming.count = 0;
  trace_rows(plan, top, pivots);
  if (matrix->grid->p == 1)
    plan_in_place(plan, top);
  else
    plan_through_buffer(plan, matrix, top);
}
