/* LINPACK without pivoting on a torus of FPGAs. Arguments: n, type, block_size, replications, p and
   q. Each sample is a whole factorization, timed by the wall clock and checked. */
#include "benchmarks/hpl/fpga_check.h"
#include "benchmarks/hpl/fpga_lu.h"

#include <stdlib.h>
#include <string.h>

static enum verdict sample(struct lu *lu, const struct world *world, struct error *error) {
  struct device *device = &lu->fpga.device;
  const struct device_range whole = {lu->matrix, 0, values_bytes(lu->host.values)};
  lu->host.seed = random_bits(lu->host.seed, 0); /* so that no earlier panel can pass */
  blocked_generate(&lu->host);
  if (device_write(device, 0, whole, lu->host.values.data) != 0)
    return VERDICT_UNUSABLE;
  world_barrier(world);
  const double start = world_now(), n = (double)lu->host.n;
  lu_factor(lu);
  const double seconds = world_now() - start;
  if (device_read(device, 0, whole, lu->host.values.data) != 0)
    return VERDICT_UNUSABLE;
  report_rate(0, 1e-9 * 2 / 3 * n * n * n / world_max(world, seconds));
  fpga_report_counts(&lu->fpga, world);
  return check_factors(&lu->host, error);
}

static struct blocked shape_of(const struct world *world) {
  struct blocked matrix = {
      .grid = grid_place((int)argument_integer("p"), (int)argument_integer("q"), false),
      .n = argument_integer("n"),
      .side = argument_integer("block_size"),
      .seed = world->seed};
  matrix.rows = blocks_before(matrix.n / matrix.side, matrix.grid.row, matrix.grid.p);
  matrix.columns = blocks_before(matrix.n / matrix.side, matrix.grid.column, matrix.grid.q);
  matrix.values = (struct values){NULL, blocked_start(&matrix, matrix.rows, 0),
                                  strcmp(argument_text("type"), "float") == 0};
  return matrix;
}

static enum verdict linpack(const struct world *world, struct error *error) {
  struct lu lu = {.host = shape_of(world)};
  grid_open(&lu.host.grid);
  lu.host.values.data = world_allocate(values_bytes(lu.host.values), true, error);
  enum verdict verdict = lu.host.values.data ? VERDICT_OK : VERDICT_MEMORY;
  fpga_open(&lu.fpga, (int)argument_integer("replications"), world->local_rank);
  if (lu_open(&lu) != 0)
    verdict = VERDICT_UNUSABLE;
  for (int done = 0; done < world->samples && verdict == VERDICT_OK; done++)
    verdict = sample(&lu, world, error);
  if (verdict == VERDICT_OK) /* closing waits for the others, who may be waiting for this rank */
    grid_close(&lu.host.grid);
  free(lu.host.values.data);
  return device_close(&lu.fpga.device, verdict, error);
}

int main(int argc, char **argv) {
  return world_main(argc, argv, linpack);
}
