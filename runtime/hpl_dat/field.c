#include "hpl_dat/field.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Where only blanks are left, the previous word stays. */
static void scan_word(struct netlib *netlib, const char *cursor) {
  static const char blanks[] = " \t\n\v\f\r";
  cursor += strspn(cursor, blanks);
  if (*cursor)
    span_copy((struct span){cursor, strcspn(cursor, blanks)}, netlib->word, sizeof netlib->word);
}

/* Loads the next line and returns the first count values as HPL would see them. */
static struct hpl_list netlib_scan(struct netlib *netlib, struct span line, int count) {
  span_copy(line, netlib->line, sizeof netlib->line);
  struct hpl_list list = {.count = count};
  size_t cursor = 0;
  for (int i = 0; i < count; i++) {
    if (cursor < sizeof netlib->line)
      scan_word(netlib, netlib->line + cursor);
    list.values[i] = (int32_t)strtol(netlib->word, NULL, 10);
    /* Skipped blanks are not counted, so padding leaves the cursor inside an earlier word. */
    cursor += strlen(netlib->word) + 1;
  }
  return list;
}

struct list_text {
  char text[HPL_DAT_MAX_VALUES * sizeof ", -2147483648"];
};

static struct list_text list_text(const struct hpl_list *list) {
  struct list_text joined = {""};
  for (int i = 0; i < list->count; i++) {
    size_t used = strlen(joined.text);
    snprintf(joined.text + used, sizeof joined.text - used, "%s%" PRId64, i > 0 ? ", " : "",
             list->values[i]);
  }
  return joined;
}

__attribute__((format(printf, 4, 0))) static void
describe(char *buffer, size_t capacity, int line_number, const char *format, va_list arguments) {
  int used = snprintf(buffer, capacity, "line %d: ", line_number);
  vsnprintf(buffer + used, capacity - (size_t)used, format, arguments);
}

void field_warn(struct field_reader *reader, const char *format, ...) {
  struct hpl_dat *dat = reader->dat;
  if (dat->warning_count == HPL_DAT_MAX_WARNINGS)
    return;
  char *warning = dat->warnings[dat->warning_count++];
  if (dat->warning_count == HPL_DAT_MAX_WARNINGS) {
    snprintf(warning, HPL_DAT_WARNING_SIZE, "line %d: more warnings from here on are not shown",
             reader->line_number);
    return;
  }
  va_list arguments;
  va_start(arguments, format);
  describe(warning, HPL_DAT_WARNING_SIZE, reader->line_number, format, arguments);
  va_end(arguments);
}

int field_refuse(struct field_reader *reader, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  describe(reader->error->message, sizeof reader->error->message, reader->line_number, format,
           arguments);
  va_end(arguments);
  return -1;
}

static int next_line(struct field_reader *reader, const char *name, struct span *line) {
  reader->line_number++;
  *line = span_take_line(&reader->rest);
  if (line->size == 0)
    return field_refuse(reader, "the file is cut short: it ends before %s (HPL.dat has %d lines)",
                        name, HPL_DAT_LINES);
  if (line->size > NETLIB_LINE_BYTES && reader->line_number < HPL_DAT_LINES) {
    struct span excess = {line->start + NETLIB_LINE_BYTES, line->size - NETLIB_LINE_BYTES};
    field_warn(reader,
               "longer than %d bytes: HPL would read the rest (\"%s\") as line %d, which shifts "
               "every later line; shorten it",
               NETLIB_LINE_BYTES, span_quote(span_trim(excess)).text, reader->line_number + 1);
  }
  return 0;
}

/* Also says in seen what netlib HPL would make of the first count values. */
static int next_value_line(struct field_reader *reader, const char *name, int count,
                           struct span *line, struct hpl_list *seen) {
  if (next_line(reader, name, line) != 0)
    return -1;
  *seen = netlib_scan(&reader->netlib, *line, count);
  if (span_trim(*line).size == 0)
    return field_refuse(reader,
                        "a blank line where %s belongs: HPL would read %s, left over from above, "
                        "and an extra line shifts the rest; remove it or fill it in",
                        name, list_text(seen).text);
  return 0;
}

int field_text(struct field_reader *reader, const char *name, struct span *text) {
  if (next_line(reader, name, text) != 0)
    return -1;
  if (reader->line_number != 2) /* HPL keeps line 2 in a buffer of its own */
    netlib_scan(&reader->netlib, *text, 0);
  *text = span_trim(*text);
  return 0;
}

