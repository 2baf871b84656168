#include "lu/schedule.h"

/* Ranks are numbered by places. The root is at 0, and the others follow it, except for
   `skipped`. */
struct builder {
  struct schedule *schedule;
  struct group group;
  int places, place, skipped, round;
  const long *bounds; /* of each place's piece; without them, `rows` are cut evenly */
  long rows, shift;
};

long schedule_capacity(int group_size) {
  return 3L * group_size + 2;
}

static struct builder begin(struct schedule *schedule, struct group group) {
  schedule->count = 0;
  return (struct builder){.schedule = schedule,
                          .group = group,
                          .places = group.size,
                          .place = (group.rank - group.root + group.size) % group.size};
}

static long bound(const struct builder *builder, int place) {
  const long piece = least(place, builder->places);
  return builder->shift +
         (builder->bounds ? builder->bounds[piece] : builder->rows * piece / builder->places);
}

/* Adds a message that holds the pieces of the places from `first` up to `end`. */
static void add(struct builder *builder, bool is_send, int place, int first, int end) {
  const struct range rows = {bound(builder, first), bound(builder, end)};
  const int distance = place == 0 ? 0 : place + builder->skipped;
  const int peer = (builder->group.root + distance) % builder->group.size;
  struct schedule *schedule = builder->schedule;
  if (length(rows) > 0)
    schedule->messages[schedule->count++] = (struct message){builder->round, peer, is_send, rows};
}

static void send_pieces(struct builder *builder, int to, int first, int end) {
  add(builder, true, to, first, end);
}

static void receive_pieces(struct builder *builder, int from, int first, int end) {
  add(builder, false, from, first, end);
}

/* The root starts one chain at place 1 and another at place `second`, if there is one. */
static void chains(struct builder *builder, int second) {
  const int place = builder->place, all = builder->places;
  if (place > 0)
    receive_pieces(builder, place == second ? 0 : place - 1, 0, all);
  builder->round++;
  if (place + 1 < all && place + 1 != second)
    send_pieces(builder, place + 1, 0, all);
  if (place == 0 && second < all)
    send_pieces(builder, second, 0, all);
}

/* Deals the root's pieces down a binomial tree. */
static void spread(struct builder *builder) {
  const int place = builder->place;
  int span = 1;
  while (span < builder->places)
    span *= 2;
  for (span /= 2; span > 0; span /= 2, builder->round++) {
    if (place % (2 * span) == span)
      receive_pieces(builder, place - span, place, place + span);
    else if (place % (2 * span) == 0 && place + span < builder->places)
      send_pieces(builder, place + span, place + span, place + 2 * span);
  }
}

/* Passes every piece around the ring. */
static void roll(struct builder *builder, bool root_has_all) {
  const int place = builder->place, all = builder->places;
  const int next = (place + 1) % all, previous = (place + all - 1) % all;
  for (int turn = 0; turn < all - 1; turn++, builder->round++) {
    const int leaving = (place + all - turn) % all, coming = (previous + all - turn) % all;
    if (place != 0 || !root_has_all)
      receive_pieces(builder, previous, coming, coming + 1);
    if (next != 0 || !root_has_all)
      send_pieces(builder, next, leaving, leaving + 1);
  }
}

/* Returns the first place of a corner of the hypercube. The first `pairs` corners hold two
   places. */
static int corner_place(int corner, int pairs) {
  return corner + (int)least(corner, pairs);
}

static void exchange_between_corners(struct builder *builder, int corners, int pairs) {
  const int place = builder->place, corner = place < 2 * pairs ? place / 2 : place - pairs;
  for (int span = 1; span < corners; span *= 2, builder->round++) {
    const int mine = corner / span * span, theirs = mine ^ span;
    const int partner = corner_place(corner ^ span, pairs);
    receive_pieces(builder, partner, corner_place(theirs, pairs),
                   corner_place(theirs + span, pairs));
    send_pieces(builder, partner, corner_place(mine, pairs), corner_place(mine + span, pairs));
  }
}

/* Doubles what each place holds in every round. The first of a pair exchanges for both. */
static void exchange(struct builder *builder) {
  const int place = builder->place, all = builder->places;
  int corners = 1;
  while (2 * corners <= all)
    corners *= 2;
  const int pairs = all - corners;
  if (place >= 2 * pairs) {
    exchange_between_corners(builder, corners, pairs);
  } else if (place % 2 == 1) {
    send_pieces(builder, place - 1, place, place + 1);
    builder->round++;
    receive_pieces(builder, place - 1, 0, all);
  } else {
    receive_pieces(builder, place + 1, place + 1, place + 2);
    builder->round++;
    exchange_between_corners(builder, corners, pairs);
    send_pieces(builder, place + 1, 0, all);
  }
}

/* The rank after the root factors the next panel, so it is served first and forwards nothing.
   Returns whether this rank takes part in the rest. */
static bool serve_next_first(struct builder *builder) {
  const int place = builder->place;
  if (place <= 1)
    add(builder, place == 0, 1 - place, 0, builder->places);
  builder->round++;
  builder->skipped = 1;
  builder->places--;
  builder->place -= place > 0;
  return place != 1;
}

void schedule_broadcast(struct schedule *schedule, struct group group, enum broadcast kind,
                        long rows) {
  struct builder builder = begin(schedule, group);
  builder.rows = rows;
  const bool modified =
      kind == ONE_RING_MODIFIED || kind == TWO_RINGS_MODIFIED || kind == LONG_MODIFIED;
  if (group.size == 1 || (modified && !serve_next_first(&builder)))
    return;
  if (kind == LONG || kind == LONG_MODIFIED) {
    spread(&builder);
    roll(&builder, true);
  } else {
    const bool two = kind == TWO_RINGS || kind == TWO_RINGS_MODIFIED;
    chains(&builder, two ? (builder.places + 1) / 2 : builder.places);
  }
}

void schedule_swap(struct schedule *schedule, struct group group, enum swap_kind kind,
                   const long *bounds) {
  struct builder builder = begin(schedule, group);
  builder.bounds = bounds;
  builder.shift = bounds[group.size];
  spread(&builder);
  builder.shift = 0;
  if (kind == BINARY_EXCHANGE)
    exchange(&builder);
  else
    roll(&builder, false);
}
