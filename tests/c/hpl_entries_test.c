#include "lu/entries.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static double entry_at(long height, long row, long column) {
  double value;
  entries_fill(height, (struct range){row, row + 1}, (struct range){column, column + 1}, &value);
  return value;
}

static void starts_with_the_entries_of_hpl(void **state) {
  (void)state;
  assert_true(entry_at(1000, 0, 0) == -5.1599441937666413e-05);
  assert_true(entry_at(1000, 1, 0) == 0.38413122531282284);
  assert_true(entry_at(1000, 2, 0) == 0.44368366759894268);
}

static void gives_any_part_as_stepping_down_the_columns_does(void **state) {
  (void)state;
  enum { HEIGHT = 37, WIDTH = 700, TOP = 5, LEFT = 91 };
  static double part[HEIGHT - TOP][WIDTH - LEFT];
  entries_fill(HEIGHT, (struct range){TOP, HEIGHT}, (struct range){LEFT, WIDTH}, &part[0][0]);
  uint64_t x = 100;
  for (int column = 0; column < WIDTH; column++)
    for (int row = 0; row < HEIGHT; row++) {
      x = x * UINT64_C(6364136223846793005) + 1;
      if (row >= TOP && column >= LEFT)
        assert_true(part[row - TOP][column - LEFT] == 0.5 - (double)x * 0x1p-64);
    }
}

static void jumps_further_than_32_bits(void **state) {
  (void)state;
  const long height = 3000000;
  double columns[2];
  entries_fill(height, (struct range){7, 8}, (struct range){1431, 1433}, columns);
  assert_true(columns[1] == entry_at(height, 7, 1432));
  assert_true(columns[1] != entry_at(1, (7 + 1432 * height) % (1L << 32), 0));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(starts_with_the_entries_of_hpl),
      cmocka_unit_test(gives_any_part_as_stepping_down_the_columns_does),
      cmocka_unit_test(jumps_further_than_32_bits),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
