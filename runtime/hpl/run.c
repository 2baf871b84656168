#include "hpl/run.h"

#include "hpl/fit.h"
#include "hpl/report.h"

static bool passes(const struct job *job, const struct measurement *result) {
  return result->check.residual < job->dat.threshold;
}

/* As in HPL, N = 0 has nothing to solve, and passes with a residual of 0. */
static struct measurement solve(const struct job *job, const struct grid *grid, struct arena *arena,
                                const struct test *test, double *bytes) {
  if (test->rows == 0) {
    const time_t now = time(NULL);
    return (struct measurement){.started = now, .ended = now};
  }
  struct solver solver;
  solver_allocate(&solver, grid, test, job->binding.threads, arena);
  const bool check = job->dat.threshold > 0;
  struct measurement result = measure_solve(&solver, check, job->meter);
  if (check && !passes(job, &result))
    residual_one_norms(&solver, &result.check);
  MPI_Allreduce(&arena->used, bytes, 1, MPI_DOUBLE, MPI_SUM, grid->all);
  return result;
}

static void run_solve(struct job *job, const struct grid *grid, struct arena *arena,
                      struct test test) {
  double bytes = 0;
  const struct measurement result = solve(job, grid, arena, &test, &bytes);
  if (job->rank != 0)
    return;
  report_solve(job, grid, &test, &result, bytes);
  if (job->dat.threshold <= 0) {
    job->unchecked++;
    return;
  }
  const bool passed = passes(job, &result);
  report_verdict(job, &result.check, passed);
  job->passed += passed;
  job->failed += !passed;
}

static void run_sample(const struct job *job, const struct grid *grid, struct arena *arena,
                       struct test test, long steps) {
  struct solver solver;
  solver_allocate(&solver, grid, &test, job->binding.threads, arena);
  const struct measurement result = measure_sample(&solver, steps);
  if (job->rank == 0)
    report_sample(job, &solver, &result);
}

static void run_on_grid(struct job *job, const struct grid *grid, struct arena *arena) {
  if (job->sample_count > 0) {
    for (long variant = 0; variant < job_variants(job); variant++)
      for (const struct sample *at = job->samples; at < job->samples + job->sample_count; at++)
        run_sample(job, grid, arena, job_sample(job, variant, *at), at->steps);
    return;
  }
  for (int size = 0; size < job->dat.n.count; size++)
    for (long variant = 0; variant < job_variants(job); variant++)
      run_solve(job, grid, arena, job_solve(job, variant, job->dat.n.values[size]));
}

int run_job(struct job *job, struct error *error) {
  int status = 0;
  for (int index = 0; index < job->dat.p.count && status == 0; index++) {
    struct grid grid = job_grid(job, index);
    struct arena arena = {0};
    grid_open(&grid);
    status = grid.member ? arena_map(&arena, fit_bytes(job, &grid), error) : 0;
    status = job_agree(job, status, error);
    if (status == 0 && grid.member)
      run_on_grid(job, &grid, &arena);
    arena_unmap(&arena);
    grid_close(&grid);
  }
  return status;
}
