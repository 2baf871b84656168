/* Verifies and times PTRANS with its matrices on OpenCL devices. */
#include "benchmarks/ptrans/device_transpose.h"
#include "benchmarks/ptrans/verify.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static size_t bytes_of(const struct share *share) {
  return share->stride * share->columns * sizeof(double);
}

static struct device_range new_range(struct device *device, size_t bytes) {
  return (struct device_range){bytes ? device_buffer(device, bytes) : NULL, 0, bytes};
}

static void open_trades(struct transpose *job, struct trade *trades, int member) {
  for (int peer = 0; peer < job->grid.p * job->grid.q; peer++) {
    const struct patch patch = grid_patch(&job->grid, member, peer);
    const size_t bytes = patch.rows.count * patch.columns.count * sizeof(double);
    const bool is_here = peer / job->replica_count == job->world->rank;
    trades[peer] = (struct trade){.patch = patch,
                                  .out = new_range(&job->device, bytes),
                                  .in = new_range(&job->device, is_here ? 0 : bytes)};
  }
}

static cl_mem upload(struct transpose *job, const struct share *share, enum operand operand,
                     double *staging) {
  const struct device_range range = new_range(&job->device, bytes_of(share));
  ptrans_fill(job->world, &job->grid, share, operand, staging);
  device_write(&job->device, 0, range, staging);
  return range.buffer;
}

static void open_replica(struct transpose *job, int index, struct trade *trades, double *staging) {
  const int member = job->world->rank * job->replica_count + index;
  struct replica *replica = &job->replicas[index];
  replica->share = grid_share(&job->grid, member);
  replica->a = upload(job, &replica->share, OPERAND_A, staging);
  replica->b = upload(job, &replica->share, OPERAND_B, staging);
  replica->trades = trades;
  open_trades(job, trades, member);
}

static double difference_of(struct transpose *job, int runs, double *staging) {
  double worst = 0;
  for (int r = 0; r < job->replica_count && !isnan(worst); r++) {
    const struct replica *replica = &job->replicas[r];
    const struct device_range range = {replica->a, 0, bytes_of(&replica->share)};
    device_read(&job->device, r, range, staging);
    const double own = ptrans_difference(job->world, &job->grid, &replica->share, runs, staging);
    worst = own <= worst ? worst : own;
  }
  return worst;
}

/* The rate is by the clock, since messages are part of it; the events give its parts. */
static enum verdict measure(struct transpose *job, double *staging, struct error *error) {
  const struct world *world = job->world;
  double kernel_seconds = 0;
  transpose_run(job);
  job->device.transfer_seconds = 0;
  for (int sample = 0; sample < world->samples; sample++) {
    if (device_failed(&job->device))
      return job->device.verdict;
    world_barrier(world);
    const double start = world_now();
    kernel_seconds += transpose_run(job);
    ptrans_report_rate(world, &job->grid, world_now() - start);
  }
  report_fact("kernel_seconds", world_max(world, kernel_seconds) / world->samples);
  report_fact("transfer_seconds", world_max(world, job->device.transfer_seconds) / world->samples);
  return ptrans_judge(world, &job->grid, difference_of(job, world->samples + 1, staging), error);
}

static enum verdict load_and_measure(struct transpose *job, struct error *error) {
  const int members = job->grid.p * job->grid.q, count = job->replica_count;
  const struct share largest = grid_share(&job->grid, 0);
  double *staging = calloc(bytes_of(&largest), 1);
  struct trade *trades = calloc((size_t)count * members, sizeof *trades);
  job->sends = calloc((size_t)count * members, sizeof *job->sends);
  job->receives = calloc((size_t)count * members, sizeof *job->receives);
  enum verdict verdict = VERDICT_MEMORY;
  if (staging && trades && job->sends && job->receives) {
    for (int r = 0; r < count; r++)
      open_replica(job, r, trades + r * members, staging);
    verdict = measure(job, staging, error);
  } else {
    error_set(error, "cannot allocate %zu bytes", bytes_of(&largest));
  }
  free(staging);
  free(trades);
  free(job->sends);
  free(job->receives);
  return verdict;
}

static enum verdict ptrans(const struct world *world, struct error *error) {
  const int replicas = (int)argument_integer("replications");
  struct transpose job = {
      .world = world,
      .grid = ptrans_grid(replicas),
      .tiling = {.group = {argument_integer("group_rows"), argument_integer("group_columns")},
                 .span = {argument_integer("span_rows"), argument_integer("span_columns")}},
      .pairwise = strcmp(argument_text("exchange"), "pairwise") == 0,
      .replica_count = replicas};
  device_open(&job.device, replicas + 1, world->local_rank);
  device_build(&job.device);
  job.pack = device_kernel(&job.device, "ptrans_pack");
  job.add = device_kernel(&job.device, "ptrans_add");
  job.link = link_find(&job.device, argument_text("link"));
  const bool is_ready = !device_failed(&job.device);
  return device_close(&job.device, is_ready ? load_and_measure(&job, error) : VERDICT_OK, error);
}

int main(int argc, char **argv) {
  return world_main(argc, argv, ptrans);
}
