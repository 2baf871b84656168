/* RandomAccess on one core of each rank. Arguments, besides the table's: batch, huge_pages, radix.
   A rank generates no batch before it has passed on or applied all of the last. */
#include "benchmarks/randomaccess/cpu_router.h"
#include "benchmarks/randomaccess/sequence.h"

#include <stdlib.h>

enum { LOOK_AHEAD = 1024 };

struct job {
  const struct world *world;
  struct kernel kernel;
  struct router *router; /* NULL where the table has one owner */
  int64_t batch;
};

static double update(void *state, const struct table *table, int64_t updates) {
  const struct job *job = state;
  const struct share share = table_share(table, updates);
  _Alignas(64) uint64_t pending[LOOK_AHEAD];
  world_barrier(job->world);
  const double start = world_now();
  uint64_t value = sequence_at(share.first);
  for (int64_t done = 0; done < share.most; done += job->batch) {
    const int64_t count = share.count - done < job->batch ? share.count - done : job->batch;
    value = job->kernel.generate(value, count, pending);
    if (job->router)
      router_deliver(job->router, &job->kernel, table, pending, count);
    else
      job->kernel.apply(pending, count, table->bits, table->words, 0, table->count);
  }
  return world_now() - start;
}

static int prepare(struct job *job, struct error *error) {
  if (job->batch < 1 || job->batch > LOOK_AHEAD)
    return error_set(error, "a batch must have from 1 to %d updates", LOOK_AHEAD);
  struct kernel *kernel = &job->kernel;
  *(void **)&kernel->generate = kernel_function("randomaccess_generate", error);
  *(void **)&kernel->deal = kernel_function("randomaccess_deal", error);
  *(void **)&kernel->apply = kernel_function("randomaccess_apply", error);
  return kernel->generate && kernel->deal && kernel->apply ? 0 : -1;
}

static enum verdict benchmark(const struct world *world, struct error *error) {
  struct job job = {.world = world, .batch = argument_integer("batch")};
  struct table table;
  if (prepare(&job, error) != 0)
    return VERDICT_UNUSABLE;
  if (table_allocate(world, argument_integer("huge_pages"), &table, error) != 0)
    return VERDICT_MEMORY;
  enum verdict verdict = VERDICT_MEMORY;
  if (table.owners > 1)
    job.router = router_new(&table, (int)argument_integer("radix"), job.batch);
  /* Nothing races here, so the 1 % that the rules allow could only hide skipped work. */
  if (table.owners == 1 || job.router)
    verdict = table_measure(world, &table, update, &job, 0, error);
  else
    error_set(error, "no memory for the messages");
  router_free(job.router);
  free(table.words);
  return verdict;
}

int main(int argc, char **argv) {
  return world_main(argc, argv, benchmark);
}
