/* Generates the same random matrix as netlib HPL. */
#ifndef FLOPSMITH_LU_ENTRIES_H
#define FLOPSMITH_LU_ENTRIES_H

#include "lu/sizes.h"

/* Writes part of HPL's random matrix of `height` rows, row after row. */
void entries_fill(long height, struct range rows, struct range columns, double *to);

#endif
