#ifndef FLOPSMITH_HPL_FREE_MEMORY_H
#define FLOPSMITH_HPL_FREE_MEMORY_H

/* The bytes that this process could allocate now, file cache included, by /proc/meminfo and its
   control groups; infinite where they do not say. `root` precedes every path. */
double free_memory(const char *root);

#endif
