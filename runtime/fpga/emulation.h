/* External channels on a device that has none, such as PoCL's. A kernel writes its channels to
   tapes (templates/fpga/channels.cl.in), MPI carries each along the cable that the routing file
   gives it, and the kernel at the far end reads it. So kernels run one after the other, and no
   channel is ever full. What would make cards wait for ever is a failure of the device here. */
#ifndef FLOPSMITH_FPGA_EMULATION_H
#define FLOPSMITH_FPGA_EMULATION_H

#include "common/error.h"
#include "device/link.h"

enum { CHANNELS = 4, NO_CARD = -1 };

struct cable_end {
  int card, channel;
};

struct emulation {
  struct device *device;
  int card;
  struct cable_end far[CHANNELS];
  /* The rest belongs to the call in progress. */
  char *sent[CHANNELS], *arrived[CHANNELS];
  int arrived_bytes[CHANNELS];
  MPI_Request requests[CHANNELS];
  int64_t turns;
};

/* Returns false where the program has real channels. Otherwise it reads the file that routing=
   names: a line CARD:CHANNEL CARD:CHANNEL for each cable, and comments after #. */
bool emulation_open(struct emulation *emulation, struct device *device);

/* Peers are ranks of the world. */
void emulation_stream(struct emulation *emulation, const struct link_kernel *senders,
                      const struct link_kernel *receivers, int count);

/* Runs a sender that also receives, from `previous` on the set of channels `inputs`. */
void emulation_relay(struct emulation *emulation, const struct link_kernel *relay, unsigned inputs,
                     int previous);

#endif
