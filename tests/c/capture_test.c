#include "host/capture.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static char *random_bytes(size_t size) {
  char *bytes = malloc(size);
  uint64_t state = 1;
  for (size_t i = 0; i < size; i++) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    bytes[i] = (char)(state >> 56);
  }
  return bytes;
}

static struct capture capture_in_pieces(const char *bytes, size_t size, size_t piece) {
  struct capture capture = {0};
  for (size_t done = 0; done < size; done += piece)
    capture_add(&capture, bytes + done, size - done < piece ? size - done : piece);
  capture_finish(&capture);
  return capture;
}

static void keeps_everything_up_to_the_limit(void **state) {
  (void)state;
  char *bytes = random_bytes(CAPTURE_LIMIT);
  const size_t sizes[] = {1, 4096, 4097, CAPTURE_LIMIT};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    struct capture capture = capture_in_pieces(bytes, sizes[i], 1000);
    assert_int_equal(capture.size, sizes[i]);
    assert_int_equal(memcmp(capture.bytes, bytes, sizes[i]), 0);
    capture_free(&capture);
  }
  free(bytes);
}

static void keeps_head_and_tail_beyond_it_and_marks_the_cut(void **state) {
  (void)state;
  enum { HEAD = CAPTURE_LIMIT / 2, TAIL = CAPTURE_LIMIT / 2 - 64, MOST = 5 * CAPTURE_LIMIT + 3 };
  char *bytes = random_bytes(MOST);
  const size_t cases[][2] = {{CAPTURE_LIMIT + 1, 65536}, {MOST, 4099}, {MOST, MOST}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    size_t size = cases[i][0];
    struct capture capture = capture_in_pieces(bytes, size, cases[i][1]);
    assert_int_equal(capture.size, CAPTURE_LIMIT);
    assert_int_equal(memcmp(capture.bytes, bytes, HEAD), 0);
    assert_int_equal(memcmp(capture.bytes + capture.size - TAIL, bytes + size - TAIL, TAIL), 0);
    assert_non_null(memmem(capture.bytes + HEAD, 64, "left out", strlen("left out")));
    capture_free(&capture);
  }
  free(bytes);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(keeps_everything_up_to_the_limit),
      cmocka_unit_test(keeps_head_and_tail_beyond_it_and_marks_the_cut),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
