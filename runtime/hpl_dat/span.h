/* Cuts text into lines, words and integers, without copying it. */
#ifndef FLOPSMITH_HPL_DAT_SPAN_H
#define FLOPSMITH_HPL_DAT_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A stretch of the file: what is left of it, a line or a word. It does not end in NUL. */
struct span {
  const char *start;
  size_t size;
};

/* A word read as an integer. */
struct span_integer {
  enum {
    SPAN_WHOLE,  /* the value is what the word says */
    SPAN_PARTLY, /* digits, then more, as in 1e4 or 1,000: the value is that of the digits */
    SPAN_WORD,   /* no leading digits: the value is 0 */
  } form;
  int64_t value; /* saturates, far beyond 32 bits */
};

/* The start of a span in printable ASCII, for a message. */
struct span_quote {
  char text[64];
};

/* Removes the prefix if the span starts with it. */
bool span_skip(struct span *span, const char *prefix);

/* Removes and returns the first line, with its newline. */
struct span span_take_line(struct span *rest);

/* Removes and returns the first word, which is empty when only blanks are left. */
struct span span_take_word(struct span *rest);

struct span span_trim(struct span span);
struct span_integer span_integer(struct span word);
struct span_quote span_quote(struct span span);

/* Copies as much as fits, and ends it with NUL. */
void span_copy(struct span span, char *buffer, size_t capacity);

#endif
