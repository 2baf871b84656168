/* Keeps a program's output within a fixed size. */
#ifndef FLOPSMITH_HOST_CAPTURE_H
#define FLOPSMITH_HOST_CAPTURE_H

#include <stddef.h>

enum { CAPTURE_LIMIT = 4 << 20 };

/* What a program printed: all of it up to CAPTURE_LIMIT bytes, else its head and its tail.
   Starts zeroed. */
struct capture {
  char *bytes;
  size_t size;
  size_t capacity;
};

/* Bytes for which there is no memory are lost. */
void capture_add(struct capture *capture, const char *bytes, size_t size);

/* Call once, after the last capture_add: cuts to the limit and says in the text where it cut. */
void capture_finish(struct capture *capture);

void capture_free(struct capture *capture);

#endif
