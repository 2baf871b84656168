/* Which FPGA has which blocks of C and B. Cards are paired, and a card's blocks of A are the mirror
   images of its partner's, so that it talks to nobody else. */
#ifndef FLOPSMITH_BENCHMARKS_PTRANS_FPGA_BLOCKS_H
#define FLOPSMITH_BENCHMARKS_PTRANS_FPGA_BLOCKS_H

#include "benchmarks/ptrans/layout.h"

/* Each block is a share of a grid that has a member for every block. */
struct blocks {
  struct share *shares; /* for free(); NULL without memory */
  int64_t count;
};

/* An odd card is its own partner. */
static inline int blocks_partner(int card, int cards) {
  return (card ^ 1) < cards ? card ^ 1 : card;
}

struct blocks blocks_of_card(const struct grid *grid, int card, int cards);

#endif
