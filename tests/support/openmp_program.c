/* A program with OpenMP of its own that calls the BLAS. Prints the CPUs that its team is bound to,
   then the threads that products add: inside its parallel region, and after it has asked for one.
 */
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int,
                 double, double *, int);

static long thread_count(void) {
  struct stat tasks;
  return stat("/proc/self/task", &tasks) == 0 ? (long)tasks.st_nlink - 2 : -1;
}

static void multiply(void) {
  enum { N = 200 };
  double *a = calloc((size_t)N * N, sizeof *a), *c = calloc((size_t)N * N, sizeof *c);
  cblas_dgemm(102, 111, 111, N, N, N, 1, a, N, a, N, 0, c, N);
  free(a);
  free(c);
}

int main(void) {
  cpu_set_t used;
  CPU_ZERO(&used);
#pragma omp parallel
#pragma omp critical
  CPU_SET(sched_getcpu(), &used);
  const long before = thread_count();
#pragma omp parallel
  multiply();
  const long inside = thread_count();
  omp_set_num_threads(1);
  multiply();
  printf("%d %ld %ld\n", CPU_COUNT(&used), inside - before, thread_count() - inside);
}
