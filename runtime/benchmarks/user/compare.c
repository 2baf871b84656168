#include "benchmarks/user/compare.h"

#include "benchmarks/user/channel.h"
#include "worker/values.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double DOUBLE_TOLERANCE = 1e-9, FLOAT_TOLERANCE = 1e-4;

enum { SAMPLED = 1024, RUN = 512 };

static int by_size(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median size of the elements that the reference wrote, zeros and infinities aside. */
static double typical_size(const struct argument *argument, const char *expected) {
  double sizes[SAMPLED];
  size_t count = 0;
  for (uint64_t draw = 0; draw < SAMPLED && argument->length > 0; draw++) {
    const int64_t i = (int64_t)(random_bits(0, draw) % (uint64_t)argument->length);
    const double value = argument_value(argument, expected, i);
    const double before = argument_value(argument, argument->original + argument->offset, i);
    if (value != 0 && value != before && isfinite(value))
      sizes[count++] = fabs(value);
  }
  qsort(sizes, count, sizeof *sizes, by_size);
  return count ? sizes[(count - 1) / 2] : 0;
}

struct comparison comparison_new(const struct argument *argument, const char *expected) {
  struct comparison comparison = {.argument = argument, .expected = expected};
  if (argument->kind == KIND_REAL && argument_is_output(argument)) {
    const double usual = argument->width == sizeof(float) ? FLOAT_TOLERANCE : DOUBLE_TOLERANCE;
    comparison.tolerance = argument_optional("tolerance") ? argument_number("tolerance") : usual;
    comparison.typical = typical_size(argument, expected);
  }
  return comparison;
}

static bool identical(const struct comparison *comparison, int64_t first, int64_t end) {
  const size_t width = comparison->argument->width, start = (size_t)first * width;
  return memcmp(argument_data(comparison->argument) + start, comparison->expected + start,
                (size_t)(end - first) * width) == 0;
}

/* Infinite in place of NaN, and for unequal integers. */
static double error_at(const struct comparison *comparison, int64_t i) {
  const struct argument *argument = comparison->argument;
  if (argument->kind != KIND_REAL)
    return identical(comparison, i, i + 1) ? 0 : INFINITY;
  const double found = argument_value(argument, argument_data(argument), i);
  const double expected = argument_value(argument, comparison->expected, i);
  const double error = fabs(found - expected) / (fabs(expected) + comparison->typical);
  return found == expected ? 0 : isnan(error) ? INFINITY : error;
}

static int describe(const struct comparison *comparison, int64_t i, struct error *error) {
  const struct argument *argument = comparison->argument;
  const double found = argument_value(argument, argument_data(argument), i);
  const double before = argument_value(argument, argument->original + argument->offset, i);
  const int digits = argument->kind == KIND_REAL && argument->width == sizeof(float) ? 9 : 17;
  struct error size = {""};
  if (found != before && isfinite(error_at(comparison, i)))
    error_set(&size, ": an error of %.2g, where %.2g is allowed", error_at(comparison, i),
              comparison->tolerance);
  return error_set(error, "%s[%" PRId64 "] is %s%.*g, but the reference has %.*g%s", argument->name,
                   i, found == before ? "still " : "", digits, found, digits,
                   argument_value(argument, comparison->expected, i), size.message);
}

int comparison_check(struct comparison *comparison, int64_t first, int64_t end,
                     struct error *error) {
  for (int64_t start = first; start < end; start += RUN) {
    const int64_t stop = start + RUN < end ? start + RUN : end;
    if (identical(comparison, start, stop)) /* the reference has no NaN */
      continue;
    for (int64_t i = start; i < stop; i++) {
      const double found = error_at(comparison, i);
      if (found > comparison->tolerance)
        return describe(comparison, i, error);
      comparison->worst = found > comparison->worst ? found : comparison->worst;
    }
  }
  return 0;
}

void comparison_report_difference(const struct comparison *comparison) {
  const struct argument *argument = comparison->argument;
  double worst = 0, squares = 0, sketch = 0;
  for (int64_t i = 0; i < argument->length; i++) {
    const double difference = argument_value(argument, argument_data(argument), i) -
                              argument_value(argument, comparison->expected, i);
    worst = fmax(worst, error_at(comparison, i));
    if (!identical(comparison, i, i + 1)) {
      squares += difference * difference;
      sketch += difference * (double)(int64_t)random_bits(1, (uint64_t)i) * 0x1p-63;
    }
  }
  channel_say("differs %s %.9g %.9g %.9g", argument->name, worst, sqrt(squares), sketch);
}
