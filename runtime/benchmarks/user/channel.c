#include "benchmarks/user/channel.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

/* The channel stays away from the low numbers, which a kernel might use for files of its own. */
enum { LEAST_DESCRIPTOR = 16, LINE_BYTES = 2 * sizeof(struct error) };

static int channel = -1;

void channel_open(void) {
  channel = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, LEAST_DESCRIPTOR);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  setvbuf(stdout, NULL, _IOLBF, 0);
}

/* Allocates nothing, since a signal handler calls it after a kernel may have spoilt the heap. */
void channel_say(const char *format, ...) {
  char line[LINE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  const int length = vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  line[length] = '\n';
  if (write(channel, line, (size_t)length + 1) < 0)
    _exit(VERDICT_UNUSABLE);
}

void channel_end(enum verdict verdict, const char *message) {
  channel_say("end %d %s", (int)verdict, message);
  _exit((int)verdict);
}
