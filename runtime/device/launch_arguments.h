/* What a launch is given: its work-items and its kernel's arguments. */
#ifndef FLOPSMITH_DEVICE_LAUNCH_ARGUMENTS_H
#define FLOPSMITH_DEVICE_LAUNCH_ARGUMENTS_H

#include "device/platforms.h"

#include <stdbool.h>
#include <stdint.h>

/* `items` are rounded up to whole work-groups. A `group` of 0 leaves the choice to the driver. */
struct launch_grid {
  int dimensions;
  size_t items[3], group[3];
};

static inline struct launch_grid grid_1d(size_t items, size_t group) {
  return (struct launch_grid){1, {items}, {group}};
}

static inline struct launch_grid grid_2d(size_t items_x, size_t items_y, size_t group_x,
                                         size_t group_y) {
  return (struct launch_grid){2, {items_x, items_y}, {group_x, group_y}};
}

struct launch_argument {
  size_t bytes;
  union {
    cl_mem buffer;
    cl_int int32;
    cl_long int64;
    cl_float real32;
    cl_double real64;
  } value;
};

static inline struct launch_argument arg_buffer(cl_mem buffer) {
  return (struct launch_argument){sizeof(cl_mem), {.buffer = buffer}};
}

/* Also for uint. */
static inline struct launch_argument arg_int(int32_t value) {
  return (struct launch_argument){sizeof(cl_int), {.int32 = value}};
}

/* Also for ulong. */
static inline struct launch_argument arg_long(int64_t value) {
  return (struct launch_argument){sizeof(cl_long), {.int64 = value}};
}

static inline struct launch_argument arg_real(double value, bool is_float) {
  return is_float ? (struct launch_argument){sizeof(cl_float), {.real32 = (float)value}}
                  : (struct launch_argument){sizeof(cl_double), {.real64 = value}};
}

#endif
