/* What the worker tells the tuner. A kernel may print anything and exit with any status, so its
   standard output is joined to standard error, and the verdict is a line of the true one:

     case N                         is being worked on; N counts from 0
     check NAME ERROR TOLERANCE     an output was right
     differs NAME ERROR NORM SKETCH an output was wrong; see variant.c
     seconds VALUE                  one sample of the time of a call
     end VERDICT MESSAGE            the last; the message may have several lines */
#ifndef FLOPSMITH_BENCHMARKS_USER_CHANNEL_H
#define FLOPSMITH_BENCHMARKS_USER_CHANNEL_H

#include "worker/protocol.h"

void channel_open(void);

/* Sends one line, and adds the newline. */
void channel_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Ends the process at once: a kernel's threads and exit handlers get no say. */
_Noreturn void channel_end(enum verdict verdict, const char *message);

#endif
