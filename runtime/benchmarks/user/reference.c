#include "benchmarks/user/reference.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static int refuse_nan(const struct argument *output, struct error *error) {
  for (int64_t i = 0; output->kind == KIND_REAL && i < output->length; i++)
    if (isnan(argument_value(output, argument_data(output), i)))
      return error_set(error, "it gives NaN for %s[%" PRId64 "]", output->name, i);
  return 0;
}

enum verdict reference_run(struct kernel_case *one, bool is_timed, struct error *error) {
  one->call(one->reference, one->addresses);
  bool has_written = false;
  for (const struct argument *a = one->arguments; a < one->arguments + one->count; a++) {
    if (argument_check_intact(a, error) || (argument_is_output(a) && refuse_nan(a, error)))
      return VERDICT_WRONG;
    has_written = has_written || memcmp(a->pages, a->original, a->pages_bytes) != 0;
  }
  if (is_timed && !has_written) {
    error_set(error, "it changes no output, so a variant that does nothing would pass");
    return VERDICT_WRONG;
  }
  return case_write_results(one, error) ? VERDICT_UNUSABLE : VERDICT_OK;
}
