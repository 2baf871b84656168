#ifndef FLOPSMITH_COMMON_CLOCK_H
#define FLOPSMITH_COMMON_CLOCK_H

/* Seconds on a clock that never steps back, the same in every process. */
double clock_now(void);

#endif
