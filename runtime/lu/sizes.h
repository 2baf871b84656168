/* Holds the arithmetic of sizes and ranges. */
#ifndef FLOPSMITH_LU_SIZES_H
#define FLOPSMITH_LU_SIZES_H

_Static_assert(sizeof(long) == 8, "sizes and indices are longs, and need 64 bits");

enum { LINE_BYTES = 64, LINE_DOUBLES = 8 };

/* From `first` up to, but not including, `end`. */
struct range {
  long first, end;
};

static inline long length(struct range range) {
  return range.end - range.first;
}

static inline long least(long x, long y) {
  return x < y ? x : y;
}

static inline long most(long x, long y) {
  return x > y ? x : y;
}

static inline long divide_up(long x, long unit) {
  return (x + unit - 1) / unit;
}

static inline long round_up(long x, long unit) {
  return divide_up(x, unit) * unit;
}

/* Returns how many of the first `count` rows are at `place` among `places`, when they are dealt in
   blocks of nb. ScaLAPACK calls this numroc. */
static inline long local_count(long count, long nb, long place, long places) {
  const long cycle = nb * places;
  return count / cycle * nb + least(nb, most(0, count % cycle - nb * place));
}

#endif
