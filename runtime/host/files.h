/* File operations that take several system calls. Like those, each returns 0, or -1 with errno
   set; support/files.lua words the messages. */
#ifndef FLOPSMITH_HOST_FILES_H
#define FLOPSMITH_HOST_FILES_H

#include <stddef.h>
#include <sys/types.h>

/* Readers see the old file or the new one, even after a crash. The umask applies to `mode`. */
int files_replace(const char *path, const char *bytes, size_t size, mode_t mode);

/* Adds all of the bytes or none, creating the file if need be. */
int files_append(const char *path, const char *bytes, size_t size);

/* Removes a file or a whole tree, if it is there. Links are removed, never followed. */
int files_remove(const char *path);

/* Locks a file, creating it if need be, until the process ends. EWOULDBLOCK: another has it. */
int files_lock(const char *path);

#endif
