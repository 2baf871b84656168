/* Runs a Lua pattern that support/userfile/patterns.lua has compiled. Lua's own matcher takes
   minutes for "(%S+) s" on one long word, and cannot be stopped. This one remembers where a
   repetition has failed, and gives up when the watchdog says so. */
#ifndef FLOPSMITH_HOST_PATTERN_H
#define FLOPSMITH_HOST_PATTERN_H

#include <stdbool.h>
#include <stddef.h>

enum { PATTERN_MOST_CAPTURES = 32, PATTERN_MOST_CHOICES = 200 };

struct pattern_item {
  /* 1 one of the set; ? * - as in Lua; ( ) a capture's ends; = a capture's text again;
     b a balanced pair; f a frontier; $ the end */
  unsigned char kind;
  unsigned char first;  /* the number of a capture or of a choice, from 0; or the opening byte */
  unsigned char second; /* the closing byte */
  unsigned char set[256];
};

struct pattern {
  const struct pattern_item *items;
  size_t count;
  bool is_anchored;
};

/* The offsets of its first byte, and of the byte after its last. */
struct pattern_span {
  size_t start, end;
};

struct pattern_match {
  struct pattern_span whole, captures[PATTERN_MOST_CAPTURES];
};

/* Returns the first match that starts within `where`, which ends where the text does. */
bool pattern_find(struct pattern pattern, const char *text, struct pattern_span where,
                  struct pattern_match *match);

#endif
