#include "benchmarks/hpl/device_lu.h"

#include <stdlib.h>

/* A kernel may run this far past the last column of `upper`. */
enum { WIDEST_VECTOR = 16, PADDING = WIDEST_VECTOR + 2 * LINE_DOUBLES };

static long columns_before(const struct resident *resident, long slice, long block) {
  const struct matrix *host = resident->host;
  const long count = resident->slice_count;
  long columns = 0;
  for (long local = slice; local < matrix_blocks_before(host, block); local += count)
    columns += matrix_width(host, matrix_global_block(host, local));
  return columns;
}

struct range resident_columns(const struct resident *resident, long slice, struct range blocks) {
  return (struct range){columns_before(resident, slice, blocks.first),
                        columns_before(resident, slice, blocks.end)};
}

/* The ranks of a process column swap rows slice by slice, so all of them count the tallest's. */
static long blocks_that_fit(const struct matrix *host, long bytes) {
  const long rows = most(divide_up(host->panels, host->grid->p), 2) * host->nb;
  return (bytes / (long)sizeof(double) / rows - PADDING) / host->nb;
}

static struct slice allocate_slice(const struct resident *resident, long index, int queue) {
  const struct matrix *host = resident->host;
  const long columns = columns_before(resident, index, host->blocks);
  /* An odd number of lines keeps the rows out of each other's cache sets. */
  const long ld = (divide_up(columns + WIDEST_VECTOR, LINE_DOUBLES) | 1) * LINE_DOUBLES;
  const size_t row_bytes = ld * sizeof(double);
  struct slice slice = {.queue = queue, .ld = ld};
  slice.matrix = device_buffer(resident->device, host->local_rows * row_bytes);
  slice.upper = device_buffer(resident->device, host->nb * row_bytes);
  if (host->grid->p > 1)
    slice.swapped = device_buffer(resident->device, 2 * host->nb * row_bytes);
  return slice;
}

int resident_open(struct resident *resident, struct device *device, const struct matrix *host,
                  int replications, long largest_bytes) {
  *resident = (struct resident){.device = device, .host = host};
  const long each = blocks_that_fit(host, largest_bytes);
  if (each < 1)
    return device_fail(device, VERDICT_MEMORY,
                       "a block column of %ld does not fit the largest allocation, %ld bytes",
                       host->nb, largest_bytes);
  const long needed = divide_up(matrix_blocks_before(host, host->blocks), each);
  resident->slice_count = round_up(most(needed, 1), replications);
  resident->slices = calloc(resident->slice_count, sizeof(struct slice));
  if (!resident->slices)
    return device_fail(device, VERDICT_MEMORY, "out of memory");
  for (long index = 0; index < resident->slice_count; index++)
    resident->slices[index] = allocate_slice(resident, index, (int)(index % replications));
  return device_failed(device) ? -1 : 0;
}

void resident_close(struct resident *resident) {
  free(resident->slices);
}

static int transfer(const struct resident *resident, long block, bool to_device) {
  struct device *device = resident->device;
  const struct matrix *host = resident->host;
  if (device_failed(device) || host->local_rows == 0)
    return device_failed(device) ? -1 : 0;
  const long index = matrix_blocks_before(host, block) % resident->slice_count;
  const struct slice *slice = &resident->slices[index];
  const size_t bytes = matrix_width(host, block) * sizeof(double);
  const size_t corner[3] = {columns_before(resident, index, block) * sizeof(double)};
  const size_t start[3] = {0}, size[3] = {bytes, host->local_rows, 1};
  const size_t pitch = slice->ld * sizeof(double);
  cl_command_queue queue = device->queues[slice->queue];
  double *values = matrix_block(host, block);
  cl_event event;
  const cl_int code =
      to_device ? clEnqueueWriteBufferRect(queue, slice->matrix, CL_TRUE, corner, start, size,
                                           pitch, 0, bytes, 0, values, 0, NULL, &event)
                : clEnqueueReadBufferRect(queue, slice->matrix, CL_TRUE, corner, start, size, pitch,
                                          0, bytes, 0, values, 0, NULL, &event);
  if (device_check(device, code, "moving a block column") != 0)
    return -1;
  return device_end_transfer(device, event);
}

int resident_upload(const struct resident *resident) {
  const struct matrix *host = resident->host;
  for (long block = host->grid->column; block < host->blocks; block += host->grid->q)
    transfer(resident, block, true);
  return device_failed(resident->device) ? -1 : 0;
}

int resident_download(const struct resident *resident, long block) {
  return transfer(resident, block, false);
}
