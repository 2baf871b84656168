/* Times C = C - A B. Afterwards C x must equal C0 x - calls * A (B x) for a random x, which checks
   every timed call in O(n^2) and without any BLAS. */
#include "worker/worker.h"
#include "benchmarks/gemm/worker_call.h"

#include <math.h>
#include <omp.h>
#include <sched.h>
#include <stdlib.h>

struct run {
  gemm_function *gemm;
  struct gemm_call call;
};

static void repeat_call(void *context, int64_t repeats) {
  const struct run *run = context;
  for (int64_t r = 0; r < repeats; r++)
    gemm_call_make(&run->call, run->gemm);
}

/* y += factor * matrix * x, for a matrix without padding. */
static void add_product(double *y, double factor, struct values matrix, int64_t rows,
                        const double *x) {
  enum { BAND = 512 };
#pragma omp parallel for schedule(dynamic)
  for (int64_t first = 0; first < rows; first += BAND) {
    const int64_t end = first + BAND < rows ? first + BAND : rows;
    for (int64_t j = 0; j < matrix.count / rows; j++) {
#pragma omp simd
      for (int64_t i = first; i < end; i++)
        y[i] += factor * x[j] * values_get(matrix, j * rows + i);
    }
  }
}

static enum verdict judge(const struct gemm_call *call, const double *residual, double calls,
                          struct error *error) {
  /* Rounding errors add up as a random walk over k and n, and in one direction over the calls. */
  const double entry = calls * sqrt(call->k) / 12 + 0.5;
  const double tolerance =
      16 * values_epsilon(call->c) * entry * (sqrt(call->k) + calls) * sqrt(call->n) +
      16 * 0x1p-53 * entry * call->n;
  double worst = 0;
  for (int i = 0; i < call->m; i++) {
    worst = fmax(worst, fabs(residual[i]));
    if (!(fabs(residual[i]) <= tolerance)) {
      error_set(error, "row %d of the timed %d x %d x %d product is off by %g; %g is allowed", i,
                call->m, call->n, call->k, residual[i], tolerance);
      return VERDICT_WRONG;
    }
  }
  return report_check("row_error", worst, tolerance, error);
}

static enum verdict time_shape(const struct job *job, gemm_function *gemm, int index,
                               struct error *error) {
  const struct shape shape = job->timed.items[index];
  struct run run = {gemm, {'N', 'N', (int)shape.m, (int)shape.n, (int)shape.k, .alpha = -1, 1}};
  struct gemm_call *call = &run.call;
  double *x = values_random(shape.n, false, ~job->seed).data;
  double *bx = calloc(shape.k, sizeof *bx), *residual = calloc(shape.m, sizeof *residual);
  enum verdict verdict = VERDICT_MEMORY;
  error_set(error, "out of memory");
  if (x && bx && residual && gemm_call_fill(call, 0, job->is_float, job->seed, error) == 0) {
    add_product(bx, 1, call->b, shape.k, x);
    add_product(residual, 1, call->c, shape.m, x);
    const double flops = 2.0 * call->m * call->n * call->k;
    const double calls = (double)time_samples(job, index, flops, repeat_call, &run);
    add_product(residual, -calls, call->a, shape.m, bx);
    add_product(residual, -1, call->c, shape.m, x);
    verdict = judge(call, residual, calls, error);
  }
  gemm_call_free(call);
  free(x);
  free(bx);
  free(residual);
  return verdict;
}

/* Gives this thread all of the team's CPUs again, after OpenMP has pinned it to the first. A
   library that starts its own threads, even as it is loaded, would otherwise see only one. */
static void unpin(void) {
  int threads = 0;
#pragma omp parallel reduction(+ : threads)
  threads++;
  const int cpu_limit = 1 << 16;
  const size_t size = CPU_ALLOC_SIZE(cpu_limit);
  cpu_set_t *cpus = CPU_ALLOC(cpu_limit);
  if (cpus && threads > 1 && omp_get_num_places() > 1) {
    CPU_ZERO_S(size, cpus);
    for (int place = 0, cpu = 0; place < omp_get_num_places(); place++)
      if (omp_get_place_num_procs(place) == 1) {
        omp_get_place_proc_ids(place, &cpu);
        CPU_SET_S(cpu, size, cpus);
      }
    sched_setaffinity(0, size, cpus);
  }
  CPU_FREE(cpus);
}

static enum verdict gemm_run(const struct job *job, struct error *error) {
  const char *name = job->is_float ? "sgemm_" : "dgemm_";
  unpin();
  gemm_function *gemm = (gemm_function *)kernel_function(name, error);
  if (!gemm)
    return VERDICT_UNUSABLE;
  enum verdict verdict = gemm_verify(job, gemm, error);
  for (int i = 0; i < job->timed.count && verdict == VERDICT_OK; i++)
    verdict = time_shape(job, gemm, i, error);
  return verdict;
}

WORKER_BENCHMARK("gemm", gemm_run)
