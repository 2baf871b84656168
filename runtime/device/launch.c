#include "device/device.h"

#include <math.h>

static int fail_in_kernel(struct device *device, cl_int code, cl_kernel kernel) {
  char name[PLATFORMS_TEXT_BYTES] = "a kernel";
  clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
  /* Later, the same code means that a kernel has crashed. */
  if (code == CL_OUT_OF_RESOURCES)
    return device_fail(device, VERDICT_COMPILE,
                       "%s: too few registers or too little local memory for its work-group: "
                       "CL_OUT_OF_RESOURCES (%d)",
                       name, code);
  return device_check(device, code, name);
}

int device_launch(struct device *device, int queue, cl_kernel kernel, struct launch_grid grid,
                  const struct launch_argument *arguments, size_t count) {
  if (device_failed(device))
    return -1;
  for (int d = 0; d < grid.dimensions; d++) {
    if (grid.items[d] == 0)
      return 0;
    if (grid.group[d])
      grid.items[d] = (grid.items[d] + grid.group[d] - 1) / grid.group[d] * grid.group[d];
  }
  cl_int code = CL_SUCCESS;
  for (cl_uint i = 0; i < count && code == CL_SUCCESS; i++)
    code = clSetKernelArg(kernel, i, arguments[i].bytes, &arguments[i].value);
  cl_event event = NULL;
  if (code == CL_SUCCESS)
    code = clEnqueueNDRangeKernel(device->queues[queue], kernel, grid.dimensions, NULL, grid.items,
                                  grid.group[0] ? grid.group : NULL, 0, NULL, &event);
  if (code != CL_SUCCESS)
    return fail_in_kernel(device, code, kernel);
  if (device_keep(device, &device->launches, event))
    return -1;
  return device_check(device, clFlush(device->queues[queue]), "starting a kernel");
}

int device_join(struct device *device) {
  if (device_failed(device) || device->queue_count == 1)
    return device_failed(device) ? -1 : 0;
  cl_event markers[DEVICE_MAX_QUEUES];
  cl_uint count = 0;
  cl_int code = CL_SUCCESS;
  for (int q = 0; q < device->queue_count && code == CL_SUCCESS; q++) {
    code = clEnqueueMarkerWithWaitList(device->queues[q], 0, NULL, &markers[count]);
    count += code == CL_SUCCESS;
    clFlush(device->queues[q]); /* another queue may only wait for what has been sent off */
  }
  for (int q = 0; q < device->queue_count && code == CL_SUCCESS; q++)
    code = clEnqueueBarrierWithWaitList(device->queues[q], count, markers, NULL);
  while (count > 0)
    clReleaseEvent(markers[--count]);
  return device_check(device, code, "joining the queues");
}

static cl_ulong moment(struct device *device, cl_event event, cl_profiling_info which) {
  cl_ulong nanoseconds = 0;
  device_check(device,
               clGetEventProfilingInfo(event, which, sizeof nanoseconds, &nanoseconds, NULL),
               "reading a kernel's time");
  return nanoseconds;
}

double device_seconds(struct device *device) {
  for (int q = 0; q < device->queue_count; q++)
    device_check(device, clFinish(device->queues[q]), "waiting for the kernels");
  cl_ulong first = CL_ULONG_MAX, last = 0;
  while (device->launches.count > 0) {
    cl_event event = device->launches.items[--device->launches.count];
    const cl_ulong start = moment(device, event, CL_PROFILING_COMMAND_START);
    const cl_ulong end = moment(device, event, CL_PROFILING_COMMAND_END);
    first = start < first ? start : first;
    last = end > last ? end : last;
    clReleaseEvent(event);
  }
  if (device_failed(device))
    return NAN;
  return last > first ? (double)(last - first) * 1e-9 : 0;
}
