#include "host/descendants.h"

#include "common/clock.h"

#include <dirent.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const double GRACE_SECONDS = 0.25;

/* Children that cannot be found or signalled, such as setuid ones, are not waited for forever. */
enum { FRUITLESS_ROUNDS = 100 };

enum { LINE_BYTES = 256 };

/* The start of one of a process's files; empty if it has gone. */
static void read_about(pid_t pid, const char *name, char line[LINE_BYTES]) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, name);
  FILE *file = fopen(path, "re");
  line[file ? fread(line, 1, LINE_BYTES - 1, file) : 0] = '\0';
  if (file)
    fclose(file);
}

static pid_t parent_of(pid_t pid) {
  char line[LINE_BYTES];
  read_about(pid, "stat", line);
  /* The line reads "pid (name) S parent ...", and the name may hold anything. */
  const char *name_end = strrchr(line, ')');
  size_t skip = strlen(") S ");
  return name_end && strlen(name_end) > skip ? (pid_t)strtol(name_end + skip, NULL, 10) : 0;
}

static bool is_descendant(pid_t pid) {
  do
    pid = parent_of(pid);
  while (pid > 1 && pid != getpid());
  return pid == getpid();
}

static double resident_bytes(pid_t pid) {
  char line[LINE_BYTES];
  read_about(pid, "statm", line);
  const char *second = strchr(line, ' ');
  return second ? strtod(second, NULL) * (double)sysconf(_SC_PAGESIZE) : 0;
}

double descendants_resident_bytes(void) {
  DIR *processes = opendir("/proc");
  if (!processes)
    return 0;
  double bytes = 0;
  for (struct dirent *entry; (entry = readdir(processes));) {
    pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
    if (pid > 0 && is_descendant(pid))
      bytes += resident_bytes(pid);
  }
  closedir(processes);
  return bytes;
}

static bool signal_with_group(pid_t child, int number) {
  pid_t group = getpgid(child);
  return kill(group > 0 && group != getpgrp() ? -group : child, number) == 0;
}

/* Only a child's number is safe from reuse. Grandchildren become children as their parents die. */
static bool signal_children(int number) {
  DIR *processes = opendir("/proc");
  if (!processes)
    return false;
  bool reached = false;
  for (struct dirent *entry; (entry = readdir(processes));) {
    pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
    if (pid > 0 && parent_of(pid) == getpid())
      reached |= signal_with_group(pid, number);
  }
  closedir(processes);
  return reached;
}

/* Reaps the children that have ended, and tells whether any are left. */
static bool any_left(void) {
  pid_t reaped;
  while ((reaped = waitpid(-1, NULL, WNOHANG)) > 0)
    ;
  return reaped == 0;
}

static void await_a_death(void) {
  sigset_t death;
  sigemptyset(&death);
  sigaddset(&death, SIGCHLD);
  sigtimedwait(&death, NULL, &(struct timespec){.tv_nsec = 10000000});
}

static void ask_to_end(int number, double seconds) {
  const double end = clock_now() + seconds;
  if (any_left())
    signal_children(number);
  while (any_left() && clock_now() < end)
    await_a_death();
}

void descendants_end(double grace) {
  if (grace > 0) {
    ask_to_end(SIGTERM, 0.6 * grace);
    /* Flux only passes SIGTERM on. Two interrupts in a row make it cancel its job. */
    ask_to_end(SIGINT, 0.2 * grace);
    ask_to_end(SIGINT, 0.2 * grace);
  } else {
    ask_to_end(SIGTERM, GRACE_SECONDS);
  }
  for (int fruitless = 0; fruitless < FRUITLESS_ROUNDS && any_left(); await_a_death())
    fruitless = signal_children(SIGKILL) ? 0 : fruitless + 1;
}
