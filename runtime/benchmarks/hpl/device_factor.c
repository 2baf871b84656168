/* Right-looking LU with look-ahead: the host factors a panel while the device applies the last. */
#include "benchmarks/hpl/device_lu.h"
#include "benchmarks/world.h"

#include <omp.h>
#include <time.h>

enum { POLL_NANOSECONDS = 50000 };

static void factor_on_host(struct lu *lu) {
  const double start = world_now();
#pragma omp parallel num_threads(lu->host.team.size)
  panel_factor(&lu->host, omp_get_thread_num(), lu_panel(lu));
  lu->panel_seconds += world_now() - start;
}

/* Rows of the panel on the device. */
static struct device_range panel_rows(struct lu *lu, long first, long count) {
  const size_t row_bytes = lu_panel(lu)->width * sizeof(double);
  return (struct device_range){lu_device_panel(lu)->values, first * row_bytes, count * row_bytes};
}

static int upload_panel(struct lu *lu) {
  const struct panel *panel = lu_panel(lu);
  const double *lower =
      matrix_block(&lu->host.matrix, panel->block) + panel->below.first * panel->width;
  device_write(&lu->device, lu->panel_queue, panel_rows(lu, 0, panel->width), panel->head);
  return device_write(&lu->device, lu->panel_queue,
                      panel_rows(lu, panel->width, length(panel->below)), lower);
}

/* The pivots come first, and a rank sleeps until they do: MPI's own waiting spins, which would
   take CPU time from a device that shares the cores. */
static int broadcast_panel(struct lu *lu) {
  const struct panel *panel = lu_panel(lu);
  const struct grid *grid = lu->host.grid;
  const int root = (int)(panel->block % grid->q);
  MPI_Request pivots;
  MPI_Ibcast(panel_pivots(panel), (int)panel->width, MPI_DOUBLE, root, grid->across, &pivots);
  for (int done = 0; MPI_Test(&pivots, &done, MPI_STATUS_IGNORE), !done;)
    nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
  return lu->link->broadcast(&lu->device, lu->panel_queue, grid->across,
                             panel_rows(lu, 0, panel->width + length(panel->below)), root);
}

/* Leaves the panel on every rank's device. Its owners have downloaded the block column. */
static int produce(struct lu *lu, long block) {
  panel_place(lu_panel(lu), &lu->host.matrix, block);
  if (matrix_owns_block(&lu->host.matrix, block)) {
    factor_on_host(lu);
    if (upload_panel(lu) != 0)
      return -1;
  }
  if (lu->host.grid->q > 1 && broadcast_panel(lu) != 0)
    return -1;
  return lu_plan_swaps(lu);
}

static int fetch(struct lu *lu, long block) {
  if (matrix_owns_block(&lu->host.matrix, block))
    return resident_download(&lu->resident, block);
  return 0;
}

/* Applies the panel before `next`, and produces that one; b follows the last panel. */
static int advance(struct lu *lu, long next) {
  const struct matrix *matrix = &lu->host.matrix;
  const long urgent_end = lu->looks_ahead ? next + 1 : matrix->blocks;
  if (lu_update(lu, (struct range){next, urgent_end}) != 0 || fetch(lu, next) != 0 ||
      lu_update(lu, (struct range){urgent_end, matrix->blocks}) != 0 ||
      (next < matrix->panels && produce(lu, next) != 0))
    return -1;
  /* This frees the applied panel's buffers for the one after the next. */
  lu->kernel_seconds += device_seconds(&lu->device);
  return device_failed(&lu->device) ? -1 : 0;
}

int lu_factor(struct lu *lu, long steps) {
  lu->kernel_seconds = lu->panel_seconds = 0;
  if (fetch(lu, 0) != 0 || produce(lu, 0) != 0)
    return -1;
  for (long next = 1; next <= steps; next++)
    if (advance(lu, next) != 0)
      return -1;
  return 0;
}
