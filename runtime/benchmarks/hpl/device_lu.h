/* One rank's LU factorization with the matrix on its device. The host factors the panels, and the
   device does everything to their right. Any failure becomes the device's. */
#ifndef FLOPSMITH_BENCHMARKS_HPL_DEVICE_LU_H
#define FLOPSMITH_BENCHMARKS_HPL_DEVICE_LU_H

#include "benchmarks/gemm/device_product.h"
#include "benchmarks/hpl/device_matrix.h"
#include "device/link.h"
#include "lu/solver.h"

/* The lists of row copies that a panel amounts to. See swap_plan.h for the first two. */
enum row_list { OUTGOING, INCOMING, INTO_UPPER, OUT_OF_UPPER, ROW_LISTS };

/* They hold at most 2, 1, 1 and 1 copies for each column of the panel. */
enum { ROW_COPIES_PER_COLUMN = 5 };

/* A factored panel, on the device. */
struct device_panel {
  cl_mem values; /* row-major: the top block, then the local rows of L below it */
  cl_mem copies; /* struct row_copy */
  struct range lists[ROW_LISTS];
};

struct lu {
  struct solver host; /* its matrix gets each block column when that is due to be factored */
  struct device device;
  struct resident resident;
  struct product product;
  const struct link *link;
  cl_kernel copy_rows, solve;
  long row_width, row_group; /* columns of a work-item, and work-items of a group, in those two */

  bool looks_ahead;
  int panel_queue;               /* apart from the slices', so that a panel overtakes an update */
  struct device_panel panels[2]; /* in turn: one is applied while the next arrives */
  struct row_copy *copies;
  struct link_message *sends, *receives; /* 2 P of each */
  double kernel_seconds, panel_seconds;
};

/* The panel that was factored or received last. */
static inline struct panel *lu_panel(const struct lu *lu) {
  return lu->host.panels;
}

static inline struct device_panel *lu_device_panel(struct lu *lu) {
  return &lu->panels[lu_panel(lu)->block % 2];
}

/* device_factor.c. Factors and applies the first `steps` panels. After all of them, the host has U
   and the transformed b. */
int lu_factor(struct lu *lu, long steps);

/* device_update.c */

/* Turns the panel's pivots into lists of row copies on the device. */
int lu_plan_swaps(struct lu *lu);

/* Applies the panel to those of these block columns that are local. It waits for the rows of other
   ranks, but not for the kernels that follow. */
int lu_update(struct lu *lu, struct range blocks);

#endif
