#include "benchmarks/gemm/device_check.h"

#include <math.h>
#include <stdlib.h>

enum { A, B, C, MATRICES };

struct values check_random(const struct product *product, int64_t count, uint64_t seed,
                           cl_mem *buffer) {
  const struct values values = values_random(count, product->is_float, seed);
  if (!values.data)
    device_fail(product->device, VERDICT_MEMORY, "out of memory for %ld values", (long)count);
  *buffer = device_buffer(product->device, values_bytes(values));
  device_write(product->device, 0, (struct device_range){*buffer, 0, values_bytes(values)},
               values.data);
  return values;
}

static double expected(const struct product_call *call, const struct values *host, int64_t i,
                       int64_t j) {
  double sum = 0;
  for (int64_t p = 0; p < call->k; p++)
    sum += values_get(host[A], call->a.offset + p * call->a.ld + i) *
           values_get(host[B], call->b.offset + j * call->b.ld + p);
  return call->alpha * sum + call->beta * values_get(host[C], call->c.offset + j * call->c.ld + i);
}

static enum verdict compare(const struct product_call *call, const struct values *host,
                            struct values result, struct error *error) {
  const double tolerance = 4 * values_epsilon(result) * (double)(call->k + 2);
  for (int64_t at = 0; at < result.count; at++) {
    const int64_t i = (at - call->c.offset) % call->c.ld, j = (at - call->c.offset) / call->c.ld;
    const bool inside = at >= call->c.offset && i < call->m && j < call->n;
    const double right = inside ? expected(call, host, i, j) : values_get(host[C], at);
    if (!(fabs(values_get(result, at) - right) <= (inside ? tolerance : 0))) {
      error_set(error, "validation failed: C(%ld, %ld) is %.17g, not %.17g, for m=%ld n=%ld k=%ld",
                (long)i, (long)j, values_get(result, at), right, (long)call->m, (long)call->n,
                (long)call->k);
      return VERDICT_WRONG;
    }
  }
  return VERDICT_OK;
}

static enum verdict check(struct product *product, const int64_t size[3], uint64_t seed,
                          struct error *error) {
  const int64_t m = size[0], n = size[1], k = size[2];
  struct product_call call = {
      m, n, k, .alpha = -1, .beta = 0.75, {NULL, 1, m + 2}, {NULL, 3, k + 1}, {NULL, 5, m + 3}};
  /* A and B end where their buffers do, so that a checker of bounds sees any read beyond them. */
  const struct values host[MATRICES] = {
      check_random(product, call.a.offset + (k - 1) * call.a.ld + m, seed, &call.a.buffer),
      check_random(product, call.b.offset + (n - 1) * call.b.ld + k, seed + 1, &call.b.buffer),
      check_random(product, call.c.offset + (n + 1) * call.c.ld, seed + 2, &call.c.buffer)};
  const struct values result = values_random(host[C].count, product->is_float, 0);
  const struct device_range all = {call.c.buffer, 0, values_bytes(result)};
  product_spread(product, call);
  device_seconds(product->device);
  enum verdict verdict = VERDICT_MEMORY;
  if (!(host[A].data && host[B].data && host[C].data && result.data))
    device_fail(product->device, VERDICT_MEMORY, "out of memory");
  else if (device_read(product->device, 0, all, result.data) == 0)
    verdict = compare(&call, host, result, error);
  for (int i = 0; i < MATRICES; i++)
    free(host[i].data);
  free(result.data);
  return verdict;
}

enum verdict check_small_products(struct product *product, uint64_t seed, struct error *error) {
  const struct product_side rows = product->rows, columns = product->columns;
  const int64_t sizes[][3] = {
      {2 * rows.tile + 1, 2 * columns.tile - 1, product->unroll + 1},
      {rows.tile * rows.tiles + 1, 1, 2},
      {1, columns.tile * columns.tiles + 1, 1},
      {3, 2, argument_integer("kc") + 1},
  };
  enum verdict verdict = VERDICT_OK;
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes && verdict == VERDICT_OK; i++)
    verdict = check(product, sizes[i], seed + MATRICES * i, error);
  return verdict;
}
