/* The steps of LU on a torus of FPGAs, with the kernels of templates/fpga/hpl.cl.in. */
#ifndef FLOPSMITH_BENCHMARKS_HPL_FPGA_LU_H
#define FLOPSMITH_BENCHMARKS_HPL_FPGA_LU_H

#include "benchmarks/hpl/fpga_matrix.h"
#include "fpga/links.h"

struct lu {
  struct fpga fpga; /* a queue for each replica */
  const struct link *link;
  struct blocked host;
  struct fpga_unit factor, multipliers[DEVICE_MAX_QUEUES];
  cl_mem matrix, panels;
};

/* Finds the kernels and makes the buffers, on an open FPGA. Failures become the device's. */
int lu_open(struct lu *lu);

/* Returns when this rank's blocks on the FPGA are factored, or the device has failed. All ranks
   call it together. */
void lu_factor(struct lu *lu);

#endif
