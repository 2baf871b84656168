/* Verifies and times PTRANS on the CPUs. */
#include "benchmarks/ptrans/cpu_transpose.h"
#include "benchmarks/ptrans/verify.h"

#include <stdlib.h>
#include <string.h>

static int allocate(struct transpose *job, struct error *error) {
  const bool huge = argument_integer("huge_pages") != 0;
  const size_t matrix = job->share.stride * job->share.columns * sizeof(double);
  const size_t box = job->grid.nb * job->grid.nb * job->batch * job->window * sizeof(double);
  job->a = world_allocate(matrix, huge, error);
  job->b = world_allocate(matrix, huge, error);
  job->outbox = world_allocate(box, huge, error);
  job->inbox = world_allocate(box, huge, error);
  return job->a && job->b && job->outbox && job->inbox ? 0 : -1;
}

static enum verdict measure(const struct transpose *job, struct error *error) {
  const struct world *world = job->world;
  ptrans_fill(world, &job->grid, &job->share, OPERAND_A, job->a);
  ptrans_fill(world, &job->grid, &job->share, OPERAND_B, job->b);
  transpose_run(job);
  for (int sample = 0; sample < world->samples; sample++) {
    world_barrier(world);
    const double start = world_now();
    transpose_run(job);
    ptrans_report_rate(world, &job->grid, world_now() - start);
  }
  const int runs = world->samples + 1;
  const double difference = ptrans_difference(world, &job->grid, &job->share, runs, job->a);
  return ptrans_judge(world, &job->grid, difference, error);
}

static enum verdict ptrans(const struct world *world, struct error *error) {
  struct transpose job = {.world = world,
                          .grid = ptrans_grid(1),
                          .pack = (pack_function *)kernel_function("ptrans_pack", error),
                          .add = (add_function *)kernel_function("ptrans_add", error),
                          .batch = (int)world_max(world, world->threads),
                          .window = (int)argument_integer("window"),
                          .scattered = strcmp(argument_text("exchange"), "scattered") == 0};
  job.share = grid_share(&job.grid, world->rank);
  if (!job.pack || !job.add || world_pin_threads(world, error))
    return VERDICT_UNUSABLE;
  const enum verdict verdict = allocate(&job, error) ? VERDICT_MEMORY : measure(&job, error);
  free(job.a);
  free(job.b);
  free(job.outbox);
  free(job.inbox);
  return verdict;
}

int main(int argc, char **argv) {
  return world_main(argc, argv, ptrans);
}
