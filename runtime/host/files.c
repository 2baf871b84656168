#include "host/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static int write_all(int fd, const char *bytes, size_t size) {
  while (size > 0) {
    ssize_t written = write(fd, bytes, size);
    if (written < 0)
      return -1;
    bytes += written;
    size -= (size_t)written;
  }
  return 0;
}

/* Closes the file and passes `result` on, keeping the errno of the first failure. */
static int close_after(int fd, int result) {
  int cause = errno;
  if (close(fd) != 0 && result == 0)
    return -1;
  errno = cause;
  return result;
}

/* Returns a new hidden file in the folder of `path`; other hosts may be writing to that folder
   too. */
static int create_beside(const char *path, mode_t mode, char temporary[PATH_MAX]) {
  const char *slash = strrchr(path, '/');
  int folder = slash ? (int)(slash + 1 - path) : 0;
  for (unsigned attempt = 0;; attempt++) {
    if (snprintf(temporary, PATH_MAX, "%.*s.new-%d-%u", folder, path, (int)getpid(), attempt) >=
        PATH_MAX) {
      errno = ENAMETOOLONG;
      return -1;
    }
    int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd >= 0 || errno != EEXIST)
      return fd;
  }
}

int files_replace(const char *path, const char *bytes, size_t size, mode_t mode) {
  char temporary[PATH_MAX];
  int fd = create_beside(path, mode, temporary);
  if (fd < 0)
    return -1;
  int result = write_all(fd, bytes, size) == 0 ? fsync(fd) : -1;
  if (close_after(fd, result) == 0 && rename(temporary, path) == 0)
    return 0;
  int cause = errno;
  unlink(temporary);
  errno = cause;
  return -1;
}

int files_append(const char *path, const char *bytes, size_t size) {
  int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (fd < 0)
    return -1;
  off_t old_size = lseek(fd, 0, SEEK_END);
  int result = write_all(fd, bytes, size);
  int cause = errno;
  if (result != 0 && ftruncate(fd, old_size) != 0)
    errno = cause;
  return close_after(fd, result);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  return remove(path) == 0 || errno == ENOENT ? 0 : -1;
}

int files_remove(const char *path) {
  enum { OPEN_FOLDERS = 16 };
  return nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT ? 0
                                                                                              : -1;
}

int files_lock(const char *path) {
  int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (fd < 0 && errno == EISDIR)
    fd = open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0)
    return -1;
  /* Lustre and NFS may be mounted without locks; working unguarded beats not working. */
  if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno == ENOSYS || errno == ENOLCK || errno == ENOTSUP)
    return 0;
  return close_after(fd, -1);
}
