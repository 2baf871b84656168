#include "worker/worker.h"

#include <stdlib.h>
#include <string.h>

/* "M,N,K/M,N,K"; an absent argument has no shapes. */
static int read_shapes(const char *name, struct shapes *shapes, struct error *error) {
  for (const char *text = argument_optional(name); text && *text;) {
    int64_t sizes[3];
    for (int i = 0; i < 3; i++) {
      char *end;
      sizes[i] = strtoll(text, &end, 10);
      if (sizes[i] < 1 || sizes[i] > INT32_MAX || shapes->count == WORKER_MAX_SHAPES)
        return error_set(error, "%s= takes up to %d shapes M,N,K/...", name, WORKER_MAX_SHAPES);
      text = end + (*end != '\0');
    }
    shapes->items[shapes->count++] = (struct shape){sizes[0], sizes[1], sizes[2]};
  }
  return 0;
}

int job_read(struct job *job, struct error *error) {
  *job = (struct job){.is_float = strcmp(argument_text("type"), "float") == 0,
                      .is_library = argument_optional("library") != NULL,
                      .seed = argument_integer("seed"),
                      .samples = (int)argument_integer("samples"),
                      .sample_seconds = argument_number("sample_seconds")};
  if (read_shapes("timed", &job->timed, error))
    return -1;
  return read_shapes("checked", &job->checked, error);
}
