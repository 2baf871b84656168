/* opencl_binary SOURCE OUTPUT: builds the source on the first OpenCL device, and saves the program
   binary. It is the back end of the stand-in for aoc and v++. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_SOURCE_BYTES = 1 << 22 };

static cl_program built(const char *source) {
  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS)
    return NULL;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  return clBuildProgram(program, 1, &device, "", NULL, NULL) == CL_SUCCESS ? program : NULL;
}

static int save(cl_program program, const char *path) {
  size_t bytes = 0;
  clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL);
  unsigned char *binary = bytes ? malloc(bytes) : NULL;
  FILE *file = binary ? fopen(path, "wb") : NULL;
  int failed = !file ||
               clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, (void *)&binary,
                                NULL) != CL_SUCCESS ||
               fwrite(binary, 1, bytes, file) != bytes;
  failed |= file && fclose(file) != 0;
  free(binary);
  return failed;
}

int main(int argc, char **argv) {
  static char source[MOST_SOURCE_BYTES];
  FILE *file = argc == 3 ? fopen(argv[1], "rb") : NULL;
  if (!file)
    return 2;
  const size_t bytes = fread(source, 1, sizeof source - 1, file);
  fclose(file);
  cl_program program = bytes ? built(source) : NULL;
  return !program || save(program, argv[2]);
}
