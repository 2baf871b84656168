/* Times and validates a batch of transforms on an FPGA. Besides those of signal.h, its arguments
   are type, replications, width, and latency and order as in search/benchmarks/fft/pipeline.lua. */
#include "fpga/fpga.h"
#include "benchmarks/fft/signal.h"
#include "worker/values.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { IN, OUT };

struct replica {
  struct fpga_unit unit;
  struct device_range in, out;
  int64_t first, count; /* points */
};

struct job {
  struct signal signal;
  struct fpga fpga;
  struct replica replicas[DEVICE_MAX_QUEUES];
  int count;
  int64_t width, padding; /* points in a word, and in the pipeline */
  struct values staged;   /* for one transfer, as the card has it */
  int64_t *frequencies;   /* of each place in a transform's output */
  struct number *output, *spare;
  double transfer_seconds; /* of the input and of one result */
};

static void stage(const struct job *job, int64_t place, struct number number) {
  values_set(job->staged, 2 * place, number.re);
  values_set(job->staged, 2 * place + 1, number.im);
}

static struct device_range new_range(struct job *job, struct fpga_unit unit, int argument,
                                     int64_t points) {
  const size_t bytes = values_bytes((struct values){NULL, 2 * points, job->staged.is_float});
  return (struct device_range){fpga_buffer(&job->fpga, unit, argument, bytes), 0, bytes};
}

/* Writes the table of roots for each pair of stages, and returns the number of points. Each quarter
   of a word holds one power of the root, from the 0th. */
static int64_t stage_roots(const struct job *job) {
  const int64_t quarter = job->width / 4;
  int64_t place = 0;
  for (int64_t size = job->signal.length; size > 4; size /= 4)
    for (int64_t i = 0; i < size || i < job->width; i++) {
      const int64_t index = i / job->width * quarter + i % quarter, power = i / quarter % 4;
      const long double angle = -2 * M_PIl * index * power / size;
      stage(job, place++, (struct number){(double)cosl(angle), (double)sinl(angle)});
    }
  return place;
}

static void find_frequencies(const struct job *job) {
  int64_t order[64] = {0};
  read_integers(argument_text("order"), order, 64);
  job->frequencies[0] = 0;
  for (int64_t known = 1, level = 0; known < job->signal.length; known *= 2, level++)
    for (int64_t place = 0; place < known; place++)
      job->frequencies[known + place] = job->frequencies[place] | INT64_C(1) << order[level];
}

static void upload(struct job *job) {
  const int64_t roots = stage_roots(job);
  signal_fill(&job->signal, job->spare);
  for (int r = 0; r < job->count; r++) {
    struct replica *replica = &job->replicas[r];
    const int64_t points = replica->count + job->padding;
    for (int64_t i = 0; i < points; i++)
      stage(job, roots + i,
            i < replica->count ? job->spare[replica->first + i] : (struct number){0, 0});
    replica->in = new_range(job, replica->unit, IN, roots + points);
    replica->out = new_range(job, replica->unit, OUT, points);
    device_write(&job->fpga.device, r, replica->in, job->staged.data);
  }
  job->transfer_seconds = job->fpga.device.transfer_seconds;
}

static void download(struct job *job) {
  for (int r = 0; r < job->count; r++) {
    const struct replica *replica = &job->replicas[r];
    device_read(&job->fpga.device, r, replica->out, job->staged.data);
    for (int64_t i = 0; i < replica->count; i++) {
      const int64_t within = i & (job->signal.length - 1), at = 2 * (job->padding + i);
      job->output[replica->first + i - within + job->frequencies[within]] =
          (struct number){values_get(job->staged, at), values_get(job->staged, at + 1)};
    }
  }
}

static double seconds_each(void *context, int64_t calls) {
  struct job *job = context;
  struct device *device = &job->fpga.device;
  memset(job->staged.data, 0xFF, values_bytes(job->staged)); /* NaN: no earlier result stays */
  for (int r = 0; r < job->count; r++)
    device_write(device, r, job->replicas[r].out, job->staged.data);
  world_barrier(job->signal.world);
  for (int64_t call = 0; call < calls; call++)
    for (int r = 0; r < job->count; r++) {
      const struct replica *replica = &job->replicas[r];
      FPGA_LAUNCH(&job->fpga, r, replica->unit, arg_buffer(replica->in.buffer),
                  arg_buffer(replica->out.buffer),
                  arg_long((replica->count + job->padding) / job->width));
    }
  const double seconds = device_seconds(device);
  fpga_report_counts(&job->fpga, job->signal.world);
  device->transfer_seconds = job->transfer_seconds;
  download(job);
  return device_failed(device) ? NAN : seconds / (double)calls;
}

static int find_replicas(struct job *job) {
  const int64_t length = job->signal.length, batch = job->signal.count / length;
  for (int r = 0; r < job->count && !device_failed(&job->fpga.device); r++) {
    const int64_t first = batch * r / job->count, end = batch * (r + 1) / job->count;
    job->replicas[r] = (struct replica){.unit = fpga_unit(&job->fpga, "fft", r),
                                        .first = first * length,
                                        .count = (end - first) * length};
  }
  return device_failed(&job->fpga.device) ? -1 : 0;
}

static enum verdict measure(struct job *job, struct error *error) {
  /* The last replica has the most, and the roots are fewer than four transforms. */
  const int64_t length = job->signal.length;
  job->staged.count = 2 * (job->replicas[job->count - 1].count + job->padding + 4 * length);
  job->staged.data = world_allocate(values_bytes(job->staged), true, error);
  job->frequencies = world_allocate(length * sizeof *job->frequencies, false, error);
  job->output = world_allocate(signal_bytes(&job->signal), true, error);
  job->spare = world_allocate(signal_bytes(&job->signal), true, error);
  if (!job->staged.data || !job->frequencies || !job->output || !job->spare)
    return VERDICT_MEMORY;
  find_frequencies(job);
  upload(job);
  const enum verdict verdict =
      signal_measure(&job->signal, seconds_each, job, job->output, job->spare, error);
  report_fact("transfer_seconds", job->fpga.device.transfer_seconds);
  return verdict;
}

static enum verdict run(const struct world *world, struct error *error) {
  struct job job = {.signal = signal_of(world),
                    .count = (int)argument_integer("replications"),
                    .width = argument_integer("width"),
                    .staged.is_float = argument_is("type", "float")};
  job.padding = argument_integer("latency") * job.width;
  job.signal.epsilon = values_epsilon(job.staged);
  omp_set_num_threads(world->threads);
  fpga_open(&job.fpga, job.count, world->local_rank);
  const enum verdict verdict = find_replicas(&job) == 0 ? measure(&job, error) : VERDICT_UNUSABLE;
  free(job.staged.data);
  free(job.frequencies);
  free(job.output);
  free(job.spare);
  return device_close(&job.fpga.device, verdict, error);
}

int main(int argc, char **argv) {
  return world_main(argc, argv, run);
}
