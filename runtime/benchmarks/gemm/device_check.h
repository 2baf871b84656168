#ifndef FLOPSMITH_BENCHMARKS_GEMM_DEVICE_CHECK_H
#define FLOPSMITH_BENCHMARKS_GEMM_DEVICE_CHECK_H

#include "benchmarks/gemm/device_product.h"
#include "worker/values.h"

/* Random values on the host, for free(), and the same in a new buffer. A lack of memory is the
   device's failure. */
struct values check_random(const struct product *product, int64_t count, uint64_t seed,
                           cl_mem *buffer);

/* Compares small products of sub-matrices, whose sizes cross each tile, block and panel, with the
   host's, element by element. What lies around C must stay as it was. */
enum verdict check_small_products(struct product *product, uint64_t seed, struct error *error);

#endif
