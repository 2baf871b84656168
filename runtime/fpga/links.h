/* The ways in which FPGAs reach each other: through their hosts, or by Intel's external channels.
   Channels reach only the neighbours that search/backends/fpga/links.lua cables them to. What
   leaves on one arrives on the channel whose number differs in the lowest bit. */
#ifndef FLOPSMITH_FPGA_LINKS_H
#define FLOPSMITH_FPGA_LINKS_H

#include "device/link.h"
#include "fpga/fpga.h"

/* Returns the strategy of the argument link=, for this FPGA alone. A broadcast over channels goes
   along a row or a column of a torus that has q= columns, by the kernels `across` and `down`, in
   packets of packet_bytes=. */
const struct link *fpga_link(struct fpga *fpga);

/* Returns how many queues so many replicas of a sender and a receiver need. */
int fpga_link_queues(int replicas);

/* Returns a replica's sender or receiver, with its first argument set, for a message of so many
   bytes over lanes= channels. */
struct link_kernel fpga_link_kernel(struct fpga *fpga, struct fpga_unit unit, int replica,
                                    bool receives, size_t bytes, int peer);

#endif
