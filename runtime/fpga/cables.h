/* The routing file: a line CARD:CHANNEL CARD:CHANNEL for each cable, and comments after #. */
#ifndef FLOPSMITH_FPGA_CABLES_H
#define FLOPSMITH_FPGA_CABLES_H

#include "common/error.h"

enum { CHANNELS = 4, NO_CARD = -1 };

struct cable_end {
  int card, channel;
};

/* Gives the far end of each channel of one card among `cards`; NO_CARD where it has no cable. */
int cables_read(const char *path, int card, int cards, struct cable_end far[CHANNELS],
                struct error *error);

#endif
