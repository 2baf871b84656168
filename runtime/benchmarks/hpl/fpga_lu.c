#include "benchmarks/hpl/fpga_lu.h"

/* As in the template: blocks of the panels' buffer, and what a product is for. */
enum { LOWER_INVERSE, UPPER_INVERSE, LEFT_PANEL };
enum job { JOB_LEFT, JOB_TOP, JOB_UPDATE };

static struct device_range panel_blocks(const struct lu *lu, long first, long count) {
  const struct values block = {NULL, lu->host.side * lu->host.side, lu->host.values.is_float};
  return (struct device_range){lu->panels, first * values_bytes(block),
                               count * values_bytes(block)};
}

int lu_open(struct lu *lu) {
  struct fpga *fpga = &lu->fpga;
  lu->link = fpga_link(fpga);
  lu->factor = fpga_unit(fpga, "factor", 0);
  for (int r = 0; r < fpga->device.queue_count; r++)
    lu->multipliers[r] = fpga_unit(fpga, "multiply", r);
  const long blocks = LEFT_PANEL + lu->host.rows + lu->host.columns;
  lu->matrix = fpga_buffer(fpga, lu->factor, 0, values_bytes(lu->host.values));
  lu->panels = fpga_buffer(fpga, lu->factor, 1, panel_blocks(lu, 0, blocks).bytes);
  return device_failed(&fpga->device) ? -1 : 0;
}

/* Each replica gets one run of the local blocks, row by row, in one launch. */
static void multiply(struct lu *lu, enum job job, struct range rows, struct range columns) {
  const long count = length(rows) * length(columns), replicas = lu->fpga.device.queue_count;
  for (int r = 0; r < replicas; r++) {
    const long first = count * r / replicas, end = count * (r + 1) / replicas;
    if (first < end)
      FPGA_LAUNCH(&lu->fpga, r, lu->multipliers[r], arg_buffer(lu->matrix), arg_buffer(lu->panels),
                  arg_int(job), arg_int((int)(end - first)),
                  arg_int((int)(rows.first + first / length(columns))),
                  arg_int((int)(columns.first + first % length(columns))),
                  arg_int((int)columns.first), arg_int((int)columns.end),
                  arg_int((int)lu->host.rows), arg_int((int)lu->host.columns));
  }
}

/* The ranks of a row or column have equally many blocks of a panel. */
static void broadcast(struct lu *lu, MPI_Comm ranks, int root, long first, long count) {
  int size;
  MPI_Comm_size(ranks, &size);
  if (size > 1 && count > 0 && !device_failed(&lu->fpga.device))
    lu->link->broadcast(&lu->fpga.device, 0, ranks, panel_blocks(lu, first, count), root);
}

static void eliminate(struct lu *lu, long step) {
  const struct blocked *host = &lu->host;
  const struct grid *grid = &host->grid;
  struct device *device = &lu->fpga.device;
  const int owning_row = (int)(step % grid->p), owning_column = (int)(step % grid->q);
  const bool has_top = grid->row == owning_row, has_left = grid->column == owning_column;
  const long row = step / grid->p, column = step / grid->q;
  const struct range below = {blocks_before(step + 1, grid->row, grid->p), host->rows};
  const struct range right = {blocks_before(step + 1, grid->column, grid->q), host->columns};

  if (has_top && has_left)
    FPGA_LAUNCH(&lu->fpga, 0, lu->factor, arg_buffer(lu->matrix), arg_buffer(lu->panels),
                arg_int((int)(row * host->columns + column)));
  if ((step + 1) * host->side == host->n)
    return;
  broadcast(lu, grid->across, owning_column, LOWER_INVERSE, has_top);
  broadcast(lu, grid->down, owning_row, UPPER_INVERSE, has_left);
  device_join(device);
  if (has_left)
    multiply(lu, JOB_LEFT, below, (struct range){column, column + 1});
  if (has_top)
    multiply(lu, JOB_TOP, (struct range){row, row + 1}, right);
  device_join(device);
  broadcast(lu, grid->across, owning_column, LEFT_PANEL + below.first, length(below));
  broadcast(lu, grid->down, owning_row, LEFT_PANEL + host->rows + right.first, length(right));
  multiply(lu, JOB_UPDATE, below, right);
  device_join(device);
}

void lu_factor(struct lu *lu) {
  struct device *device = &lu->fpga.device;
  for (long step = 0; step < lu->host.n / lu->host.side && !device_failed(device); step++)
    eliminate(lu, step);
  device_seconds(device); /* waits for every queue */
}
