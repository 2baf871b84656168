/* The 31 lines of an HPL.dat, in order, and what each may hold. */
#include "hpl_dat/hpl_dat.h"

#include "hpl_dat/field.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct field DEVICE = {"the output device", INT32_MIN, INT32_MAX, FIELD_BOUNDED, 0};
static const struct field N = {"N", 0, INT32_MAX, FIELD_SIZE, 0};
static const struct field NB = {"NB", 1, INT32_MAX, FIELD_SIZE, 0};
static const struct field PMAP = {"PMAP", 0, 1, FIELD_FALLBACK, 0};
static const struct field P = {"P", 1, INT32_MAX, FIELD_SIZE, 0};
static const struct field Q = {"Q", 1, INT32_MAX, FIELD_SIZE, 0};
static const struct field PFACT = {"PFACT", 0, 2, FIELD_FALLBACK, 2};
static const struct field NBMIN = {"NBMIN", 1, INT32_MAX, FIELD_BOUNDED, 0};
static const struct field NDIV = {"NDIV", 2, INT32_MAX, FIELD_BOUNDED, 0};
static const struct field RFACT = {"RFACT", 0, 2, FIELD_FALLBACK, 2};
static const struct field BCAST = {"BCAST", 0, 5, FIELD_FALLBACK, 1};
static const struct field DEPTH = {"DEPTH", 0, INT32_MAX, FIELD_BOUNDED, 0};
static const struct field SWAP = {"SWAP", 0, 2, FIELD_FALLBACK, 1};
static const struct field SWAP_THRESHOLD = {"the swap threshold", 0, INT32_MAX, FIELD_FALLBACK, 0};
static const struct field L1 = {"L1", 0, 1, FIELD_FALLBACK, 0};
static const struct field U = {"U", 0, 1, FIELD_FALLBACK, 0};
static const struct field EQUIL = {"equilibration", 0, 1, FIELD_FALLBACK, 1};
static const struct field ALIGN = {"the alignment", 1, INT32_MAX, FIELD_FALLBACK, 4};

static int read_values(struct field_reader *reader, const struct field *field,
                       struct hpl_list *list) {
  return field_integers(reader, field, list) != 0 ? -1 : field_settle(reader, field, list);
}

static int read_int(struct field_reader *reader, const struct field *field, int *value) {
  struct hpl_list list = {.count = 1};
  int status = read_values(reader, field, &list);
  *value = (int)list.values[0];
  return status;
}

static int read_count(struct field_reader *reader, const char *of, int *count) {
  char name[32];
  snprintf(name, sizeof name, "the count of %s", of);
  return read_int(reader, &(struct field){name, 1, HPL_DAT_MAX_VALUES, FIELD_SIZE, 0}, count);
}

static int read_list(struct field_reader *reader, const struct field *field,
                     struct hpl_list *list) {
  return read_count(reader, field->name, &list->count) != 0 ? -1 : read_values(reader, field, list);
}

/* HPL passes N = 0 without solving anything, so a file with no other size would prove nothing. */
static int read_sizes(struct field_reader *reader, struct hpl_list *sizes) {
  if (read_list(reader, &N, sizes) != 0)
    return -1;
  int zeros = 0;
  for (int i = 0; i < sizes->count; i++)
    zeros += sizes->values[i] == 0;
  if (zeros == sizes->count)
    return field_refuse(reader, "N is 0, so HPL would pass without solving anything");
  if (zeros > 0)
    field_warn(reader, "a test with N = 0 passes without solving anything");
  return 0;
}

static int read_heading(struct field_reader *reader, struct hpl_dat *dat) {
  struct span title, author, output;
  if (field_text(reader, "the title", &title) || field_text(reader, "the second title", &author) ||
      field_text(reader, "the output file's name", &output) ||
      read_int(reader, &DEVICE, &dat->device))
    return -1;
  span_copy(title, dat->title, sizeof dat->title);
  span_copy(span_take_word(&output), dat->output_file, sizeof dat->output_file);
  if (dat->device != 6 && dat->device != 7 && dat->output_file[0] == '\0')
    return field_refuse(reader, "device %d asks for an output file, but line 3 is blank",
                        dat->device);
  return 0;
}

static int read_grids(struct field_reader *reader, struct hpl_dat *dat) {
  if (read_count(reader, "grids", &dat->p.count) != 0)
    return -1;
  dat->q.count = dat->p.count;
  if (read_values(reader, &P, &dat->p) || read_values(reader, &Q, &dat->q))
    return -1;
  for (int i = 0; i < dat->p.count; i++) {
    if (dat->p.values[i] * dat->q.values[i] > INT32_MAX)
      return field_refuse(reader, "the grid %" PRId64 " x %" PRId64 " has more than %d ranks",
                          dat->p.values[i], dat->q.values[i], INT32_MAX);
  }
  return 0;
}

