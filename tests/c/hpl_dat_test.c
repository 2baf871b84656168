/* The HPL.dat reader under the sanitizers, on generated files. Its messages are tested in Lua. */
#include "hpl_dat/hpl_dat.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define PICK(choices) ((choices)[below(sizeof(choices) / sizeof *(choices))])

/* A generated file, with the integers of lines 4 to 31 in the order written. */
struct sample {
  char text[1 << 15];
  size_t size;
  int64_t integers[256];
  int integer_count;
  bool untidy;
};

static unsigned short seed[3];

static int reseed(void **state) {
  (void)state;
  memcpy(seed, (unsigned short[3]){1, 2, 3}, sizeof seed);
  return 0;
}

static size_t below(size_t limit) {
  return (size_t)nrand48(seed) % limit;
}

static void put(struct sample *sample, const char *text) {
  memcpy(sample->text + sample->size, text, strlen(text));
  sample->size += strlen(text);
}

static void put_integers(struct sample *sample, int count, int low, int high) {
  static const char *const gaps[] = {" ", "\t", "   ", " \t", "\xC2\xA0"};
  static const char *const endings[] = {"\n", "\r\n", " \n", "\t# a note\r\n", "   Ns (>= 1)\n"};
  for (int i = 0; i < count; i++) {
    if (sample->untidy && (i > 0 || below(2)))
      put(sample, PICK(gaps));
    else if (i > 0)
      put(sample, " ");
    int64_t value = low + (int64_t)below((size_t)high - (size_t)low + 1);
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, value);
    put(sample, digits);
    sample->integers[sample->integer_count++] = value;
  }
  put(sample, PICK(endings));
}

static int put_list(struct sample *sample, int low, int high) {
  int count = 1 + (int)below(HPL_DAT_MAX_VALUES);
  put_integers(sample, 1, count, count);
  put_integers(sample, count, low, high);
  return count;
}

static void generate(struct sample *sample, bool untidy) {
  sample->size = sample->integer_count = 0;
  sample->untidy = untidy;
  put(sample, untidy ? "\xEF\xBB\xBF" : "");
  put(sample, "Größe\n\nHPL.out name\n");
  put_integers(sample, 1, 6, 8);
  put_list(sample, 1, INT32_MAX);
  put_list(sample, 1, 2000);
  put_integers(sample, 1, 0, 1);
  put_integers(sample, put_list(sample, 1, 999), 1, 999);
  put(sample, "16.0\n");
  static const int lists[][2] = {{0, 2}, {1, 64}, {2, 9}, {0, 2}, {0, 5}, {0, 12}};
  for (int i = 0; i < 6; i++)
    put_list(sample, lists[i][0], lists[i][1]);
  static const int singles[][2] = {{0, 2}, {0, 999}, {0, 1}, {0, 1}, {0, 1}, {1, 64}};
  for (int i = 0; i < 6; i++)
    put_integers(sample, 1, singles[i][0], singles[i][1]);
}

/* An exact copy on the heap, so that the sanitizer sees a read past the end. */
static int parse(const struct sample *sample, struct hpl_dat *dat, struct error *error) {
  char *copy = malloc(sample->size > 0 ? sample->size : 1);
  assert_non_null(copy);
  memcpy(copy, sample->text, sample->size);
  int status = hpl_dat_parse(copy, sample->size, dat, error);
  free(copy);
  return status;
}

static void expect_list(const int64_t **next, const struct hpl_list *list) {
  assert_memory_equal(*next, list->values, (size_t)list->count * sizeof **next);
  *next += list->count;
}

static void expect_counted(const int64_t **next, const struct hpl_list *list) {
  assert_int_equal(*(*next)++, list->count);
  expect_list(next, list);
}

static void expect_values_of(const struct sample *sample, const struct hpl_dat *dat) {
  assert_string_equal(dat->title, "Größe");
  assert_string_equal(dat->output_file, "HPL.out");
  assert_true(dat->threshold == 16.0);
  const int64_t *next = sample->integers;
  assert_int_equal(*next++, dat->device);
  expect_counted(&next, &dat->n);
  expect_counted(&next, &dat->nb);
  assert_int_equal(*next++, dat->pmap);
  expect_counted(&next, &dat->p);
  expect_list(&next, &dat->q);
  const struct hpl_list *lists[] = {&dat->pfact, &dat->nbmin, &dat->ndiv,
                                    &dat->rfact, &dat->bcast, &dat->depth};
  for (int i = 0; i < 6; i++)
    expect_counted(&next, lists[i]);
  int64_t singles[] = {dat->swap, dat->swap_threshold, dat->l1, dat->u, dat->equil, dat->align};
  assert_memory_equal(next, singles, sizeof singles);
}

