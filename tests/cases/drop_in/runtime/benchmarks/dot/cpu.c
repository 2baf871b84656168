/* Verifies and times a dot product. Its one argument is n. */
#include "benchmarks/world.h"

#include <math.h>
#include <stdlib.h>

typedef double dot_kernel(long n, const double *x, const double *y);

enum { CALLS = 1000 };

static enum verdict benchmark(const struct world *world, struct error *error) {
  const long n = argument_integer("n");
  dot_kernel *dot = (dot_kernel *)kernel_function("dot", error);
  if (!dot)
    return VERDICT_UNUSABLE;
  double *x = world_allocate(n * sizeof *x, false, error);
  if (!x)
    return VERDICT_MEMORY;
  for (long i = 0; i < n; i++)
    x[i] = (double)(i + 1);

  for (int sample = 0; sample < world->samples; sample++) {
    const double start = world_now();
    for (int call = 0; call < CALLS; call++)
      dot(n, x, x);
    report_rate(0, 2e-9 * CALLS * (double)n / (world_now() - start));
  }
  /* The sum of the first n squares. */
  const double last = (double)n, expected = last * (last + 1) * (2 * last + 1) / 6;
  const double found = dot(n, x, x);
  free(x);
  return report_check("sum", fabs(found / expected - 1), 1e-10, error);
}

int main(int argc, char **argv) {
  return world_main(argc, argv, benchmark);
}
