#include "device/device.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* For free(), with a 0 at its end; NULL with the device failed. */
static char *read_file(struct device *device, const char *path, size_t *bytes) {
  FILE *file = fopen(path, "rb");
  struct stat status;
  char *content = NULL;
  if (file && fstat(fileno(file), &status) == 0) {
    *bytes = status.st_size;
    content = calloc(*bytes + 1, 1);
  }
  const bool is_read = content && fread(content, 1, *bytes, file) == *bytes;
  if (!is_read || *bytes == 0) {
    device_fail(device, is_read ? VERDICT_COMPILE : VERDICT_UNUSABLE, "cannot read %s: %s", path,
                is_read ? "it is empty" : strerror(errno));
    free(content);
    content = NULL;
  }
  if (file)
    fclose(file);
  return content;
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
  size_t bytes = 0;
  char *source = device_failed(device) ? NULL : read_file(device, argument_text("kernel"), &bytes);
  if (!source)
    return -1;
  cl_int code;
  device->program =
      clCreateProgramWithSource(device->context, 1, (const char *[]){source}, NULL, &code);
  free(source);
  const char *options = argument_optional("options");
  if (code == CL_SUCCESS)
    code = clBuildProgram(device->program, 1, &device->id, options ? options : "", NULL, NULL);
  if (code == CL_INVALID_BUILD_OPTIONS)
    return device_fail(device, VERDICT_COMPILE, "the OpenCL compiler does not take these flags: %s",
                       options ? options : "");
  return code == CL_BUILD_PROGRAM_FAILURE ? fail_with_log(device)
                                          : device_check(device, code, "building the program");
}

int device_load(struct device *device, const char *path) {
  size_t bytes = 0;
  unsigned char *binary =
      device_failed(device) ? NULL : (unsigned char *)read_file(device, path, &bytes);
  if (!binary)
    return -1;
  cl_int code, status = CL_SUCCESS;
  device->program = clCreateProgramWithBinary(device->context, 1, &device->id, &bytes,
                                              (const unsigned char *[]){binary}, &status, &code);
  code = code == CL_SUCCESS ? status : code;
  if (code == CL_SUCCESS)
    code = clBuildProgram(device->program, 1, &device->id, "", NULL, NULL);
  free(binary);
  if (code == CL_SUCCESS)
    return 0;
  char name[PLATFORMS_TEXT_BYTES] = "";
  clGetDeviceInfo(device->id, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
  return device_fail(device, VERDICT_COMPILE, "%s is no binary for the device %s: %s (%d)", path,
                     name, platforms_code_name(code), code);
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
