/* Times C = alpha A B + beta C on an OpenCL device, packing included. Every call is checked. */
#include "benchmarks/gemm/device_check.h"
#include "benchmarks/gemm/residual.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

struct run {
  struct device device;
  struct product product;
  struct product_call call;
  struct values c0, result;
  struct residual residual;
};

static struct values make_matrix(struct run *run, struct device_matrix *matrix, uint64_t seed,
                                 enum operand operand) {
  const int64_t n = run->call.n;
  *matrix = (struct device_matrix){.ld = n};
  const struct values values = check_random(&run->product, n * n, seed, &matrix->buffer);
  if (values.data)
    residual_expect(&run->residual, operand, values);
  return values;
}

static int prepare(struct run *run, int64_t n, uint64_t seed) {
  struct product_call *call = &run->call;
  *call = (struct product_call){n, n, n, .alpha = RESIDUAL_ALPHA, .beta = RESIDUAL_BETA};
  if (residual_open(&run->residual, n, seed) != 0)
    return device_fail(&run->device, VERDICT_MEMORY, "out of memory");
  free(make_matrix(run, &call->b, seed, OPERAND_B).data);
  free(make_matrix(run, &call->a, seed + 1, OPERAND_A).data);
  run->c0 = make_matrix(run, &call->c, seed + 2, OPERAND_C);
  run->result = values_random(n * n, run->product.is_float, 0);
  if (!run->result.data)
    return device_fail(&run->device, VERDICT_MEMORY, "out of memory");
  return device_failed(&run->device) ? -1 : 0;
}

static struct device_range range_of_c(const struct run *run) {
  return (struct device_range){run->call.c.buffer, 0, values_bytes(run->c0)};
}

/* Returns the kernels' seconds. */
static double multiply(struct run *run, const struct world *world) {
  world_barrier(world);
  product_spread(&run->product, run->call);
  const double seconds = device_seconds(&run->device);
  world_barrier(world); /* so that no rank's check disturbs another's product */
  if (device_read(&run->device, 0, range_of_c(run), run->result.data) == 0)
    residual_judge(&run->residual, run->result);
  return seconds;
}

static enum verdict time_and_verify(struct run *run, const struct world *world,
                                    struct error *error) {
  const double flops = 2 * pow((double)run->call.n, 3);
  for (int sample = -1; sample < world->samples; sample++) {
    if (sample >= 0)
      device_write(&run->device, 0, range_of_c(run), run->c0.data);
    const double seconds = multiply(run, world);
    if (device_failed(&run->device))
      return VERDICT_UNUSABLE;
    if (sample < 0) /* the warm-up; by now A, B and C have gone there, and C has come back */
      report_fact("transfer_seconds", world_max(world, run->device.transfer_seconds));
    else
      report_rate(0, world_sum(world, 1e-9 * flops / seconds) / world->ranks);
  }
  return residual_report(&run->residual, world, error);
}

static enum verdict measure(const struct world *world, struct error *error) {
  struct run run = {0};
  const uint64_t seed = random_bits(world->seed, world->rank);
  omp_set_num_threads(world->threads);
  device_open(&run.device, (int)argument_integer("replications"), world->local_rank);
  device_build(&run.device);
  product_open(&run.product, &run.device, strcmp(argument_text("type"), "float") == 0);
  enum verdict verdict = check_small_products(&run.product, seed, error);
  run.device.transfer_seconds = 0;
  if (verdict == VERDICT_OK && prepare(&run, argument_integer("n"), seed) == 0)
    verdict = time_and_verify(&run, world, error);
  free(run.c0.data);
  free(run.result.data);
  residual_close(&run.residual);
  return device_close(&run.device, verdict, error);
}

int main(int argc, char **argv) {
  return world_main(argc, argv, measure);
}
