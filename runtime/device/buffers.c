#include "device/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

static void CL_CALLBACK free_pages(cl_mem buffer, void *pages) {
  (void)buffer;
  free(pages);
}

/* A CPU's driver gets memory in huge pages, as the C back end has. NULL leaves it to the driver. */
static void *own_pages(const struct device *device, size_t bytes) {
  void *pages = NULL;
  if (!device->is_cpu || bytes < HUGE_PAGE || posix_memalign(&pages, HUGE_PAGE, bytes) != 0)
    return NULL;
  madvise(pages, bytes, MADV_HUGEPAGE); /* only a hint */
  return pages;
}

cl_mem device_buffer(struct device *device, size_t bytes) {
  return device_placed_buffer(device, bytes, 0);
}

cl_mem device_placed_buffer(struct device *device, size_t bytes, cl_mem_flags place) {
  if (device_failed(device))
    return NULL;
  cl_int code;
  void *pages = own_pages(device, bytes);
  const cl_mem_flags flags = CL_MEM_READ_WRITE | place | (pages ? CL_MEM_USE_HOST_PTR : 0);
  cl_mem buffer = clCreateBuffer(device->context, flags, bytes + !bytes, pages, &code);
  if (buffer && pages)
    clSetMemObjectDestructorCallback(buffer, free_pages, pages);
  else
    free(pages);
  char doing[64];
  snprintf(doing, sizeof doing, "allocating %zu bytes on the device", bytes);
  if (device_check(device, code, doing) || device_keep(device, &device->buffers, buffer))
    return NULL;
  return buffer;
}

void device_release(struct device *device, cl_mem buffer) {
  struct handles *list = &device->buffers;
  for (size_t i = 0; i < list->count; i++)
    if (list->items[i] == buffer) {
      list->items[i] = list->items[--list->count];
      clReleaseMemObject(buffer);
    }
}

int device_end_transfer(struct device *device, cl_event event) {
  cl_ulong start = 0, end = 0;
  cl_int code = clWaitForEvents(1, &event);
  if (code == CL_SUCCESS)
    code = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
  if (code == CL_SUCCESS)
    code = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
  clReleaseEvent(event);
  device->transfer_seconds += end > start ? (double)(end - start) * 1e-9 : 0;
  return device_check(device, code, "waiting for a transfer");
}

int device_write(struct device *device, int queue, struct device_range to, const void *from) {
  if (device_failed(device) || to.bytes == 0)
    return device_failed(device) ? -1 : 0;
  cl_event event;
  const cl_int code = clEnqueueWriteBuffer(device->queues[queue], to.buffer, CL_TRUE, to.offset,
                                           to.bytes, from, 0, NULL, &event);
  return device_check(device, code, "writing to the device") ? -1
                                                             : device_end_transfer(device, event);
}

int device_read(struct device *device, int queue, struct device_range from, void *to) {
  if (device_failed(device) || from.bytes == 0)
    return device_failed(device) ? -1 : 0;
  cl_event event;
  const cl_int code = clEnqueueReadBuffer(device->queues[queue], from.buffer, CL_TRUE, from.offset,
                                          from.bytes, to, 0, NULL, &event);
  return device_check(device, code, "reading from the device") ? -1
                                                               : device_end_transfer(device, event);
}
