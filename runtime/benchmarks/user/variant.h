#ifndef FLOPSMITH_BENCHMARKS_USER_VARIANT_H
#define FLOPSMITH_BENCHMARKS_USER_VARIANT_H

#include "benchmarks/user/case.h"

/* Verifies the runner's variant on a case, and then reports up to `samples` times of a call. */
enum verdict variant_try(struct kernel_case *one, int samples, struct error *error);

#endif
