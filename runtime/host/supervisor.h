#ifndef FLOPSMITH_HOST_SUPERVISOR_H
#define FLOPSMITH_HOST_SUPERVISOR_H

#include "host/command.h"

/* The whole life of a process forked to look after one command. It runs the command with the given
   standard output and error until it ends, its time is up, or `lifeline` (a socket) reads as ended,
   as it does when the tuner shuts it down or dies. Then it ends all that the command started, and
   sends a `struct ending` down the lifeline. */
_Noreturn void supervisor_main(const struct command *command, int output, int errors, int lifeline);

#endif
