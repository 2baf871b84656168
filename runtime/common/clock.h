/* Reads the time. */
#ifndef FLOPSMITH_COMMON_CLOCK_H
#define FLOPSMITH_COMMON_CLOCK_H

/* Returns seconds on a clock that never steps back, and is the same in every process. */
double clock_now(void);

#endif
