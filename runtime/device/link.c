#include "device/link.h"

#include <string.h>

static const struct {
  const char *name;
  const struct link *link;
} strategies[] = {{"host", &link_host}};

const struct link *link_find(struct device *device, const char *name) {
  for (size_t i = 0; i < sizeof strategies / sizeof *strategies; i++)
    if (strcmp(strategies[i].name, name) == 0)
      return strategies[i].link;
  device_fail(device, VERDICT_UNUSABLE, "there is no communication strategy %s", name);
  return NULL;
}

int link_launch(struct device *device, const struct link_kernel *kernel) {
  size_t count = 0;
  while (count < LINK_MOST_ARGUMENTS && kernel->arguments[count].bytes > 0)
    count++;
  return device_launch(device, kernel->queue, kernel->kernel, grid_1d(1, 1), kernel->arguments,
                       count);
}
