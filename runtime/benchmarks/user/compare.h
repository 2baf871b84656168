/* Compares a kernel's output with the reference's. */
#ifndef FLOPSMITH_BENCHMARKS_USER_COMPARE_H
#define FLOPSMITH_BENCHMARKS_USER_COMPARE_H

#include "benchmarks/user/argument.h"

struct comparison {
  const struct argument *argument;
  const char *expected;
  double tolerance;
  /* An element's error is relative to its size plus this typical one. So a result that cancelled to
     nearly 0 is not held to more digits than it has, and a huge one excuses no other. */
  double typical;
  double worst; /* of all errors that passed */
};

/* Integers must be equal. For the others, the word tolerance= may replace their type's own. */
struct comparison comparison_new(const struct argument *argument, const char *expected);

/* Fails unless the elements from `first` up to `end` are right. NaN is never right. */
int comparison_check(struct comparison *comparison, int64_t first, int64_t end,
                     struct error *error);

/* Tells the tuner how the whole output differs: the worst error, the differences' norm, and their
   sum under fixed random weights. Two outputs whose sums agree, next to the norm, are alike. */
void comparison_report_difference(const struct comparison *comparison);

#endif
