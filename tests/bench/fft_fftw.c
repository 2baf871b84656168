/* FFTW as a peer, with the arguments of fft-c and besides: in_place, and wisdom, a file that is
   read if it exists and written afterwards. It is validated like a generated kernel. */
#include "benchmarks/fft/signal.h"

#include <fftw3-mpi.h>
#include <stdlib.h>

static fftw_plan measured_plan(const struct signal *signal, fftw_complex *in, fftw_complex *out) {
  const unsigned flags = FFTW_MEASURE | FFTW_DESTROY_INPUT;
  const int length = (int)signal->length, count = (int)(signal->count / length);
  if (signal->ranks > 1)
    return fftw_mpi_plan_dft_1d(length, in, out, MPI_COMM_WORLD, FFTW_FORWARD, flags);
  return fftw_plan_many_dft(1, &length, count, in, NULL, 1, length, out, NULL, 1, length,
                            FFTW_FORWARD, flags);
}

static fftw_plan remembered_plan(const struct signal *signal, fftw_complex *in, fftw_complex *out) {
  fftw_init_threads();
  if (signal->ranks > 1)
    fftw_mpi_init();
  fftw_plan_with_nthreads(signal->world->threads);
  fftw_import_wisdom_from_filename(argument_text("wisdom"));
  fftw_plan plan = measured_plan(signal, in, out);
  if (signal->ranks > 1)
    fftw_mpi_gather_wisdom(MPI_COMM_WORLD);
  if (signal->world->rank == 0)
    fftw_export_wisdom_to_filename(argument_text("wisdom"));
  return plan;
}

struct job {
  const struct signal *signal;
  struct number *in;
  fftw_plan plan;
};

/* FFTW may overwrite its input. */
static double seconds_each(void *context, int64_t calls) {
  const struct job *job = context;
  double seconds = 0;
  for (int64_t call = 0; call < calls; call++) {
    signal_fill(job->signal, job->in);
    world_barrier(job->signal->world);
    const double start = world_now();
    fftw_execute(job->plan);
    seconds += world_now() - start;
  }
  return seconds / (double)calls;
}

static enum verdict measure(const struct signal *signal, struct number *in, struct number *other,
                            struct error *error) {
  const bool in_place = argument_integer("in_place") != 0;
  struct number *out = in_place ? in : other;
  signal_erase(signal, in);
  signal_erase(signal, other);
  struct job job = {signal, in, remembered_plan(signal, (fftw_complex *)in, (fftw_complex *)out)};
  const enum verdict verdict =
      signal_measure(signal, seconds_each, &job, out, in_place ? other : in, error);
  fftw_destroy_plan(job.plan);
  return verdict;
}

static enum verdict run(const struct world *world, struct error *error) {
  const struct signal signal = signal_of(world);
  if (world_pin_threads(world, error) != 0)
    return VERDICT_UNUSABLE;
  struct number *in = world_allocate(signal_bytes(&signal), true, error);
  struct number *other = world_allocate(signal_bytes(&signal), true, error);
  const enum verdict verdict = in && other ? measure(&signal, in, other, error) : VERDICT_MEMORY;
  free(other);
  free(in);
  return verdict;
}

int main(int argc, char **argv) {
  return world_main(argc, argv, run);
}
