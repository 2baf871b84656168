/* The product that a kernel is compared with. It takes no BLAS, so the one that is timed is the
   only one in the process, and is never its own judge. */
#ifndef FLOPSMITH_WORKER_GEMM_REFERENCE_H
#define FLOPSMITH_WORKER_GEMM_REFERENCE_H

#include "worker/gemm_call.h"

/* What C must hold after the call, padding included; NULL without memory. The caller frees it. */
double *gemm_reference(const struct gemm_call *call, struct error *error);

#endif
