#include "host/capture.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* The buffer may outgrow the limit by SLACK, so that the tail is moved seldom. */
enum { HEAD = CAPTURE_LIMIT / 2, SLACK = CAPTURE_LIMIT / 2, FIRST_CAPACITY = 4096 };

/* Removes bytes from just behind the head. */
static void drop(struct capture *capture, size_t count) {
  char *tail = capture->bytes + HEAD;
  memmove(tail, tail + count, capture->size - HEAD - count);
  capture->size -= count;
}

static bool make_room(struct capture *capture) {
  if (capture->capacity >= CAPTURE_LIMIT + SLACK) {
    drop(capture, SLACK);
    return true;
  }
  size_t capacity = capture->capacity ? capture->capacity * 2 : FIRST_CAPACITY;
  if (capacity > CAPTURE_LIMIT + SLACK)
    capacity = CAPTURE_LIMIT + SLACK;
  char *bytes = realloc(capture->bytes, capacity);
  if (!bytes)
    return false;
  capture->bytes = bytes;
  capture->capacity = capacity;
  return true;
}

void capture_add(struct capture *capture, const char *bytes, size_t size) {
  while (size > 0 && (capture->size < capture->capacity || make_room(capture))) {
    size_t room = capture->capacity - capture->size;
    size_t part = size < room ? size : room;
    memcpy(capture->bytes + capture->size, bytes, part);
    capture->size += part;
    bytes += part;
    size -= part;
  }
}

void capture_finish(struct capture *capture) {
  if (capture->size <= CAPTURE_LIMIT)
    return;
  drop(capture, capture->size - CAPTURE_LIMIT);
  static const char note[] = "\n[... output left out ...]\n";
  memcpy(capture->bytes + HEAD, note, sizeof note - 1);
}

void capture_free(struct capture *capture) {
  free(capture->bytes);
  *capture = (struct capture){0};
}
