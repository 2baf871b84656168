#include "lu/workspace.h"

#include <math.h>

/* A kernel may run a vector past the last column of a slice. SLICE_PADDING also covers rounding. */
enum { WIDEST_VECTOR = 16, SLICE_PADDING = WIDEST_VECTOR + 2 * LINE_DOUBLES };

/* An odd number of cache lines keeps a matrix's rows out of each other's cache sets. */
static long odd_lines(long doubles) {
  return (divide_up(doubles, LINE_DOUBLES) | 1) * LINE_DOUBLES;
}

/* A panel is packed where it lies, and needs room for a whole last sliver and for over-reading. */
static long block_size(struct rank_shape shape, long local_rows, long width) {
  return round_up((local_rows + shape.nr) * width + shape.mr, LINE_DOUBLES);
}

struct workspace workspace_of(struct rank_shape shape) {
  const long nb = least(shape.nb, shape.columns), panels = divide_up(shape.columns, nb);
  struct workspace w = {.nb = nb, .panels = panels, .blocks = panels + shape.has_b};
  const double width = (double)nb;

  w.local_rows = local_count(shape.rows, nb, shape.row, shape.p);
  w.stride = block_size(shape, w.local_rows, nb);
  w.a = (double)divide_up(panels - 1 - shape.column, shape.q) * (double)w.stride;
  if ((panels - 1) % shape.q == shape.column)
    w.a += (double)block_size(shape, w.local_rows, shape.columns - (panels - 1) * nb);

  w.depth = shape.q == 1 ? 0 : least(shape.depth, panels - 1);
  w.head = (double)workspace_head_rows(nb, shape.nr) * width;
  w.foreign_count = w.depth + 1 - (w.depth + 1) / shape.q;
  w.foreign = (double)w.foreign_count * (double)w.stride;

  const long unit = workspace_row_unit(shape.mr, shape.nr);
  w.top_ld = odd_lines(nb);
  w.top = (double)(nb * w.top_ld + shape.mr);
  w.scratch_rows = most(1, PANEL_BLOCK_ROWS / unit) * unit;
  w.scratch = (double)(shape.threads * w.scratch_rows) * width;

  w.section_blocks = least(most(1, SECTION_COLUMNS / shape.nb), divide_up(w.blocks, shape.q));
  w.upper = width * (double)(w.section_blocks * round_up(nb, shape.mr));
  w.swapped = shape.p > 1 ? 2 * width * (double)(w.section_blocks * nb) : 0;
  w.x = (double)divide_up(panels, shape.q) * width;
  return w;
}

double workspace_bytes(struct workspace w) {
  const double vectors = 3 * (double)w.local_rows; /* b, and two of sums */
  return sizeof(double) * (w.a + vectors + (double)(w.depth + 1) * w.head + w.foreign + w.top +
                           w.scratch + w.upper + w.swapped + w.x);
}

long workspace_slice_ld(long columns) {
  return odd_lines(columns + WIDEST_VECTOR);
}

struct device_workspace workspace_on_device(struct rank_shape shape, long replications,
                                            double largest_allocation) {
  const struct workspace host = workspace_of(shape);
  const long nb = host.nb, blocks = divide_up(host.blocks - shape.column, shape.q);
  struct device_workspace w = {.upper_rows = nb,
                               .swapped_rows = shape.p > 1 ? 2 * nb : 0,
                               .panel = (double)(nb + host.local_rows) * (double)nb};

  /* The ranks of a process column swap rows slice by slice, so all of them count the tallest's. */
  const double column_bytes =
      sizeof(double) * (double)(most(divide_up(host.panels, shape.p), 2) * nb);
  const long blocks_that_fit = ((long)(largest_allocation / column_bytes) - SLICE_PADDING) / nb;
  w.slices = round_up(most(divide_up(blocks, most(blocks_that_fit, 1)), 1), replications);
  w.least_allocation = fmax(column_bytes * (double)(nb + SLICE_PADDING), sizeof(double) * w.panel);

  /* Each queue's product packs a copy of U and of L. */
  const double columns = (double)(blocks * nb + w.slices * SLICE_PADDING);
  const double packed = (columns + (double)(replications * host.local_rows)) * (double)nb;
  const double slices = (double)(host.local_rows + w.upper_rows + w.swapped_rows) * columns;
  w.bytes = sizeof(double) * (slices + 2 * w.panel + packed);
  return w;
}
