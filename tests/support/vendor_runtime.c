/* Preloaded, it makes any OpenCL platform take the names and flags of an FPGA vendor's. PLATFORM is
   its name, and UNITS the compute units that a kernel k has as k:{k_1} and so on. Every kernel that
   is made, and every buffer that is placed by flags, is a line on stderr. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static const char *setting(const char *name) {
  const char *text = getenv(name);
  return text ? text : "";
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info what, size_t bytes, void *value,
                         size_t *needed) {
  if (what != CL_PLATFORM_NAME || !value)
    return NEXT(clGetPlatformInfo)(platform, what, bytes, value, needed);
  snprintf(value, bytes, "%s", setting("PLATFORM"));
  return CL_SUCCESS;
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *code) {
  char plain[256];
  snprintf(plain, sizeof plain, "%.*s", (int)strcspn(name, ":"), name);
  const char *unit = strchr(name, ':') ? strrchr(name, '_') : NULL;
  const int is_absent = unit && strtol(unit + 1, NULL, 10) > strtol(setting("UNITS"), NULL, 10);
  cl_kernel kernel = NEXT(clCreateKernel)(program, is_absent ? "absent" : plain, code);
  if (kernel && code)
    fprintf(stderr, "kernel %s\n", name);
  return kernel;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void *pages,
                      cl_int *code) {
  if (flags >> 16)
    fprintf(stderr, "flags %d\n", (int)(flags >> 16));
  return NEXT(clCreateBuffer)(context, flags & 0xFFFF, bytes, pages, code);
}
