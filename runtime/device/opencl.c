#include "device/device.h"

#include "device/driver_threads.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int device_fail(struct device *device, enum verdict verdict, const char *format, ...) {
  if (device_failed(device))
    return -1;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(device->error.message, sizeof device->error.message, format, arguments);
  va_end(arguments);
  device->verdict = verdict;
  return -1;
}

static enum verdict verdict_of(cl_int code) {
  switch (code) {
  case CL_MEM_OBJECT_ALLOCATION_FAILURE:
  case CL_OUT_OF_HOST_MEMORY:
  case CL_INVALID_BUFFER_SIZE:
    return VERDICT_MEMORY;
  case CL_BUILD_PROGRAM_FAILURE:
  case CL_INVALID_KERNEL_NAME:
  case CL_INVALID_WORK_ITEM_SIZE:
  case CL_INVALID_WORK_GROUP_SIZE: /* as built, the kernel has too many registers for the group */
    return VERDICT_COMPILE;
  default:
    return VERDICT_UNUSABLE;
  }
}

int device_check(struct device *device, cl_int code, const char *doing) {
  if (code != CL_SUCCESS)
    return device_fail(device, verdict_of(code), "%s: %s (%d)", doing, platforms_code_name(code),
                       code);
  return device_failed(device) ? -1 : 0;
}

int device_keep(struct device *device, struct handles *list, void *handle) {
  if (list->count == list->capacity) {
    const size_t capacity = 2 * list->capacity + 16;
    void **items = (void **)realloc((void *)list->items, capacity * sizeof(void *));
    if (!items)
      return device_fail(device, VERDICT_MEMORY, "out of memory");
    *list = (struct handles){items, list->count, capacity};
  }
  list->items[list->count++] = handle;
  return 0;
}

static bool are_alike(cl_device_id one, cl_device_id other) {
  const cl_device_id pair[] = {one, other};
  cl_platform_id platforms[2] = {0};
  char names[2][PLATFORMS_TEXT_BYTES] = {0};
  for (int i = 0; i < 2; i++) {
    clGetDeviceInfo(pair[i], CL_DEVICE_PLATFORM, sizeof(cl_platform_id), (void *)&platforms[i],
                    NULL);
    clGetDeviceInfo(pair[i], CL_DEVICE_NAME, sizeof names[i] - 1, names[i], NULL);
    /* An Intel FPGA's name is "BOARD : TITLE (SLOT)". */
    char *title = strstr(names[i], " : ");
    if (title)
      *title = '\0';
  }
  return platforms[0] == platforms[1] && strcmp(names[0], names[1]) == 0;
}

/* A variant was chosen for the limits of one device, so only its like will do for other ranks. */
static int choose(struct device *device, int64_t first, int local_rank) {
  cl_device_id all[PLATFORMS_MAX_DEVICES];
  const int count = platforms_devices(all);
  if (first < 0 || first >= count)
    return device_fail(device, VERDICT_UNUSABLE, "there is no OpenCL device %ld among %d",
                       (long)first, count);
  int64_t index = first;
  for (int rank = 0; rank < local_rank; rank++)
    do
      index = (index + 1) % count;
    while (!are_alike(all[first], all[index]));
  cl_device_type type = 0;
  device->id = all[index];
  clGetDeviceInfo(device->id, CL_DEVICE_TYPE, sizeof type, &type, NULL);
  device->is_cpu = (type & ~CL_DEVICE_TYPE_DEFAULT) == CL_DEVICE_TYPE_CPU;
  return 0;
}

int device_open(struct device *device, int queues, int local_rank) {
  *device = (struct device){0};
  if (queues < 1 || queues > DEVICE_MAX_QUEUES)
    return device_fail(device, VERDICT_UNUSABLE, "a device takes 1 to %d queues, not %d",
                       DEVICE_MAX_QUEUES, queues);
  struct thread_list before;
  driver_threads_list(&before);
  if (choose(device, argument_integer("device"), local_rank))
    return -1;
  cl_int code;
  device->context = clCreateContext(NULL, 1, &device->id, NULL, NULL, &code);
  while (code == CL_SUCCESS && device->queue_count < queues) {
    device->queues[device->queue_count] =
        clCreateCommandQueue(device->context, device->id, CL_QUEUE_PROFILING_ENABLE, &code);
    device->queue_count += code == CL_SUCCESS;
  }
  if (device->is_cpu)
    driver_threads_pin(&before);
  return device_check(device, code, "opening the device");
}

enum verdict device_close(struct device *device, enum verdict verdict, struct error *error) {
  for (int q = 0; q < device->queue_count; q++) {
    clFinish(device->queues[q]);
    clReleaseCommandQueue(device->queues[q]);
  }
  for (size_t i = 0; i < device->launches.count; i++)
    clReleaseEvent(device->launches.items[i]);
  for (size_t i = 0; i < device->kernels.count; i++)
    clReleaseKernel(device->kernels.items[i]);
  for (size_t i = 0; i < device->buffers.count; i++)
    clReleaseMemObject(device->buffers.items[i]);
  free((void *)device->launches.items);
  free((void *)device->kernels.items);
  free((void *)device->buffers.items);
  if (device->program)
    clReleaseProgram(device->program);
  if (device->context)
    clReleaseContext(device->context);
  if (!device_failed(device))
    return verdict;
  *error = device->error;
  return device->verdict;
}
