#include "common/energy.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A busy package fills its counter in a few minutes, and a solve may take hours. */
enum { WATCH_SECONDS = 10 };

/* Other zones are parts of a package, or include it. */
static const char *const COUNTED[] = {"package", "dram", "Esocket"};

static double read_number(int file) {
  char text[32] = "";
  return pread(file, text, sizeof text - 1, 0) > 0 ? strtod(text, NULL) : NAN;
}

/* Opens the file whose path ends in `other`, where this one's ends in `own`. */
static int open_beside(const char *path, const char *own, const char *other) {
  char beside[PATH_MAX];
  snprintf(beside, sizeof beside, "%.*s%s", (int)(strlen(path) - strlen(own)), path, other);
  return open(beside, O_RDONLY | O_CLOEXEC);
}

static bool is_counted(const char *path, const char *own, const char *label) {
  char name[32] = "";
  const int file = open_beside(path, own, label);
  const bool has_name = read(file, name, sizeof name - 1) > 0;
  close(file);
  for (size_t i = 0; has_name && i < sizeof COUNTED / sizeof *COUNTED; i++)
    if (strncmp(name, COUNTED[i], strlen(COUNTED[i])) == 0)
      return true;
  return false;
}

static void add_counters(struct energy_meter *meter, const char *sysfs, const char *folders,
                         const char *own, const char *label) {
  char pattern[PATH_MAX];
  snprintf(pattern, sizeof pattern, "%s/class/%s%s", sysfs, folders, own);
  glob_t found = {0};
  glob(pattern, 0, NULL, &found);
  for (size_t i = 0; i < found.gl_pathc && meter->count < ENERGY_MAX_COUNTERS; i++) {
    const char *path = found.gl_pathv[i];
    const int file = is_counted(path, own, label) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
      continue;
    const int range = open_beside(path, own, "max_energy_range_uj");
    meter->counters[meter->count++] =
        (struct energy_counter){file, read_number(file), read_number(range)};
    close(range);
  }
  globfree(&found);
}

double energy_joules(struct energy_meter *meter) {
  pthread_mutex_lock(&meter->lock);
  for (struct energy_counter *at = meter->counters; at < meter->counters + meter->count; at++) {
    const double now = read_number(at->file);
    meter->microjoules += now >= at->last ? now - at->last : now + at->range - at->last;
    at->last = now;
  }
  const double joules = meter->count > 0 ? meter->microjoules / 1e6 : NAN;
  pthread_mutex_unlock(&meter->lock);
  return joules;
}

static void *watch(void *meter) {
  for (;;) {
    sleep(WATCH_SECONDS);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    energy_joules(meter);
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
  }
  return NULL;
}

static void close_counters(struct energy_meter *meter) {
  while (meter->count > 0)
    close(meter->counters[--meter->count].file);
}

void energy_open(struct energy_meter *meter, const char *sysfs) {
  *meter = (struct energy_meter){.lock = PTHREAD_MUTEX_INITIALIZER};
  add_counters(meter, sysfs, "powercap/intel-rapl:*/", "energy_uj", "name");
  if (meter->count == 0)
    add_counters(meter, sysfs, "hwmon/hwmon*/energy*_", "input", "label");
  if (meter->count > 0 && pthread_create(&meter->watcher, NULL, watch, meter) != 0)
    close_counters(meter);
}

void energy_close(struct energy_meter *meter) {
  if (meter->count > 0) {
    pthread_cancel(meter->watcher);
    pthread_join(meter->watcher, NULL);
  }
  close_counters(meter);
}
