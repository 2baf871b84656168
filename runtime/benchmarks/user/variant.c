/* Every call starts from the same inputs, and none goes unchecked: the first, and the last of each
   sample, in full; the others at one random element of each output, which spares the caches. */
#include "benchmarks/user/variant.h"

#include "benchmarks/user/channel.h"
#include "benchmarks/user/compare.h"
#include "benchmarks/user/runner.h"
#include "common/clock.h"
#include "worker/values.h"

#include <inttypes.h>
#include <string.h>

static const double SAMPLE_SECONDS = 0.025, WARMING_SECONDS = 0.01;

/* A slow kernel's first sample says enough. */
static const double AMPLE_SECONDS = 1;

struct attempt {
  struct kernel_case *one;
  struct comparison comparisons[CASE_MAX_ARGUMENTS];
  int64_t calls;
  double seconds; /* of the last call */
};

static void restore(const struct attempt *attempt, int index, int64_t first, int64_t count) {
  const struct argument *argument = &attempt->one->arguments[index];
  const size_t offset = argument->offset + (size_t)first * argument->width;
  const size_t bytes = (size_t)count * argument->width;
  memcpy(argument->pages + offset, argument->original + offset, bytes);
  runner_send(index, offset, bytes);
}

static int64_t spot(const struct attempt *attempt, const struct argument *argument) {
  return (int64_t)(random_bits(2, (uint64_t)attempt->calls) % (uint64_t)argument->length);
}

static void prepare(const struct attempt *attempt, bool in_full) {
  for (int i = 0; i < attempt->one->count; i++) {
    const struct argument *argument = &attempt->one->arguments[i];
    if (argument->access == ACCESS_INOUT || (argument->access == ACCESS_OUT && in_full))
      restore(attempt, i, 0, argument->length);
    else if (argument->access == ACCESS_OUT && argument->length > 0)
      restore(attempt, i, spot(attempt, argument), 1);
  }
}

static int check_spots(struct attempt *attempt, struct error *error) {
  for (int i = 0; i < attempt->one->count; i++) {
    const struct argument *argument = &attempt->one->arguments[i];
    if (!argument_is_output(argument) || argument->length == 0)
      continue;
    const int64_t at = spot(attempt, argument);
    runner_fetch(i, argument->offset + (size_t)at * argument->width, argument->width);
    if (comparison_check(&attempt->comparisons[i], at, at + 1, error))
      return -1;
  }
  return 0;
}

static int check_in_full(struct attempt *attempt, struct error *error) {
  const struct kernel_case *one = attempt->one;
  for (int i = 0; i < one->count; i++) {
    if (one->arguments[i].access != ACCESS_SCALAR)
      runner_fetch(i, 0, one->arguments[i].pages_bytes);
    if (argument_check_intact(&one->arguments[i], error))
      return -1;
  }
  for (int i = 0; i < one->count; i++) {
    struct comparison *comparison = &attempt->comparisons[i];
    if (argument_is_output(&one->arguments[i]) &&
        comparison_check(comparison, 0, one->arguments[i].length, error)) {
      if (attempt->calls == 0)
        comparison_report_difference(comparison);
      return -1;
    }
  }
  return 0;
}

static int call(struct attempt *attempt, bool in_full, struct error *error) {
  prepare(attempt, in_full);
  attempt->seconds = runner_call();
  struct error cause;
  if ((in_full ? check_in_full(attempt, &cause) : check_spots(attempt, &cause)) == 0) {
    attempt->calls++;
    return 0;
  }
  if (attempt->calls == 0)
    return error_set(error, "%s", cause.message);
  return error_set(error, "its first call was right, but in call %" PRId64 " %s",
                   attempt->calls + 1, cause.message);
}

/* A full check sweeps the caches. So the calls just after one do not count, and the last call,
   whose outputs were restored for it, only counts if the kernel is too slow for any other to. */
static int take_sample(struct attempt *attempt, struct error *error) {
  const double start = clock_now();
  double seconds = 0, counted = 0;
  for (bool is_last = false; !is_last;) {
    const double elapsed = clock_now() - start;
    is_last = elapsed + attempt->seconds >= SAMPLE_SECONDS;
    if (call(attempt, is_last, error))
      return -1;
    if (is_last ? counted == 0 : elapsed >= WARMING_SECONDS) {
      seconds += attempt->seconds;
      counted++;
    }
  }
  channel_say("seconds %.9g", seconds / counted);
  return 0;
}

enum verdict variant_try(struct kernel_case *one, int samples, struct error *error) {
  if (case_read_results(one, error))
    return VERDICT_UNUSABLE;
  struct attempt attempt = {.one = one};
  for (int i = 0; i < one->count; i++)
    attempt.comparisons[i] = comparison_new(&one->arguments[i], one->expected[i]);
  runner_begin(one);
  int result = call(&attempt, true, error);
  const double enough = clock_now() + AMPLE_SECONDS;
  for (int sample = 0; result == 0 && sample < samples && (!sample || clock_now() < enough);
       sample++)
    result = take_sample(&attempt, error);
  runner_end();
  for (int i = 0; result == 0 && i < one->count; i++)
    if (argument_is_output(&one->arguments[i]))
      channel_say("check %s %.6g %.6g", one->arguments[i].name, attempt.comparisons[i].worst,
                  attempt.comparisons[i].tolerance);
  return result == 0 ? VERDICT_OK : VERDICT_WRONG;
}
