#ifndef FLOPSMITH_HPL_DAT_NETLIB_H
#define FLOPSMITH_HPL_DAT_NETLIB_H

#include "hpl_dat/hpl_dat.h"
#include "hpl_dat/span.h"

/* The most that netlib HPL takes as one line, newline included. */
enum { NETLIB_LINE_BYTES = 253 };

/* A model of how netlib HPL scans a line, used only to tell the user what it would read. Both
 * buffers keep their bytes from line to line, as HPL's do. It starts zeroed. */
struct netlib {
  char line[NETLIB_LINE_BYTES + 1];
  char word[NETLIB_LINE_BYTES + 1];
};

/* Loads the next line and returns the first count values as HPL would see them. */
struct hpl_list netlib_scan(struct netlib *netlib, struct span line, int count);

#endif
