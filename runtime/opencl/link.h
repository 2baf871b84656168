/* Moves ranges of device buffers between ranks. How is a strategy's secret, so that b_eff, PTRANS
   and HPL need no change for a new one.

   A call follows the work of its queue, and returns when the ranges may be used again on any queue.
   MPI must have been started. A failure becomes the device's, and its rank should then end, which
   ends those that wait for it. Time between device and host adds to transfer_seconds. */
#ifndef FLOPSMITH_OPENCL_LINK_H
#define FLOPSMITH_OPENCL_LINK_H

#include "opencl/device.h"

#include <mpi.h>

/* An empty range, or the peer MPI_PROC_NULL, is no message. */
struct link_message {
  struct device_range range;
  int peer;
};

struct link {
  /* All messages are under way at once. Those between two ranks pair up in the order of the lists,
     and have equal sizes. A range that receives overlaps no other. */
  int (*exchange)(struct device *device, int queue, MPI_Comm ranks,
                  const struct link_message *sends, int send_count,
                  const struct link_message *receives, int receive_count);
  int (*broadcast)(struct device *device, int queue, MPI_Comm ranks, struct device_range range,
                   int root);
};

/* "host": device to host, MPI, host to device. NULL for an unknown name, with the device failed. */
const struct link *link_find(struct device *device, const char *name);

extern const struct link link_host;

#endif
