/* Carries the cause of a failure up to main. */
#ifndef FLOPSMITH_COMMON_ERROR_H
#define FLOPSMITH_COMMON_ERROR_H

/* Why a call returned -1, in words for the user. Only a program's main prints it. */
struct error {
  char message[1024];
};

/* Fills in the message and returns -1, so that a failing path is one statement. */
int error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
