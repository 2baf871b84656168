/* The host's side of the COUNT macros in templates/fpga/dialect.cl.in. */
#include "fpga/fpga.h"

#include <math.h>

struct counts {
  cl_ulong iterations, multiply_adds;
};

static struct device_range range_of(cl_mem counters) {
  return (struct device_range){counters, 0, sizeof(struct counts)};
}

void fpga_attach_counters(struct fpga *fpga, cl_kernel kernel) {
  struct device *device = &fpga->device;
  if (fpga->counter_count == FPGA_MAX_UNITS) {
    device_fail(device, VERDICT_UNUSABLE, "at most %d units can count", FPGA_MAX_UNITS);
    return;
  }
  cl_uint arguments = 0;
  clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof arguments, &arguments, NULL);
  cl_mem counters = device_buffer(device, sizeof(struct counts));
  fpga->counters[fpga->counter_count++] = counters;
  if (device_write(device, 0, range_of(counters), &(struct counts){0}) == 0)
    device_check(device,
                 clSetKernelArg(kernel, arguments - 1, sizeof(cl_mem), (const void *)&counters),
                 "setting the counters");
}

void fpga_report_counts(struct fpga *fpga, const struct world *world) {
  if (!argument_integer("counting") || device_failed(&fpga->device))
    return;
  double iterations = 0, multiply_adds = 0, busiest = 0;
  for (int unit = 0; unit < fpga->counter_count; unit++) {
    struct counts counts = {0};
    device_read(&fpga->device, 0, range_of(fpga->counters[unit]), &counts);
    device_write(&fpga->device, 0, range_of(fpga->counters[unit]), &(struct counts){0});
    iterations += (double)counts.iterations;
    multiply_adds += (double)counts.multiply_adds;
    busiest = fmax(busiest, (double)counts.iterations);
  }
  report_fact("iterations", world_sum(world, iterations));
  report_fact("multiply_adds", world_sum(world, multiply_adds));
  report_fact("busiest", world_max(world, busiest));
}
