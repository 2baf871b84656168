/* What one rank sends and receives in a collective operation, as rounds of messages. A round starts
   when the one before it is complete. Nothing here needs MPI. */
#ifndef FLOPSMITH_LU_SCHEDULE_H
#define FLOPSMITH_LU_SCHEDULE_H

#include "lu/sizes.h"

#include <stdbool.h>

enum { SCHEDULE_ROUND_MESSAGES = 2 };

/* The values of BCAST in HPL.dat. */
enum broadcast { ONE_RING, ONE_RING_MODIFIED, TWO_RINGS, TWO_RINGS_MODIFIED, LONG, LONG_MODIFIED };

/* The values of SWAP. */
enum swap_kind { BINARY_EXCHANGE, SPREAD_AND_ROLL, MIXED };

struct message {
  int round, peer;
  bool is_send;
  struct range rows; /* of a buffer that is laid out alike on every rank */
};

struct schedule {
  struct message *messages; /* room for schedule_capacity() */
  int count;
};

struct group {
  int size, root, rank;
};

long schedule_capacity(int group_size);

/* Gives every rank the root's rows. The root receives nothing. */
void schedule_broadcast(struct schedule *schedule, struct group group, enum broadcast kind,
                        long rows);

/* The rank i places after the root starts with rows bounds[i] to bounds[i + 1] of U, and ends with
   all of U. It also gets from the root as many displaced rows, which lie one U further on. */
void schedule_swap(struct schedule *schedule, struct group group, enum swap_kind kind,
                   const long *bounds);

#endif
