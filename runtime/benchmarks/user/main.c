/* Verifies and times a variant of a user's kernel, on as many cases as cases= says; the first gets
   samples= timings. Without kernel=, it runs the reference on them instead. */
#include "benchmarks/user/case.h"
#include "benchmarks/user/channel.h"
#include "benchmarks/user/runner.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

static int refuse_nan(const struct argument *output, struct error *error) {
  for (int64_t i = 0; output->kind == KIND_REAL && i < output->length; i++)
    if (isnan(argument_value(output, argument_data(output), i)))
      return error_set(error, "it gives NaN for %s[%" PRId64 "]", output->name, i);
  return 0;
}

/* Calls the reference, makes sure that it is fit to verify by, and writes the case's results. It
   must change an output if `is_timed`; at a tiny size there may be nothing to do. */
static enum verdict reference_run(struct kernel_case *one, bool is_timed, struct error *error) {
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

static struct kernel_case current;

/* A fault that no array explains ends the process as usual. */
static void explain_fault(int number, siginfo_t *fault, void *context) {
  (void)context;
  for (const struct argument *a = current.arguments; a < current.arguments + current.count; a++) {
    int64_t index;
    struct error error;
    if (a->access != ACCESS_SCALAR && argument_surrounds(a, fault->si_addr, &index)) {
      error_set(&error, "it touched %s[%" PRId64 "], outside the array's %" PRId64 " elements",
                a->name, index, a->length);
      channel_end(VERDICT_UNUSABLE, error.message);
    }
  }
  signal(number, SIG_DFL);
  raise(number);
}

static enum verdict run_cases(struct error *error) {
  const bool is_variant = argument_optional("kernel") != NULL;
  const struct placement placement = is_variant ? runner_open() : (struct placement){64, 0};
  /* This must come after a driver has installed handlers of its own. */
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = explain_fault, .sa_flags = SA_SIGINFO},
            NULL);
  enum verdict verdict = VERDICT_OK;
  for (int number = 0; verdict == VERDICT_OK && number < argument_integer("cases"); number++) {
    const int samples = number == 0 ? (int)argument_integer("samples") : 0;
    channel_say("case %d", number);
    verdict = case_open(&current, number, placement, error);
    if (verdict == VERDICT_OK)
      verdict = is_variant ? variant_try(&current, samples, error)
                           : reference_run(&current, samples > 0, error);
    case_close(&current);
  }
  return verdict;
}

int main(int argc, char **argv) {
  (void)argc;
  arguments_keep(argv);
  channel_open();
  static int cpus[CPU_LIMIT];
  bind_to_cpus(cpus, argument_cpus(0, cpus));
  setrlimit(RLIMIT_CORE, &(struct rlimit){0});
  struct error error = {""};
  const enum verdict verdict = run_cases(&error);
  fflush(stdout);
  channel_end(verdict, error.message);
}
