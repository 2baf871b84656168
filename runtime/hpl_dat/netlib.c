#include "hpl_dat/netlib.h"

#include <stdlib.h>
#include <string.h>

/* Where only blanks are left, the previous word stays. */
static void scan_word(struct netlib *netlib, const char *cursor) {
  static const char blanks[] = " \t\n\v\f\r";
  cursor += strspn(cursor, blanks);
  if (*cursor)
    span_copy((struct span){cursor, strcspn(cursor, blanks)}, netlib->word, sizeof netlib->word);
}

struct hpl_list netlib_scan(struct netlib *netlib, struct span line, int count) {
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