static int read_broadcasts(struct field_reader *reader, struct hpl_dat *dat) {
  if (read_count(reader, BCAST.name, &dat->bcast.count) ||
      field_integers(reader, &BCAST, &dat->bcast))
    return -1;
  dat->bcast_written = dat->bcast;
  return field_settle(reader, &BCAST, &dat->bcast);
}

static int read_lines(struct field_reader *reader, struct hpl_dat *dat) {
  if (read_heading(reader, dat) || read_sizes(reader, &dat->n) ||
      read_list(reader, &NB, &dat->nb) || read_int(reader, &PMAP, &dat->pmap) ||
      read_grids(reader, dat) || field_real(reader, "the threshold", &dat->threshold) ||
      read_list(reader, &PFACT, &dat->pfact) || read_list(reader, &NBMIN, &dat->nbmin) ||
      read_list(reader, &NDIV, &dat->ndiv) || read_list(reader, &RFACT, &dat->rfact) ||
      read_broadcasts(reader, dat) || read_list(reader, &DEPTH, &dat->depth) ||
      read_int(reader, &SWAP, &dat->swap) ||
      read_int(reader, &SWAP_THRESHOLD, &dat->swap_threshold) || read_int(reader, &L1, &dat->l1) ||
      read_int(reader, &U, &dat->u) || read_int(reader, &EQUIL, &dat->equil) ||
      read_int(reader, &ALIGN, &dat->align))
    return -1;
  return 0;
}

static int check_is_text(struct span text, struct error *error) {
  if (span_trim(text).size == 0)
    return error_set(error, "line 1: the file is empty");
  if (span_skip(&text, "\xFF\xFE") || span_skip(&text, "\xFE\xFF"))
    return error_set(error, "line 1: the file is UTF-16, which HPL cannot read; save it as UTF-8");
  struct span rest = text;
  for (int number = 1; number <= HPL_DAT_LINES; number++) {
    struct span line = span_take_line(&rest);
    if (memchr(line.start, '\0', line.size))
      return error_set(error, "line %d: a NUL byte: this is a binary file, not text", number);
  }
  if (!memchr(text.start, '\n', text.size) && memchr(text.start, '\r', text.size - 1))
    return error_set(error, "line 1: lines end in a bare carriage return, so HPL would read the "
                            "file as one line; save it with LF or CRLF line ends");
  return 0;
}

/* Returns the first line that starts with a number, if that is a usual device (6, 7 or 8); else
   0. */
static int find_device_line(struct span text) {
  for (int number = 1; number <= HPL_DAT_LINES; number++) {
    struct span line = span_take_line(&text);
    struct span_integer first = span_integer(span_take_word(&line));
    if (first.form == SPAN_WHOLE)
      return first.value >= 6 && first.value <= 8 ? number : 0;
  }
  return 0;
}

/* HPL accepts any text on lines 1 to 4, so a line too many or too few there shows only later. */
static void explain_shifted_heading(struct span text, struct error *error) {
  enum { DEVICE_LINE = 4 };
  int found = find_device_line(text);
  if (found == 0 || found == DEVICE_LINE)
    return;
  size_t used = strlen(error->message);
  snprintf(error->message + used, sizeof error->message - used,
           " (the output device seems to be on line %d, not 4: %s line above it shifts the rest)",
           found, found > DEVICE_LINE ? "a blank or extra" : "a missing");
}

int hpl_dat_parse(const char *text, size_t size, struct hpl_dat *dat, struct error *error) {
  memset(dat, 0, sizeof *dat);
  struct span whole = {text, size};
  span_skip(&whole, "\xEF\xBB\xBF");
  if (check_is_text(whole, error) != 0)
    return -1;
  struct field_reader reader = {.rest = whole, .dat = dat, .error = error};
  if (read_lines(&reader, dat) == 0)
    return 0;
  explain_shifted_heading(whole, error);
  return -1;
}

int hpl_dat_read(const char *path, struct hpl_dat *dat, struct error *error) {
  FILE *file = fopen(path, "rb");
  if (!file)
    return error_set(error, "%s: %s", path, strerror(errno));
  int status = -1;
  struct error cause;
  char *text = malloc(HPL_DAT_MAX_BYTES + 1);
  size_t size = text ? fread(text, 1, HPL_DAT_MAX_BYTES + 1, file) : 0;
  if (!text || ferror(file))
    error_set(error, "%s: %s", path, strerror(errno));
  else if (size > HPL_DAT_MAX_BYTES)
    error_set(error, "%s: larger than 1 MiB, the limit for an HPL.dat", path);
  else if (hpl_dat_parse(text, size, dat, &cause) != 0)
    error_set(error, "%s %s", path, cause.message);
  else
    status = 0;
  free(text);
  fclose(file);
  return status;
}
