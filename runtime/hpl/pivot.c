#include "hpl/pivot.h"

#include "hpl/blas.h"

#include <math.h>
#include <string.h>

/* An offer is a rank's best row with its magnitude and global number, then the row on the diagonal,
   which all ranks but its owner give as zeros. */
enum { MAGNITUDE, ROW_NUMBER, VALUES };

static const int ONE = 1;

long pivot_offer_size(long width) {
  return VALUES + 2 * width;
}

static void choose_offer(void *other, void *kept, int *count, MPI_Datatype *type) {
  int bytes;
  MPI_Type_size(*type, &bytes);
  const long size = bytes / (long)sizeof(double), width = (size - VALUES) / 2;
  for (int index = 0; index < *count; index++) {
    const double *from = (const double *)other + index * size;
    double *to = (double *)kept + index * size;
    if (from[MAGNITUDE] > to[MAGNITUDE] ||
        (from[MAGNITUDE] == to[MAGNITUDE] && from[ROW_NUMBER] < to[ROW_NUMBER]))
      memcpy(to, from, (VALUES + width) * sizeof(double));
    for (long j = VALUES + width; j < size; j++)
      to[j] += from[j];
  }
}

static bool negotiates(const struct factoring *work) {
  return work->thread == 0 && work->solver->grid->p > 1;
}

void pivot_open(struct factoring *work) {
  if (!negotiates(work))
    return;
  MPI_Type_contiguous((int)pivot_offer_size(work->panel->width), MPI_DOUBLE, &work->offer_type);
  MPI_Type_commit(&work->offer_type);
  MPI_Op_create(choose_offer, 1, &work->choose);
}

void pivot_close(struct factoring *work) {
  if (!negotiates(work))
    return;
  MPI_Op_free(&work->choose);
  MPI_Type_free(&work->offer_type);
}

/* The first local row that has not yet given its place to a pivot. */
static long first_live_row(const struct panel *panel, long column) {
  return least(panel->top.first + column, panel->top.end);
}

/* A NaN counts as infinite, so that ranks still agree on a row and the residual test sees it. */
static struct candidate search(const struct factoring *work, long column) {
  struct candidate best = {.magnitude = -1};
  const long live = first_live_row(work->panel, column);
  for (long index = work->thread; index < work->slabs; index += work->solver->team.size) {
    const struct slab slab = factoring_slab(work, index);
    const long skipped = most(0, live - slab.first_row);
    const int count = (int)(slab.rows - skipped);
    if (count <= 0)
      continue;
    const double *values = slab.data + column * slab.rows;
    const long row = skipped + most(0, idamax_(&count, values + skipped, &ONE) - 1);
    const double magnitude = isnan(values[row]) ? INFINITY : fabs(values[row]);
    if (magnitude > best.magnitude)
      best = (struct candidate){magnitude, slab.first_row + row};
  }
  return best;
}

static struct candidate best_of_team(const struct solver *solver) {
  struct candidate best = solver->candidates[0];
  for (int thread = 1; thread < solver->team.size; thread++)
    if (solver->candidates[thread].magnitude > best.magnitude)
      best = solver->candidates[thread];
  return best;
}

struct strided {
  double *data;
  long step;
};

static struct strided row_in_slab(const struct factoring *work, long local_row) {
  const struct panel *panel = work->panel;
  const long index = local_row < panel->below.first
                         ? (local_row - panel->top.first) / work->slab_rows
                         : work->top_slabs + (local_row - panel->below.first) / work->slab_rows;
  const struct slab slab = factoring_slab(work, index);
  return (struct strided){slab.data + local_row - slab.first_row, slab.rows};
}

static void read_row(const struct factoring *work, long local_row, double *to) {
  const struct strided row = row_in_slab(work, local_row);
  for (long j = 0; j < work->panel->width; j++)
    to[j] = row.data[j * row.step];
}

static void write_row(const struct factoring *work, long local_row, const double *from) {
  const struct strided row = row_in_slab(work, local_row);
  for (long j = 0; j < work->panel->width; j++)
    row.data[j * row.step] = from[j];
}

/* The place on the diagonal keeps stale values. They are updated along with the rest of their slab,
   and never read. */
static void exchange_rows(const struct factoring *work, long column) {
  const struct solver *solver = work->solver;
  const struct panel *panel = work->panel;
  const struct candidate best = best_of_team(solver);
  double *offer = solver->offer, *displaced = offer + VALUES + panel->width;
  offer[MAGNITUDE] = best.magnitude;
  offer[ROW_NUMBER] = (double)matrix_global_row(&solver->matrix, best.local_row);
  if (best.magnitude >= 0)
    read_row(work, best.local_row, offer + VALUES);
  if (length(panel->top) > 0)
    read_row(work, panel->top.first + column, displaced);
  else
    memset(displaced, 0, panel->width * sizeof(double));
  if (negotiates(work))
    MPI_Allreduce(MPI_IN_PLACE, offer, 1, work->offer_type, work->choose, solver->grid->down);
  panel_pivots(panel)[column] = offer[ROW_NUMBER];
  memcpy(solver->top + column * panel->width, offer + VALUES, panel->width * sizeof(double));
  if (matrix_row_owner(&solver->matrix, (long)offer[ROW_NUMBER]) == solver->grid->row)
    write_row(work, best.local_row, displaced);
}

static void scale(const struct factoring *work, long column) {
  const double inverse = 1 / work->solver->top[column * work->panel->width + column];
  for (long index = work->thread; index < work->slabs; index += work->solver->team.size) {
    const struct slab slab = factoring_slab(work, index);
    dscal_(&(int){(int)slab.rows}, &inverse, slab.data + column * slab.rows, &ONE);
  }
}

void pivot_column(const struct factoring *work, long column) {
  struct solver *solver = work->solver;
  solver->candidates[work->thread] = search(work, column);
  team_barrier(&solver->team);
  if (work->thread == 0)
    exchange_rows(work, column);
  team_barrier(&solver->team);
  scale(work, column);
}
