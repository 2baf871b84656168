/* The devices of all platforms, numbered as `flopsmith machine` shows them. */
#ifndef FLOPSMITH_DEVICE_PLATFORMS_H
#define FLOPSMITH_DEVICE_PLATFORMS_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

enum { PLATFORMS_MAX_DEVICES = 256, PLATFORMS_TEXT_BYTES = 256 };

/* Returns how many there are. It starts the drivers, and tells those that run on the CPU to use as
   many threads as the process has CPUs; so bind the process first. */
int platforms_devices(cl_device_id devices[PLATFORMS_MAX_DEVICES]);

/* Such as "CL_INVALID_WORK_GROUP_SIZE". */
const char *platforms_code_name(cl_int code);

#endif
