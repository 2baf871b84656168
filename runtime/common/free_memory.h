#ifndef FLOPSMITH_COMMON_FREE_MEMORY_H
#define FLOPSMITH_COMMON_FREE_MEMORY_H

/* The bytes that this process could allocate now, file cache included, by /proc/meminfo and its
   control groups; infinite where they do not say. `root` precedes every path. */
double free_memory(const char *root);

/* The same by /proc/meminfo alone, which is cheap enough to read beside a timing. */
double free_memory_of_machine(const char *root);

#endif
