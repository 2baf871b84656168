#ifndef FLOPSMITH_BENCHMARKS_BEFF_FIGURES_H
#define FLOPSMITH_BENCHMARKS_BEFF_FIGURES_H

#include "benchmarks/beff/patterns.h"

/* Measures messages of the argument bytes=, and reports for the natural ring, the random rings and
   ping-pong's mean, least and greatest: microseconds if figure=latency, and otherwise GB/s.
   With curve_sizes= above 0 the mean over sizes follows; then, for each size from one byte and
   doubling, the GB/s of the natural ring, the random rings and ping-pong. */
enum verdict beff_measure(const struct world *world, struct carrier carrier, struct error *error);

#endif
