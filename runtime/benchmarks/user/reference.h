#ifndef FLOPSMITH_BENCHMARKS_USER_REFERENCE_H
#define FLOPSMITH_BENCHMARKS_USER_REFERENCE_H

#include "benchmarks/user/case.h"

/* Calls the reference, makes sure that it is fit to verify by, and writes the case's results. It
   must change an output if `is_timed`; at a tiny size there may be nothing to do. */
enum verdict reference_run(struct kernel_case *one, bool is_timed, struct error *error);

#endif
