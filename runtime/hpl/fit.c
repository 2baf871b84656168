#include "hpl/fit.h"

#include "common/free_memory.h"

#include <math.h>

static const double GIB = 1 << 30;

/* Of the options, only NB and DEPTH matter. */
static double bytes_of_any_variant(const struct job *job, const struct grid *grid,
                                   struct test test) {
  double bytes = 0;
  for (int nb = 0; nb < job->dat.nb.count; nb++)
    for (int depth = 0; depth < job->dat.depth.count; depth++) {
      test.nb = job->dat.nb.values[nb];
      test.depth = job->dat.depth.values[depth];
      bytes = fmax(bytes, solver_bytes(grid, &test, job->binding.threads));
    }
  return bytes;
}

static int count_sizes(const struct job *job) {
  return job->sample_count > 0 ? job->sample_count : job->dat.n.count;
}

static struct test test_of_size(const struct job *job, int index) {
  return job->sample_count > 0 ? job_sample(job, 0, job->samples[index])
                               : job_solve(job, 0, job->dat.n.values[index]);
}

double fit_bytes(const struct job *job, const struct grid *grid) {
  double bytes = 0;
  for (int index = 0; index < count_sizes(job); index++)
    bytes = fmax(bytes, bytes_of_any_variant(job, grid, test_of_size(job, index)));
  return bytes;
}

/* What this rank's node needs on the grid that asks most of it. */
static double node_bytes(const struct job *job, struct test test) {
  double bytes[HPL_DAT_MAX_VALUES] = {0}, largest = 0;
  for (int index = 0; index < job->dat.p.count; index++) {
    const struct grid grid = job_grid(job, index);
    bytes[index] = bytes_of_any_variant(job, &grid, test);
  }
  MPI_Allreduce(MPI_IN_PLACE, bytes, HPL_DAT_MAX_VALUES, MPI_DOUBLE, MPI_SUM, job->node);
  for (int index = 0; index < job->dat.p.count; index++)
    largest = fmax(largest, bytes[index]);
  return largest;
}

static bool fits_everywhere(const struct job *job, struct test test, double room) {
  int fits = node_bytes(job, test) <= room;
  MPI_Allreduce(MPI_IN_PLACE, &fits, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
  return fits;
}

static long largest_n(const struct job *job, long too_large, double room) {
  long fitting = 0;
  while (fitting + 1 < too_large) {
    const long n = (fitting + too_large) / 2;
    if (fits_everywhere(job, job_solve(job, 0, n), room))
      fitting = n;
    else
      too_large = n;
  }
  return fitting;
}

static int refuse(const struct job *job, struct test test, double room, struct error *error) {
  const double need = node_bytes(job, test);
  if (test.has_b)
    error_set(error,
              "HPL.dat line 6: N = %ld needs %.2f GiB on a node that has %.2f GiB available; "
              "the largest N that fits is %ld",
              test.rows, need / GIB, room / GIB, largest_n(job, test.rows, room));
  else
    error_set(error, "a sample of %ld x %ld needs %.2f GiB on a node that has %.2f GiB available",
              test.rows, test.columns, need / GIB, room / GIB);
  return job_agree(job, need > room ? -1 : 0, error);
}

int fit_check(const struct job *job, struct error *error) {
  double room = free_memory("");
  MPI_Allreduce(MPI_IN_PLACE, &room, 1, MPI_DOUBLE, MPI_MIN, job->node);
  for (int index = 0; index < count_sizes(job); index++)
    if (!fits_everywhere(job, test_of_size(job, index), room))
      return refuse(job, test_of_size(job, index), room, error);
  return 0;
}
