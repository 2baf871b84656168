#include "benchmarks/beff/payload.h"

#include <string.h>

void payload_fill(unsigned char *message, int64_t bytes, uint64_t key) {
  for (; bytes >= 8; bytes -= 8, message += 8, key += PAYLOAD_WORD_STRIDE)
    memcpy(message, &key, 8);
  for (int i = 0; i < bytes; i++)
    message[i] = (unsigned char)(key >> 8 * i);
}

int64_t payload_errors(const unsigned char *message, int64_t bytes, uint64_t key) {
  int64_t errors = 0;
  for (; bytes >= 8; bytes -= 8, message += 8, key += PAYLOAD_WORD_STRIDE)
    errors += memcmp(message, &key, 8) != 0;
  for (int i = 0; i < bytes; i++)
    errors += message[i] != (unsigned char)(key >> 8 * i);
  return errors;
}
