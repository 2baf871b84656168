#include "lu/schedule.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { MOST_RANKS = 19, MOST_ROWS = 200, MOST_MESSAGES = 100 };

/* A rank on a network without buffers: a send completes only together with its receive. */
struct rank {
  struct schedule schedule;
  struct message messages[MOST_MESSAGES];
  bool completed[MOST_MESSAGES];
  bool holds[MOST_ROWS];
};

static struct rank ranks[MOST_RANKS];

static struct rank *fresh_rank(int index) {
  ranks[index] = (struct rank){.schedule.messages = ranks[index].messages};
  return &ranks[index];
}

static void give(struct rank *rank, long first, long end) {
  for (long row = first; row < end; row++)
    rank->holds[row] = true;
}

static void assert_holds(const struct rank *rank, long first, long end) {
  for (long row = first; row < end; row++)
    assert_true(rank->holds[row]);
}

/* The first open message of the rank's current round that goes this way, or -1. */
static int posted(const struct rank *rank, int peer, bool is_send) {
  for (int index = 0, round = -1; index < rank->schedule.count; index++) {
    const struct message *message = &rank->messages[index];
    if (rank->completed[index])
      continue;
    round = round < 0 ? message->round : round;
    if (message->round == round && message->peer == peer && message->is_send == is_send)
      return index;
  }
  return -1;
}

static bool deliver(int from, int to) {
  const int send = posted(&ranks[from], to, true), receive = posted(&ranks[to], from, false);
  if (send < 0 || receive < 0)
    return false;
  const struct range rows = ranks[from].messages[send].rows;
  assert_memory_equal(&rows, &ranks[to].messages[receive].rows, sizeof rows);
  assert_holds(&ranks[from], rows.first, rows.end);
  give(&ranks[to], rows.first, rows.end);
  ranks[from].completed[send] = ranks[to].completed[receive] = true;
  return true;
}

static void assert_well_formed(const struct schedule *schedule, int size) {
  assert_true(schedule->count <= schedule_capacity(size));
  for (int index = 1; index < schedule->count; index++) {
    const struct message *message = &schedule->messages[index], *before = message - 1;
    assert_true(before->round <= message->round);
    if (index >= SCHEDULE_ROUND_MESSAGES)
      assert_true(message[-SCHEDULE_ROUND_MESSAGES].round < message->round);
    if (before->round == message->round && !(before->is_send && message->is_send))
      assert_true(before->rows.end <= message->rows.first ||
                  message->rows.end <= before->rows.first);
  }
}

static void run_to_the_end(int size) {
  for (bool moved = true; moved;) {
    moved = false;
    for (int pair = 0; pair < size * size; pair++)
      moved |= deliver(pair / size, pair % size);
  }
  for (const struct rank *rank = ranks; rank < ranks + size; rank++) {
    assert_well_formed(&rank->schedule, size);
    for (int index = 0; index < rank->schedule.count; index++)
      assert_true(rank->completed[index]);
  }
}

static void broadcast(int size, int root, enum broadcast kind, long rows) {
  for (int rank = 0; rank < size; rank++)
    schedule_broadcast(&fresh_rank(rank)->schedule, (struct group){size, root, rank}, kind, rows);
  give(&ranks[root], 0, rows);
  run_to_the_end(size);
}

static void every_broadcast_reaches_every_rank(void **state) {
  (void)state;
  for (enum broadcast kind = ONE_RING; kind <= LONG_MODIFIED; kind++)
    for (int size = 1; size <= MOST_RANKS; size++)
      for (int root = 0; root < size; root++) {
        const long rows = random() % 60;
        broadcast(size, root, kind, rows);
        for (int rank = 0; rank < size; rank++)
          assert_holds(&ranks[rank], 0, rows);
        for (int index = 0; index < ranks[root].schedule.count; index++)
          assert_true(ranks[root].messages[index].is_send);
      }
}

static void rings_take_the_routes_that_their_names_say(void **state) {
  (void)state;
  const int sources[][6] = {[ONE_RING] = {-1, 0, 1, 2, 3, 4},
                            [ONE_RING_MODIFIED] = {-1, 0, 0, 2, 3, 4},
                            [TWO_RINGS] = {-1, 0, 1, 0, 3, 4},
                            [TWO_RINGS_MODIFIED] = {-1, 0, 0, 2, 0, 4}};
  for (enum broadcast kind = ONE_RING; kind <= TWO_RINGS_MODIFIED; kind++) {
    broadcast(6, 0, kind, 10);
    for (int rank = 1; rank < 6; rank++)
      assert_int_equal(ranks[rank].messages[0].peer, sources[kind][rank]);
  }
}

static void the_modified_long_broadcast_spares_the_next_rank(void **state) {
  (void)state;
  broadcast(7, 3, LONG_MODIFIED, 60);
  assert_int_equal(ranks[3].messages[0].peer, 4);
  assert_int_equal(ranks[4].schedule.count, 1);
  assert_true(ranks[5].schedule.count > 2);
}

static void check_swap(int size, int root, enum swap_kind kind) {
  long bounds[MOST_RANKS + 1] = {0};
  for (int place = 0; place < size; place++)
    bounds[place + 1] = bounds[place] + random() % 5;
  const long rows = bounds[size];
  for (int place = 0; place < size; place++) {
    const struct group group = {size, root, (root + place) % size};
    schedule_swap(&fresh_rank(group.rank)->schedule, group, kind, bounds);
    give(&ranks[group.rank], bounds[place], bounds[place + 1]);
  }
  give(&ranks[root], rows, 2 * rows);
  run_to_the_end(size);
  for (int place = 0; place < size; place++) {
    assert_holds(&ranks[(root + place) % size], 0, rows);
    assert_holds(&ranks[(root + place) % size], rows + bounds[place], rows + bounds[place + 1]);
  }
}

static void every_swap_spreads_u_and_delivers_the_displaced_rows(void **state) {
  (void)state;
  for (int size = 1; size <= MOST_RANKS; size++)
    for (int root = 0; root < size; root++) {
      check_swap(size, root, BINARY_EXCHANGE);
      check_swap(size, root, SPREAD_AND_ROLL);
    }
}

int main(void) {
  srandom(1);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_broadcast_reaches_every_rank),
      cmocka_unit_test(rings_take_the_routes_that_their_names_say),
      cmocka_unit_test(the_modified_long_broadcast_spares_the_next_rank),
      cmocka_unit_test(every_swap_spreads_u_and_delivers_the_displaced_rows),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
