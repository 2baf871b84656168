#include "benchmarks/ptrans/device_transpose.h"

static struct launch_grid items_for(const struct tiling *tiling, const struct patch *patch) {
  return grid_2d(pieces_of(patch->rows.count, tiling->span[0]) * tiling->group[0],
                 pieces_of(patch->columns.count, tiling->span[1]) * tiling->group[1],
                 tiling->group[0], tiling->group[1]);
}

/* The two kernels take the same arguments. */
static void launch(struct transpose *job, cl_kernel kernel, int replica, const struct patch *patch,
                   cl_mem packed) {
  const struct replica *own = &job->replicas[replica];
  const int64_t stride = own->share.stride;
  DEVICE_LAUNCH(&job->device, replica, kernel, items_for(&job->tiling, patch), arg_buffer(own->a),
                arg_buffer(own->b), arg_buffer(packed), arg_long(patch->rows.count),
                arg_long(patch->columns.count),
                arg_long(patch->rows.first + patch->columns.first * stride),
                arg_long(patch->rows.step), arg_long(patch->columns.step), arg_long(stride));
}

static struct trade *trade_of(struct transpose *job, int replica, int rank, int their_replica) {
  return &job->replicas[replica].trades[rank * job->replica_count + their_replica];
}

static void pack_all(struct transpose *job) {
  for (int member = 0; member < job->grid.p * job->grid.q; member++)
    for (int replica = 0; replica < job->replica_count; replica++) {
      const struct trade *trade = &job->replicas[replica].trades[member];
      launch(job, job->pack, replica, &trade->patch, trade->out.buffer);
    }
}

static void add_from(struct transpose *job, int rank) {
  for (int theirs = 0; theirs < job->replica_count; theirs++)
    for (int mine = 0; mine < job->replica_count; mine++) {
      const struct trade *trade = trade_of(job, mine, rank, theirs);
      const bool is_here = rank == job->world->rank;
      const struct device_range from = is_here ? trade_of(job, theirs, rank, mine)->out : trade->in;
      launch(job, job->add, mine, &trade->patch, from.buffer);
    }
}

/* Both ends list their messages by the replica that sends, then by the one that receives. */
static int list_messages(struct transpose *job, int rank, int listed) {
  for (int from = 0; from < job->replica_count; from++)
    for (int to = 0; to < job->replica_count; to++, listed++) {
      job->sends[listed] = (struct link_message){trade_of(job, from, rank, to)->out, rank};
      job->receives[listed] = (struct link_message){trade_of(job, to, rank, from)->in, rank};
    }
  return listed;
}

static void trade_in_rounds(struct transpose *job, int first, int end) {
  const struct world *world = job->world;
  int listed = 0;
  for (int round = first; round < end; round++) {
    const int rank = partner_in_round(round, world->rank, world->ranks);
    listed = rank == world->rank ? listed : list_messages(job, rank, listed);
  }
  job->link->exchange(&job->device, job->replica_count, MPI_COMM_WORLD, job->sends, listed,
                      job->receives, listed);
  for (int round = first; round < end; round++) {
    const int rank = partner_in_round(round, world->rank, world->ranks);
    if (rank != world->rank)
      add_from(job, rank);
  }
}

double transpose_run(struct transpose *job) {
  const int ranks = job->world->ranks, at_once = job->pairwise ? 1 : ranks;
  pack_all(job);
  const double packing_seconds = device_seconds(&job->device);
  add_from(job, job->world->rank);
  for (int round = 0; round < ranks; round += at_once)
    trade_in_rounds(job, round, round + at_once);
  return packing_seconds + device_seconds(&job->device);
}
