/* Times C = alpha A B + beta C on an OpenCL device, packing included. After every call, C x must
   equal alpha A (B x) + beta C0 x for a random x: HPC Challenge's check, in O(n^2). */
#include "hpcc/gemm/opencl_check.h"
#include "hpcc/world.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

static const double OFFICIAL_THRESHOLD = 16;

struct run {
  struct device device;
  struct product product;
  struct product_call call;
  struct values c0, result;
  double *x, *right, *found, *row_norms;
  double worst_row, worst_residual;
};

/* y += factor * matrix * x, and likewise `norms` for the rows' absolute sums. */
static void add_product(double *y, double *norms, double factor, struct values matrix, int64_t n,
                        const double *x) {
  for (int64_t j = 0; j < n; j++) {
#pragma omp simd
    for (int64_t i = 0; i < n; i++) {
      y[i] += factor * x[j] * values_get(matrix, j * n + i);
      norms[i] += fabs(values_get(matrix, j * n + i));
    }
  }
}

/* NaN, if there is one. */
static double largest(const double *values, int64_t count, double most) {
  for (int64_t i = 0; i < count; i++)
    most = isnan(most) || fabs(values[i]) <= most ? most : fabs(values[i]);
  return most;
}

/* Makes a matrix, and adds its product with x to y. */
static struct values make_matrix(struct run *run, struct device_matrix *matrix, uint64_t seed,
                                 double *y, double factor, const double *x) {
  const int64_t n = run->call.n;
  *matrix = (struct device_matrix){.ld = n};
  const struct values values = check_random(&run->product, n * n, seed, &matrix->buffer);
  if (values.data)
    add_product(y, run->row_norms, factor, values, n, x);
  return values;
}

static int prepare(struct run *run, int64_t n, uint64_t seed) {
  struct product_call *call = &run->call;
  *call = (struct product_call){n, n, n, .alpha = 0.75, .beta = -1.5};
  run->x = values_random(n, false, ~seed).data;
  run->right = calloc(3 * n, sizeof(double));
  if (!run->x || !run->right)
    return device_fail(&run->device, VERDICT_MEMORY, "out of memory");
  run->found = run->right + n;
  run->row_norms = run->found + n;
  /* No element of x is near 0, which would hide a column. */
  for (int64_t i = 0; i < n; i++)
    run->x[i] += copysign(0.5, run->x[i]);
  free(make_matrix(run, &call->b, seed, run->found, 1, run->x).data);
  free(make_matrix(run, &call->a, seed + 1, run->right, call->alpha, run->found).data);
  run->c0 = make_matrix(run, &call->c, seed + 2, run->right, call->beta, run->x);
  run->result = values_random(n * n, run->product.is_float, 0);
  if (!run->result.data)
    return device_fail(&run->device, VERDICT_MEMORY, "out of memory");
  return device_failed(&run->device) ? -1 : 0;
}

static void judge_result(struct run *run) {
  const int64_t n = run->call.n;
  memcpy(run->found, run->right, n * sizeof(double));
  memset(run->row_norms, 0, n * sizeof(double));
  add_product(run->found, run->row_norms, -1, run->result, n, run->x);
  const double scale = largest(run->row_norms, n, 0) * largest(run->x, n, 0) * (double)n;
  const double residual = largest(run->found, n, 0) / (scale * values_epsilon(run->result));
  run->worst_residual = largest(&residual, 1, run->worst_residual);
  run->worst_row = largest(run->found, n, run->worst_row);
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
    judge_result(run);
  return seconds;
}

/* In float the official bound would let whole terms go missing. This one takes the rounding errors
   for a random walk over k and n. */
static double row_tolerance(const struct run *run) {
  const double n = (double)run->call.n, entry = sqrt(n) / 12 + 1;
  return 16 * entry * (values_epsilon(run->result) * (n + sqrt(n)) + 0x1p-53 * n);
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
  const double row = world_max(world, run->worst_row);
  const double residual = world_max(world, run->worst_residual);
  const enum verdict verdict = report_check("row_error", row, row_tolerance(run), error);
  return verdict ? verdict : report_check("residual", residual, OFFICIAL_THRESHOLD, error);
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
  free(run.x);
  free(run.right);
  return device_close(&run.device, verdict, error);
}

int main(int argc, char **argv) {
  return world_main(argc, argv, measure);
}
