/* Reads the CPU's vector extensions. */
#ifndef FLOPSMITH_HOST_CPU_FEATURES_H
#define FLOPSMITH_HOST_CPU_FEATURES_H

#include <stddef.h>

enum { CPU_FEATURES_MAX = 16 };

/* Names the vector extensions that both the CPU and the operating system let this process use.
   Returns how many. */
size_t cpu_features_read(const char *names[CPU_FEATURES_MAX]);

#endif
