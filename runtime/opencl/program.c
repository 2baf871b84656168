#include "opencl/device.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* For free(); NULL with the device failed. */
static char *read_source(struct device *device, const char *path) {
  FILE *file = fopen(path, "r");
  char *source = NULL;
  size_t capacity = 0;
  if (!file || getdelim(&source, &capacity, '\0', file) < 0) {
    device_fail(device, file ? VERDICT_COMPILE : VERDICT_UNUSABLE, "cannot read %s: %s", path,
                file ? "it is empty" : strerror(errno));
    free(source);
    source = NULL;
  }
  if (file)
    fclose(file);
  return source;
}

/* The message keeps the start of the log, which has the first error. */
static int fail_with_log(struct device *device) {
  size_t bytes = 0;
  clGetProgramBuildInfo(device->program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
  char *log = calloc(bytes + 1, 1);
  if (log)
    clGetProgramBuildInfo(device->program, device->id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
  device_fail(device, VERDICT_COMPILE, "the OpenCL program does not build:\n%s", log ? log : "");
  free(log);
  return -1;
}

int device_build(struct device *device) {
  char *source = device_failed(device) ? NULL : read_source(device, argument_text("kernel"));
  if (!source)
    return -1;
  cl_int code;
  device->program =
      clCreateProgramWithSource(device->context, 1, (const char *[]){source}, NULL, &code);
  free(source);
  if (code == CL_SUCCESS)
    code = clBuildProgram(device->program, 1, &device->id, "", NULL, NULL);
  return code == CL_BUILD_PROGRAM_FAILURE ? fail_with_log(device)
                                          : device_check(device, code, "building the program");
}

cl_kernel device_kernel(struct device *device, const char *name) {
  if (device_failed(device))
    return NULL;
  cl_int code;
  cl_kernel kernel = clCreateKernel(device->program, name, &code);
  if (code == CL_INVALID_KERNEL_NAME)
    device_fail(device, VERDICT_COMPILE, "the program has no kernel %s", name);
  return device_check(device, code, name) || device_keep(device, &device->kernels, kernel) ? NULL
                                                                                           : kernel;
}
