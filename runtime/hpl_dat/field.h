/* Reads and checks the lines of an HPL.dat, and warns where netlib HPL would read them otherwise.
 */
#ifndef FLOPSMITH_HPL_DAT_FIELD_H
#define FLOPSMITH_HPL_DAT_FIELD_H

#include "hpl_dat/hpl_dat.h"
#include "hpl_dat/span.h"

/* The most that netlib HPL takes as one line, newline included. */
enum { NETLIB_LINE_BYTES = 253 };

/* This models how netlib HPL scans a line, only to tell the user what it would read. Both buffers
   keep their bytes from line to line, as HPL's do. It starts zeroed. */
struct netlib {
  char line[NETLIB_LINE_BYTES + 1];
  char word[NETLIB_LINE_BYTES + 1];
};

enum { HPL_DAT_LINES = 31 };

/* What one line of integers may hold. */
struct field {
  const char *name;
  int64_t low, high;
  enum {
    FIELD_SIZE,     /* refused when out of range, or when HPL would misread the number */
    FIELD_BOUNDED,  /* refused when out of range */
    FIELD_FALLBACK, /* replaced when out of range */
  } kind;
  int64_t fallback;
};

/* Walks down an HPL.dat, one line a call. */
struct field_reader {
  struct span rest;
  int line_number;
  struct netlib netlib;
  struct hpl_dat *dat; /* takes the warnings */
  struct error *error;
};

/* Both put the current line's number before the message. field_refuse returns -1. */
void field_warn(struct field_reader *reader, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
int field_refuse(struct field_reader *reader, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Reads a line of free text, and trims it. */
int field_text(struct field_reader *reader, const char *name, struct span *text);

/* Reads a line that starts with a real number. */
int field_real(struct field_reader *reader, const char *name, double *value);

/* Reads a line that starts with list->count integers, as written. Call field_settle next. */
int field_integers(struct field_reader *reader, const struct field *field, struct hpl_list *list);

/* Applies the field's range to the values of the current line. */
int field_settle(struct field_reader *reader, const struct field *field, struct hpl_list *list);

#endif
