/* Notes the signals that ask the tuner to stop. */
#ifndef FLOPSMITH_HOST_INTERRUPTS_H
#define FLOPSMITH_HOST_INTERRUPTS_H

#include <stdbool.h>

/* From now on SIGINT, SIGTERM and SIGHUP are noted instead of ending the process. */
void interrupts_catch(void);

bool interrupts_seen(void);

#endif
