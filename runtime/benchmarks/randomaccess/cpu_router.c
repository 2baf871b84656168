#include "benchmarks/randomaccess/cpu_router.h"

#include <stdlib.h>

void router_free(struct router *router) {
  if (!router)
    return;
  router_free(router->next);
  free(router->box_of);
  free(router->outboxes);
  free(router->inboxes);
  free((void *)router->ends);
  free((void *)router->requests);
  free(router->statuses);
  free(router);
}

static struct router *stages_from(int step, const struct table *table, int radix, int64_t batch) {
  struct router *stage = malloc(sizeof *stage);
  if (!stage)
    return NULL;
  const int owners = table->owners;
  const bool is_last = (int64_t)step * radix >= owners;
  const size_t digits = is_last ? (owners + step - 1) / step : radix;
  /* A rank holds updates from `step` ranks by now, and all of them may go one way. */
  const int64_t capacity = step * batch;
  *stage = (struct router){
      .next = is_last ? NULL : stages_from(step * radix, table, radix, batch),
      .step = step,
      .digits = (int)digits,
      .capacity = capacity,
      .box_of = calloc(owners, sizeof(int)),
      .outboxes = calloc(digits * capacity, sizeof(uint64_t)),
      .inboxes = calloc(digits * capacity, sizeof(uint64_t)),
      .ends = (uint64_t **)calloc(digits, sizeof(uint64_t *)),
      .requests = (MPI_Request *)calloc(2 * digits, sizeof(MPI_Request)),
      .statuses = calloc(2 * digits, sizeof(MPI_Status)),
  };
  if (!((is_last || stage->next) && stage->box_of && stage->outboxes && stage->inboxes &&
        stage->ends && stage->requests && stage->statuses)) {
    router_free(stage);
    return NULL;
  }
  for (int owner = 0; owner < owners; owner++)
    stage->box_of[owner] = (owner - table->owner + owners) % owners / step % radix;
  for (size_t digit = 0; digit < digits; digit++)
    stage->ends[digit] = stage->outboxes + digit * capacity;
  return stage;
}

struct router *router_new(const struct table *table, int radix, int64_t batch) {
  return stages_from(1, table, radix, batch);
}

/* Into the stage's outboxes, or after the last stage into the table. */
static void hand_to(struct router *stage, const struct kernel *kernel, const struct table *table,
                    const uint64_t *updates, int64_t count) {
  if (stage)
    kernel->deal(updates, count, table->bits, table->owners, stage->box_of, stage->ends);
  else
    kernel->apply(updates, count, table->bits, table->words, table->first, table->count);
}

/* Empties an outbox, whose updates stay where they are until the next round. */
static int take_count(struct router *stage, int digit) {
  uint64_t *start = stage->outboxes + digit * stage->capacity;
  const int count = (int)(stage->ends[digit] - start);
  stage->ends[digit] = start;
  return count;
}

static void exchange(struct router *stage, const struct kernel *kernel, const struct table *table) {
  const int peers = stage->digits - 1, owners = table->owners;
  for (int digit = 1; digit <= peers; digit++) {
    const int distance = digit * stage->step;
    MPI_Irecv(stage->inboxes + digit * stage->capacity, (int)stage->capacity, MPI_UINT64_T,
              (table->owner - distance + owners) % owners, 0, MPI_COMM_WORLD,
              &stage->requests[digit - 1]);
    MPI_Isend(stage->outboxes + digit * stage->capacity, take_count(stage, digit), MPI_UINT64_T,
              (table->owner + distance) % owners, 0, MPI_COMM_WORLD,
              &stage->requests[peers + digit - 1]);
  }
  hand_to(stage->next, kernel, table, stage->outboxes, take_count(stage, 0));
  MPI_Waitall(2 * peers, stage->requests, stage->statuses);
  for (int digit = 1; digit <= peers; digit++) {
    int count;
    MPI_Get_count(&stage->statuses[digit - 1], MPI_UINT64_T, &count);
    hand_to(stage->next, kernel, table, stage->inboxes + digit * stage->capacity, count);
  }
}

void router_deliver(struct router *router, const struct kernel *kernel, const struct table *table,
                    const uint64_t *updates, int64_t count) {
  hand_to(router, kernel, table, updates, count);
  for (struct router *stage = router; stage; stage = stage->next)
    exchange(stage, kernel, table);
}
