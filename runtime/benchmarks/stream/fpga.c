/* STREAM on an FPGA. Arguments: n, type, replications and width. */
#include "fpga/fpga.h"
#include "benchmarks/stream/stream.h"

struct replica {
  struct fpga_unit unit;
  struct values parts[STREAM_ARRAYS]; /* its slices of the host's arrays */
  cl_mem buffers[STREAM_ARRAYS];      /* all in one bank, so each can be any argument */
  int64_t words;
};

struct job {
  const struct world *world;
  struct fpga fpga;
  struct values arrays[STREAM_ARRAYS];
  struct replica replicas[DEVICE_MAX_QUEUES];
  int count;
};

static struct device_range range_of(const struct replica *replica, int array) {
  return (struct device_range){replica->buffers[array], 0, values_bytes(replica->parts[array])};
}

static void upload(struct job *job, int index) {
  struct replica *replica = &job->replicas[index];
  const struct slice slice = stream_slice(job->arrays[0], index, job->count);
  const int64_t width = argument_integer("width");
  replica->words = (slice.end - slice.first + width - 1) / width;
  const struct values padded = {NULL, replica->words * width, job->arrays[0].is_float};
  for (int array = 0; array < STREAM_ARRAYS; array++) {
    replica->parts[array] = stream_part(job->arrays[array], slice);
    replica->buffers[array] = fpga_buffer(&job->fpga, replica->unit, array, values_bytes(padded));
    device_write(&job->fpga.device, index, range_of(replica, array), replica->parts[array].data);
  }
}

static double run(void *state, int index) {
  struct job *job = state;
  const struct stream_operation *operation = &stream_operations[index];
  const bool scales = index % 2 == 1, adds = operation->arrays_moved == 3;
  for (int r = 0; r < job->count; r++) {
    const struct replica *replica = &job->replicas[r];
    FPGA_LAUNCH(&job->fpga, r, replica->unit, arg_buffer(replica->buffers[operation->out]),
                arg_buffer(replica->buffers[operation->x]),
                arg_buffer(replica->buffers[operation->y]), arg_long(replica->words),
                arg_real(scales ? STREAM_SCALAR : 1, job->arrays[0].is_float), arg_int(adds));
  }
  const double seconds = device_seconds(&job->fpga.device);
  fpga_report_counts(&job->fpga, job->world);
  return seconds;
}

static enum verdict measure(struct job *job, struct error *error) {
  struct device *device = &job->fpga.device;
  for (int r = 0; r < job->count; r++)
    upload(job, r);
  stream_time(job->world, run, job);
  for (int r = 0; r < job->count; r++)
    for (int array = 0; array < STREAM_ARRAYS; array++)
      device_read(device, r, range_of(&job->replicas[r], array),
                  job->replicas[r].parts[array].data);
  if (device_failed(device))
    return VERDICT_UNUSABLE;
  report_fact("transfer_seconds", world_max(job->world, device->transfer_seconds));
  return stream_validate(job->world, job->arrays, error);
}

static enum verdict benchmark(const struct world *world, struct error *error) {
  struct job job = {.world = world, .count = (int)argument_integer("replications")};
  enum verdict verdict = VERDICT_MEMORY;
  fpga_open(&job.fpga, job.count, world->local_rank);
  for (int r = 0; r < job.count && !device_failed(&job.fpga.device); r++)
    job.replicas[r].unit = fpga_unit(&job.fpga, "stream", r);
  if (!device_failed(&job.fpga.device) && stream_allocate(world, job.arrays, error) == 0)
    verdict = measure(&job, error);
  stream_free(job.arrays);
  return device_close(&job.fpga.device, verdict, error);
}

int main(int argc, char **argv) {
  return world_main(argc, argv, benchmark);
}
