/* STREAM on a device. Arguments: n, type, replications, group, and item_elements, the elements that
   one work-item moves. */
#include "device/device.h"
#include "benchmarks/stream/stream.h"

struct job {
  struct device device;
  cl_kernel kernels[STREAM_OPERATIONS];
  struct values arrays[STREAM_ARRAYS];
  cl_mem buffers[DEVICE_MAX_QUEUES][STREAM_ARRAYS]; /* each replica has a slice of every array */
  int64_t group, item_elements;
};

static struct values part_of(const struct job *job, int replica, int array) {
  return stream_part(job->arrays[array],
                     stream_slice(job->arrays[array], replica, job->device.queue_count));
}

static void upload(struct job *job) {
  for (int replica = 0; replica < job->device.queue_count; replica++)
    for (int array = 0; array < STREAM_ARRAYS; array++) {
      const struct values part = part_of(job, replica, array);
      const size_t bytes = values_bytes(part);
      const struct device_range range = {device_buffer(&job->device, bytes), 0, bytes};
      job->buffers[replica][array] = range.buffer;
      device_write(&job->device, replica, range, part.data);
    }
}

static void download(struct job *job) {
  for (int replica = 0; replica < job->device.queue_count; replica++)
    for (int array = 0; array < STREAM_ARRAYS; array++) {
      const struct values part = part_of(job, replica, array);
      const struct device_range range = {job->buffers[replica][array], 0, values_bytes(part)};
      device_read(&job->device, replica, range, part.data);
    }
}

/* One grid serves all replicas. PoCL 3 can abort when a kernel runs on two grids at once. */
static struct launch_grid grid_of(const struct job *job) {
  int64_t most = 0;
  for (int replica = 0; replica < job->device.queue_count; replica++) {
    const int64_t count = part_of(job, replica, STREAM_A).count;
    most = count > most ? count : most;
  }
  return grid_1d((most + job->item_elements - 1) / job->item_elements, job->group);
}

static double run(void *state, int index) {
  struct job *job = state;
  const struct stream_operation *operation = &stream_operations[index];
  const struct launch_grid grid = grid_of(job);
  for (int replica = 0; replica < job->device.queue_count; replica++) {
    const struct values part = part_of(job, replica, operation->out);
    const cl_mem *buffers = job->buffers[replica];
    DEVICE_LAUNCH(&job->device, replica, job->kernels[index], grid, arg_long(part.count),
                  arg_buffer(buffers[operation->out]), arg_buffer(buffers[operation->x]),
                  arg_buffer(buffers[operation->y]), arg_real(STREAM_SCALAR, part.is_float));
  }
  return device_seconds(&job->device);
}

static enum verdict measure(const struct world *world, struct job *job, struct error *error) {
  device_build(&job->device);
  for (int index = 0; index < STREAM_OPERATIONS; index++)
    job->kernels[index] = device_kernel(&job->device, stream_operations[index].kernel);
  upload(job);
  stream_time(world, run, job);
  download(job);
  if (device_failed(&job->device))
    return VERDICT_UNUSABLE;
  report_fact("transfer_seconds", world_max(world, job->device.transfer_seconds));
  return stream_validate(world, job->arrays, error);
}

static enum verdict benchmark(const struct world *world, struct error *error) {
  struct job job = {.group = argument_integer("group"),
                    .item_elements = argument_integer("item_elements")};
  enum verdict verdict = VERDICT_MEMORY;
  if (device_open(&job.device, (int)argument_integer("replications"), world->local_rank) == 0 &&
      stream_allocate(world, job.arrays, error) == 0)
    verdict = measure(world, &job, error);
  stream_free(job.arrays);
  return device_close(&job.device, verdict, error);
}

int main(int argc, char **argv) {
  return world_main(argc, argv, benchmark);
}