int field_real(struct field_reader *reader, const char *name, double *value) {
  struct span line;
  struct hpl_list seen;
  if (next_value_line(reader, name, 1, &line, &seen) != 0)
    return -1;
  struct span word = span_take_word(&line);
  char digits[NETLIB_LINE_BYTES + 1];
  span_copy(word, digits, sizeof digits);
  char *end;
  *value = strtod(digits, &end);
  if (!isfinite(*value))
    return field_refuse(reader, "%s is \"%s\", not a finite number", name, span_quote(word).text);
  double theirs = strtod(reader->netlib.word, NULL);
  if (*end != '\0' || theirs != *value)
    field_warn(reader, "%s is \"%s\": HPL would read %g", name, span_quote(word).text, theirs);
  return 0;
}

static int read_integer(struct field_reader *reader, const struct field *field, struct span word,
                        int64_t *value) {
  struct span_integer integer = span_integer(word);
  *value = integer.value;
  if (integer.value < INT32_MIN || integer.value > INT32_MAX)
    return field_refuse(reader, "%s is %s, beyond HPL's 32-bit integers (at most %d)", field->name,
                        span_quote(word).text, INT32_MAX);
  if (integer.form == SPAN_WHOLE)
    return 0;
  struct error misread;
  error_set(
      &misread, "%s is \"%s\", %s: HPL would read %" PRId64, field->name, span_quote(word).text,
      integer.form == SPAN_WORD ? "a word or placeholder" : "not a plain integer", integer.value);
  if (field->kind == FIELD_SIZE || (field->kind == FIELD_BOUNDED && integer.value < field->low))
    return field_refuse(reader, "%s; write the number in digits only", misread.message);
  field_warn(reader, "%s", misread.message);
  return 0;
}

/* HPL goes on into the comment, whose words are 0, or into what earlier lines left behind. Only an
 * option that may be 0 is filled that way; an indented line gets what the comment alone gives. */
static int fill_short_list(struct field_reader *reader, const struct field *field, int found,
                           const struct hpl_list *seen, struct hpl_list *list) {
  struct error shortfall;
  error_set(&shortfall, "the count is %d but %s has only %d value%s: HPL would read %s",
            list->count, field->name, found, found == 1 ? "" : "s", list_text(seen).text);
  if (field->low > 0 || field->kind == FIELD_SIZE)
    return field_refuse(reader, "%s; lower the count or add values", shortfall.message);
  field_warn(reader, "%s", shortfall.message);
  bool indented = isblank((unsigned char)reader->netlib.line[0]);
  for (int i = found; i < list->count; i++)
    list->values[i] = indented ? 0 : seen->values[i];
  return 0;
}

static void warn_of_surplus(struct field_reader *reader, const struct field *field, int count,
                            struct span rest) {
  struct span surplus = {rest.start, 0};
  while (span_integer(span_take_word(&rest)).form == SPAN_WHOLE)
    surplus.size = (size_t)(rest.start - surplus.start);
  if (surplus.size > 0)
    field_warn(reader, "%s has more values than its count of %d: HPL ignores %s", field->name,
               count, span_quote(span_trim(surplus)).text);
}

int field_integers(struct field_reader *reader, const struct field *field, struct hpl_list *list) {
  struct span line;
  struct hpl_list seen;
  if (next_value_line(reader, field->name, list->count, &line, &seen) != 0)
    return -1;
  for (int i = 0; i < list->count; i++) {
    struct span word = span_take_word(&line);
    if (i > 0 && span_integer(word).form == SPAN_WORD)
      return fill_short_list(reader, field, i, &seen, list);
    if (read_integer(reader, field, word, &list->values[i]) != 0)
      return -1;
  }
  if (memcmp(seen.values, list->values, (size_t)list->count * sizeof *seen.values) != 0)
    field_warn(reader,
               "because of the spacing, HPL would read %s as %s instead of %s; use single spaces "
               "and no indent",
               field->name, list_text(&seen).text, list_text(list).text);
  warn_of_surplus(reader, field, list->count, line);
  return 0;
}

int field_settle(struct field_reader *reader, const struct field *field, struct hpl_list *list) {
  for (int i = 0; i < list->count; i++) {
    int64_t value = list->values[i];
    if (value >= field->low && value <= field->high)
      continue;
    struct error range;
    if (field->high == INT32_MAX)
      error_set(&range, "at least %" PRId64, field->low);
    else
      error_set(&range, "%" PRId64 " to %" PRId64, field->low, field->high);
    if (field->kind != FIELD_FALLBACK)
      return field_refuse(reader, "%s is %" PRId64 ", but must be %s", field->name, value,
                          range.message);
    field_warn(reader, "%s is %" PRId64 ", not %s: netlib HPL uses %" PRId64, field->name, value,
               range.message, field->fallback);
    list->values[i] = field->fallback;
  }
  return 0;
}
