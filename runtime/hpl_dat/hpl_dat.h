/* Reads an HPL.dat, for both xhpl and the tuner. */
#ifndef FLOPSMITH_HPL_DAT_HPL_DAT_H
#define FLOPSMITH_HPL_DAT_HPL_DAT_H

#include "common/error.h"

#include <stddef.h>
#include <stdint.h>

enum { HPL_DAT_MAX_VALUES = 20 };
enum { HPL_DAT_MAX_WARNINGS = 32, HPL_DAT_WARNING_SIZE = 640, HPL_DAT_MAX_BYTES = 1 << 20 };

struct hpl_list {
  int count;
  int64_t values[HPL_DAT_MAX_VALUES];
};

/* An HPL.dat after HPL's own fallbacks. It holds no pointers, so it can be sent as bytes. */
struct hpl_dat {
  char title[256], output_file[256];
  int device;
  struct hpl_list n, nb, p, q, pfact, nbmin, ndiv, rfact, bcast, depth;
  int pmap, swap, swap_threshold, l1, u, equil, align;
  double threshold;
  struct hpl_list bcast_written; /* before the fallback: vendors' builds know values above 5 */
  int warning_count;
  char warnings[HPL_DAT_MAX_WARNINGS][HPL_DAT_WARNING_SIZE];
};

/* The text need not end in NUL. Errors and warnings start "line 11: ". */
int hpl_dat_parse(const char *text, size_t size, struct hpl_dat *dat, struct error *error);

/* Errors start "PATH line 11: ", or "PATH: " when the file cannot be read. */
int hpl_dat_read(const char *path, struct hpl_dat *dat, struct error *error);

#endif
