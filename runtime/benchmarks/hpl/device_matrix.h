/* A rank's part of [A | b] on its device. The local block columns are dealt in turn to slices: one
   for each replication, or more where one would exceed the largest allocation. A slice is a
   row-major matrix in a buffer of its own, and only one queue ever touches it. */
#ifndef FLOPSMITH_BENCHMARKS_HPL_DEVICE_MATRIX_H
#define FLOPSMITH_BENCHMARKS_HPL_DEVICE_MATRIX_H

#include "device/device.h"
#include "lu/matrix.h"

struct slice {
  int queue;
  long ld;
  cl_mem matrix;
  cl_mem upper;   /* a panel's rows of U, with the same ld */
  cl_mem swapped; /* with P > 1: the buffer of a swap_plan */
};

struct resident {
  struct device *device;
  const struct matrix *host;
  long slice_count;
  struct slice *slices;
};

/* Failures become the device's. The slices use the first `replications` queues. */
int resident_open(struct resident *resident, struct device *device, const struct matrix *host,
                  int replications, long largest_bytes);
void resident_close(struct resident *resident);

/* The columns that a slice has of these global block columns. */
struct range resident_columns(const struct resident *resident, long slice, struct range blocks);

/* Both follow the work of the slices' queues, and return when done. */
int resident_upload(const struct resident *resident);
int resident_download(const struct resident *resident, long block);

#endif
