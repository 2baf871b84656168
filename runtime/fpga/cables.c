#include "fpga/cables.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char BLANKS[] = " \t\r\n", BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";

static bool take_number(char **text, int limit, int *number) {
  if (!isdigit((unsigned char)**text))
    return false;
  const long value = strtol(*text, text, 10);
  *number = (int)value;
  return value < limit;
}

static bool take_end(char **text, int cards, struct cable_end *end) {
  const bool is_end = take_number(text, cards, &end->card) && *(*text)++ == ':' &&
                      take_number(text, CHANNELS, &end->channel);
  if (is_end)
    *text += strspn(*text, BLANKS);
  return is_end;
}

/* Returns what is wrong with the line, or NULL. */
static const char *read_line(char *text, int card, int cards, struct cable_end far[CHANNELS]) {
  text[strcspn(text, "#")] = '\0';
  if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
    text += strlen(BYTE_ORDER_MARK);
  text += strspn(text, BLANKS);
  if (!*text)
    return NULL;
  struct cable_end ends[2];
  if (!take_end(&text, cards, &ends[0]) || !take_end(&text, cards, &ends[1]) || *text)
    return "expected CARD:CHANNEL CARD:CHANNEL, with a card for each rank and channels 0 to 3";
  for (int side = 0; side < 2; side++) {
    if (ends[side].card != card)
      continue;
    if (far[ends[side].channel].card != NO_CARD)
      return "a channel takes only one cable";
    far[ends[side].channel] = ends[1 - side];
  }
  return NULL;
}

int cables_read(const char *path, int card, int cards, struct cable_end far[CHANNELS],
                struct error *error) {
  for (int channel = 0; channel < CHANNELS; channel++)
    far[channel] = (struct cable_end){NO_CARD, 0};
  FILE *file = fopen(path, "r");
  if (!file)
    return error_set(error, "cannot read %s: %s", path, strerror(errno));
  char *text = NULL;
  size_t capacity = 0;
  const char *fault = NULL;
  int line = 0;
  for (; !fault && getline(&text, &capacity, file) >= 0; line++)
    fault = read_line(text, card, cards, far);
  free(text);
  fclose(file);
  return fault ? error_set(error, "%s line %d: %s", path, line, fault) : 0;
}
