#ifndef FLOPSMITH_HOST_DESCENDANTS_H
#define FLOPSMITH_HOST_DESCENDANTS_H

/* Ends and reaps every descendant of the caller, which must be a child subreaper that leads its
   own session and has SIGCHLD blocked. They get SIGTERM and a moment to clean up, then SIGKILL.
   A launcher must tell other nodes, so with a `grace` above 0 they get that many seconds. */
void descendants_end(double grace);

/* What the caller's descendants hold together. Pages that they share count for each. */
double descendants_resident_bytes(void);

#endif