static void tidy_files_give_their_values_without_warnings(void **state) {
  (void)state;
  static struct sample sample;
  struct hpl_dat dat;
  struct error error;
  for (int round = 0; round < 300; round++) {
    generate(&sample, false);
    assert_int_equal(parse(&sample, &dat, &error), 0);
    expect_values_of(&sample, &dat);
    assert_int_equal(dat.warning_count, 0);
  }
}

static void spacing_never_changes_the_values(void **state) {
  (void)state;
  static struct sample sample;
  struct hpl_dat dat;
  struct error error;
  for (int round = 0; round < 300; round++) {
    generate(&sample, true);
    sample.size -= below(2); /* with and without the last newline */
    assert_int_equal(parse(&sample, &dat, &error), 0);
    expect_values_of(&sample, &dat);
  }
}

static void a_file_cut_before_its_last_line_is_refused(void **state) {
  (void)state;
  static struct sample sample;
  struct hpl_dat dat;
  struct error error;
  generate(&sample, true);
  const char *last_break = memrchr(sample.text, '\n', sample.size - 1);
  for (size_t size = 0; sample.text + size <= last_break + 1; size++) {
    sample.size = size;
    assert_int_equal(parse(&sample, &dat, &error), -1);
  }
}

static void damage(struct sample *sample) {
  static const char *const scraps[] = {
      "\n", "\r", "-", "0", ",000", "e9", "99999999999999999999999", "nan", "%s%n", "\xC2", " 7 "};
  size_t at = below(sample->size);
  if (below(3) == 0) {
    sample->text[at] = (char)below(256);
    return;
  }
  const char *scrap = PICK(scraps);
  size_t size = strlen(scrap);
  for (int repeats = below(8) ? 1 : 150; repeats > 0; repeats--) {
    memmove(sample->text + at + size, sample->text + at, sample->size - at);
    memcpy(sample->text + at, scrap, size);
    sample->size += size;
  }
}

static void expect_within(const struct hpl_list *list, int64_t low, int64_t high) {
  assert_in_range(list->count, 1, HPL_DAT_MAX_VALUES);
  for (int i = 0; i < list->count; i++)
    assert_in_range(list->values[i], low, high);
}

static void expect_runnable(const struct hpl_dat *dat) {
  const struct hpl_list *positive[] = {&dat->nb, &dat->p, &dat->q, &dat->nbmin};
  for (int i = 0; i < 4; i++)
    expect_within(positive[i], 1, INT32_MAX);
  expect_within(&dat->n, 0, INT32_MAX);
  expect_within(&dat->ndiv, 2, INT32_MAX);
  expect_within(&dat->depth, 0, INT32_MAX);
  expect_within(&dat->pfact, 0, 2);
  expect_within(&dat->rfact, 0, 2);
  expect_within(&dat->bcast, 0, 5);
  assert_int_equal(dat->p.count, dat->q.count);
  assert_in_range(dat->swap, 0, 2);
  assert_in_range(dat->align, 1, INT32_MAX);
}

static void damaged_files_are_runnable_or_refused_with_a_line(void **state) {
  (void)state;
  static struct sample sample;
  struct hpl_dat dat;
  struct error error;
  int accepted = 0, rounds = 5000;
  for (int round = 0; round < rounds; round++) {
    generate(&sample, below(2));
    for (size_t harms = 1 + below(4); harms > 0; harms--)
      damage(&sample);
    if (parse(&sample, &dat, &error) == 0) {
      expect_runnable(&dat);
      accepted++;
    } else {
      assert_memory_equal(error.message, "line ", 5);
      assert_in_range(strtol(error.message + 5, NULL, 10), 1, 31);
    }
  }
  assert_in_range(accepted, rounds / 20, rounds - rounds / 20);
}

static void a_file_that_cannot_be_read_is_named(void **state) {
  (void)state;
  struct hpl_dat dat;
  struct error error;
  assert_int_equal(hpl_dat_read("/", &dat, &error), -1);
  assert_string_equal(error.message, "/: Is a directory");
  assert_int_equal(hpl_dat_read("/dev/null", &dat, &error), -1);
  assert_string_equal(error.message, "/dev/null line 1: the file is empty");
  assert_int_equal(hpl_dat_read("/dev/zero", &dat, &error), -1);
  assert_non_null(strstr(error.message, "larger than 1 MiB"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_setup(tidy_files_give_their_values_without_warnings, reseed),
      cmocka_unit_test_setup(spacing_never_changes_the_values, reseed),
      cmocka_unit_test_setup(a_file_cut_before_its_last_line_is_refused, reseed),
      cmocka_unit_test_setup(damaged_files_are_runnable_or_refused_with_a_line, reseed),
      cmocka_unit_test(a_file_that_cannot_be_read_is_named),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
