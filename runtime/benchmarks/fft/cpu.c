/* Times and validates a generated FFT. Besides those of signal.h, its arguments are huge_pages, and
   for a shared transform `exchange` and the rows of the kernel's matrix. */
#include "benchmarks/fft/cpu_exchange.h"

#include <stdlib.h>
#include <string.h>

typedef void *plan_function(long rank);
typedef void forward_function(const void *plan, const void *in, void *work, void *out);
typedef void pass_function(const void *plan, const void *from, void *to);

struct job {
  struct signal signal;
  struct number *in, *work, *out;
  void *plan;
  forward_function *forward;
  pass_function *first_pass, *second_pass;
  int64_t rows;
  bool pairwise;
};

/* Each rank holds whole rows before and after, and each pass needs whole columns. */
static void transform_across_ranks(const struct job *job) {
  const struct signal *signal = &job->signal;
  const struct pieces work = {job->work, 1}, out = {job->out, 1};
  exchange(signal, job->pairwise, (struct pieces){job->in, job->rows / signal->ranks}, out);
  job->first_pass(job->plan, job->out, job->work);
  exchange(signal, job->pairwise, work, out);
  job->second_pass(job->plan, job->out, job->work);
  exchange(signal, job->pairwise, work, (struct pieces){job->out, signal->count / job->rows});
}

static double seconds_each(void *context, int64_t calls) {
  const struct job *job = context;
  signal_erase(&job->signal, job->work);
  signal_erase(&job->signal, job->out);
  world_barrier(job->signal.world);
  const double start = world_now();
  for (int64_t call = 0; call < calls; call++) {
    if (job->forward)
      job->forward(job->plan, job->in, job->work, job->out);
    else
      transform_across_ranks(job);
  }
  return (world_now() - start) / (double)calls;
}

static enum verdict measure(struct job *job, struct error *error) {
  signal_fill(&job->signal, job->in);
  return signal_measure(&job->signal, seconds_each, job, job->out, job->work, error);
}

static bool load_transform(struct job *job, struct error *error) {
  if (job->signal.ranks == 1)
    return (job->forward = (forward_function *)kernel_function("fft_forward", error)) != NULL;
  job->rows = argument_integer("rows");
  job->pairwise = strcmp(argument_text("exchange"), "pairwise") == 0;
  job->first_pass = (pass_function *)kernel_function("fft_first_pass", error);
  job->second_pass = (pass_function *)kernel_function("fft_second_pass", error);
  return job->first_pass && job->second_pass;
}

static enum verdict run(const struct world *world, struct error *error) {
  struct job job = {.signal = signal_of(world)};
  plan_function *make_plan = (plan_function *)kernel_function("fft_plan", error);
  if (!make_plan || !load_transform(&job, error) || world_pin_threads(world, error) != 0)
    return VERDICT_UNUSABLE;
  const bool huge_pages = argument_integer("huge_pages") != 0;
  job.in = world_allocate(signal_bytes(&job.signal), huge_pages, error);
  job.work = world_allocate(signal_bytes(&job.signal), huge_pages, error);
  job.out = world_allocate(signal_bytes(&job.signal), huge_pages, error);
  job.plan = make_plan(job.signal.rank);
  if (!job.plan)
    error_set(error, "cannot allocate the kernel's tables");
  const bool has_memory = job.in && job.work && job.out && job.plan;
  const enum verdict verdict = has_memory ? measure(&job, error) : VERDICT_MEMORY;
  free(job.plan);
  free(job.out);
  free(job.work);
  free(job.in);
  return verdict;
}

int main(int argc, char **argv) {
  return world_main(argc, argv, run);
}
