#include "hpl_dat/span.h"

#include <string.h>

static struct span take(struct span *rest, size_t size) {
  struct span taken = {rest->start, size};
  rest->start += size;
  rest->size -= size;
  return taken;
}

bool span_skip(struct span *span, const char *prefix) {
  size_t size = strlen(prefix);
  if (span->size < size || memcmp(span->start, prefix, size) != 0)
    return false;
  take(span, size);
  return true;
}

static bool is_blank(char byte) {
  return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* Text pasted from a web page is spaced with no-break spaces. */
static size_t blank_size(struct span span) {
  if (span.size > 0 && is_blank(span.start[0]))
    return 1;
  return span_skip(&span, "\xC2\xA0") ? 2 : 0;
}

static void skip_blanks(struct span *span) {
  while (blank_size(*span) > 0)
    take(span, blank_size(*span));
}

struct span span_take_line(struct span *rest) {
  const char *newline = memchr(rest->start, '\n', rest->size);
  return take(rest, newline ? (size_t)(newline - rest->start) + 1 : rest->size);
}

struct span span_take_word(struct span *rest) {
  skip_blanks(rest);
  struct span word = {rest->start, 0};
  while (rest->size > 0 && blank_size(*rest) == 0)
    word.size += take(rest, 1).size;
  return word;
}

struct span span_trim(struct span span) {
  skip_blanks(&span);
  while (span.size > 0 && is_blank(span.start[span.size - 1]))
    span.size--;
  return span;
}

/* "4.0", "4," and "4#comment" can only mean 4; "4.000" may mean four thousand. */
static bool is_harmless_ending(struct span ending) {
  span_skip(&ending, ".0");
  if (!span_skip(&ending, ","))
    span_skip(&ending, ";");
  return ending.size == 0 || ending.start[0] == '#';
}

struct span_integer span_integer(struct span word) {
  bool negative = span_skip(&word, "-");
  if (!negative)
    span_skip(&word, "+");
  struct span_integer integer = {SPAN_WORD, 0};
  for (; word.size > 0 && word.start[0] >= '0' && word.start[0] <= '9'; take(&word, 1)) {
    integer.form = SPAN_PARTLY;
    if (integer.value < INT64_MAX / 100)
      integer.value = integer.value * 10 + (word.start[0] - '0');
  }
  if (integer.form == SPAN_PARTLY && is_harmless_ending(word))
    integer.form = SPAN_WHOLE;
  if (negative)
    integer.value = -integer.value;
  return integer;
}

void span_copy(struct span span, char *buffer, size_t capacity) {
  size_t size = span.size < capacity ? span.size : capacity - 1;
  memcpy(buffer, span.start, size);
  buffer[size] = '\0';
}

struct span_quote span_quote(struct span span) {
  static const char ellipsis[] = "...";
  struct span_quote quote;
  span_copy(span, quote.text, sizeof quote.text);
  if (span.size >= sizeof quote.text)
    memcpy(quote.text + sizeof quote.text - sizeof ellipsis, ellipsis, sizeof ellipsis);
  for (char *byte = quote.text; *byte; byte++) {
    if (*byte < ' ' || *byte > '~')
      *byte = is_blank(*byte) ? ' ' : '?';
  }
  return quote;
}
