/* GEMM in the mode star: every rank does what the worker does, all at once. */
#include "benchmarks/world.h"
#include "worker/worker.h"

static double mean_over_ranks(const void *context, double value) {
  const struct world *world = context;
  return world_sum(world, value) / world->ranks;
}

static enum verdict run(const struct world *world, struct error *error) {
  if (world_pin_threads(world, error))
    return VERDICT_UNUSABLE;
  return worker_run("gemm", (struct peers){mean_over_ranks, world}, error);
}

int main(int argc, char **argv) {
  return world_main(argc, argv, run);
}
