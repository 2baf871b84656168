/* BLIS's own routines, for a site without it. The site's BLAS must start no threads. */
#include <stdint.h>

void bli_thread_set_num_threads(int64_t threads) {
  (void)threads;
}

void bli_thread_set_ways(int64_t jc, int64_t pc, int64_t ic, int64_t jr, int64_t ir) {
  (void)jc, (void)pc, (void)ic, (void)jr, (void)ir;
}
