/* Takes updates to the ranks that own their words, for any number of ranks.

   The distance from a rank to an owner is written in base `radix`, and each stage covers one digit.
   So a radix of `owners` sends every update directly, and a radix of 2 is a hypercube's exchange.
 */
#ifndef FLOPSMITH_BENCHMARKS_RANDOMACCESS_CPU_ROUTER_H
#define FLOPSMITH_BENCHMARKS_RANDOMACCESS_CPU_ROUTER_H

#include "benchmarks/randomaccess/table.h"

#include <mpi.h>

/* The functions of templates/c/randomaccess.c.in. */
struct kernel {
  uint64_t (*generate)(uint64_t value, int64_t count, uint64_t *updates);
  void (*deal)(const uint64_t *updates, int64_t count, int bits, int owners, const int *box_of,
               uint64_t **ends);
  void (*apply)(const uint64_t *updates, int64_t count, int bits, uint64_t *words, int64_t first,
                int64_t own_words);
};

/* A router is its first stage. */
struct router {
  struct router *next;
  int step;         /* the distance of the digit 1 */
  int digits;       /* box 0 stays here; box d goes to the rank d * step further on */
  int64_t capacity; /* of a box */
  int *box_of;      /* by owner */
  uint64_t *outboxes, *inboxes, **ends;
  MPI_Request *requests;
  MPI_Status *statuses;
};

/* For rounds of at most `batch` updates a rank. NULL without memory. */
struct router *router_new(const struct table *table, int radix, int64_t batch);

void router_free(struct router *router);

/* One round, which all owners make together. On return, this rank holds no update. */
void router_deliver(struct router *router, const struct kernel *kernel, const struct table *table,
                    const uint64_t *updates, int64_t count);

#endif
