/* Reads how much memory Linux would still give this process. */
#ifndef FLOPSMITH_COMMON_FREE_MEMORY_H
#define FLOPSMITH_COMMON_FREE_MEMORY_H

/* Returns the bytes that this process could allocate now, file cache included, by /proc/meminfo and
   its control groups; infinite where they do not say. `root` precedes every path. */
double free_memory(const char *root);

/* Reads /proc/meminfo alone, which is cheap enough to do beside a timing. */
double free_memory_of_machine(const char *root);

/* Return the limit of the control group in this folder, of either version, and what is left of it.
   Both are infinite without a limit. */
double free_memory_group_limit(const char *group);
double free_memory_of_group(const char *group);

#endif
