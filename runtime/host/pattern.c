#include "host/pattern.h"

#include "host/watchdog.h"

#include <string.h>

struct matcher {
  const struct pattern_item *last; /* just behind the items */
  const unsigned char *text;
  size_t size;
  struct pattern_match *match;
  bool has_memory; /* not where the rest of a pattern depends on what was captured */
  struct pattern_span failed[PATTERN_MOST_CHOICES]; /* starts from which each repetition fails */
};

static bool matches(struct matcher *m, const struct pattern_item *item, size_t at);

static bool takes(const struct matcher *m, const struct pattern_item *item, size_t at) {
  return at < m->size && item->set[m->text[at]];
}

static bool is_within(struct pattern_span span, size_t at) {
  return at >= span.start && at < span.end;
}

static bool repeats(struct matcher *m, const struct pattern_item *item, size_t start) {
  const struct pattern_span known = m->failed[item->first];
  size_t end = start;
  for (bool goes_on = true; goes_on && !is_within(known, end); end++) {
    if (item->kind == '-' && matches(m, item + 1, end))
      return true;
    goes_on = takes(m, item, end);
  }
  for (size_t at = end; item->kind == '*' && at > start; at--)
    if (matches(m, item + 1, at - 1))
      return true;
  if (m->has_memory && end > start)
    m->failed[item->first] = (struct pattern_span){start, is_within(known, end) ? known.end : end};
  return false;
}

static bool skip_pair(const struct matcher *m, const struct pattern_item *item, size_t *at) {
  if (*at >= m->size || m->text[*at] != item->first)
    return false;
  size_t depth = 1;
  while (depth > 0 && ++*at < m->size) {
    if (m->text[*at] == item->second)
      depth--;
    else if (m->text[*at] == item->first)
      depth++;
  }
  ++*at;
  return depth == 0;
}

static bool skip_copy(const struct matcher *m, struct pattern_span capture, size_t *at) {
  const size_t start = *at, length = capture.end - capture.start;
  *at += length;
  return *at <= m->size && memcmp(m->text + capture.start, m->text + start, length) == 0;
}

/* Steps over an item that leaves no choice. */
static bool skip(struct matcher *m, const struct pattern_item *item, size_t *at) {
  switch (item->kind) {
  case '(':
    m->match->captures[item->first].start = *at;
    return true;
  case ')':
    m->match->captures[item->first].end = *at;
    return true;
  case '=':
    return skip_copy(m, m->match->captures[item->first], at);
  case 'b':
    return skip_pair(m, item, at);
  case 'f':
    return !item->set[*at > 0 ? m->text[*at - 1] : 0] &&
           item->set[*at < m->size ? m->text[*at] : 0];
  case '$':
    return *at == m->size;
  default:
    return takes(m, item, (*at)++);
  }
}

static bool matches(struct matcher *m, const struct pattern_item *item, size_t at) {
  if (watchdog_has_stopped())
    return false;
  for (; item < m->last; item++) {
    if (item->kind == '*' || item->kind == '-')
      return repeats(m, item, at);
    if (item->kind == '?' && takes(m, item, at) && matches(m, item + 1, at + 1))
      return true;
    if (item->kind != '?' && !skip(m, item, &at))
      return false;
  }
  m->match->whole.end = at;
  return true;
}

bool pattern_find(struct pattern pattern, const char *text, struct pattern_span where,
                  struct pattern_match *match) {
  struct matcher m = {.last = pattern.items + pattern.count,
                      .text = (const unsigned char *)text,
                      .size = where.end,
                      .match = match,
                      .has_memory = true};
  for (size_t i = 0; i < pattern.count; i++)
    m.has_memory &= pattern.items[i].kind != '=';
  const size_t last_start = pattern.is_anchored ? where.start : where.end;
  for (match->whole.start = where.start; match->whole.start <= last_start; match->whole.start++)
    if (matches(&m, pattern.items, match->whole.start))
      return true;
  return false;
}
