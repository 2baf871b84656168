#include "common/free_memory.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "fake_root.h"

static void is_what_the_kernel_calls_available(void **state) {
  (void)state;
  assert_true(isinf(free_memory(root)));
  put("proc/meminfo", "MemTotal: 900 kB\nMemFree: 100 kB\nMemAvailable:     500 kB\n");
  put("proc/self/cgroup", "0::/\n");
  put("sys/fs/cgroup/memory.max", "max\n");
  assert_int_equal(free_memory(root), 512000);
}

static void obeys_the_tightest_version_2_ancestor(void **state) {
  (void)state;
  put("proc/self/cgroup", "0::/job/step\n");
  put("sys/fs/cgroup/job/step/memory.max", "9000\n");
  put("sys/fs/cgroup/job/memory.max", "5000\n");
  put("sys/fs/cgroup/job/memory.current", "1000\n");
  put("sys/fs/cgroup/job/memory.stat", "anon 700\ninactive_file 200\nactive_file 100\n");
  assert_int_equal(free_memory(root), 4300);
  put("sys/fs/cgroup/job/step/memory.high", "2000\n");
  assert_int_equal(free_memory(root), 2000);
}

static void obeys_version_1_in_a_container_that_hides_the_path(void **state) {
  (void)state;
  put("proc/self/cgroup", "5:cpu,cpuacct:/docker/1\n4:memory:/docker/1\n0::/\n");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "8000\n");
  put("sys/fs/cgroup/memory/memory.usage_in_bytes", "3000\n");
  put("sys/fs/cgroup/memory/memory.stat", "total_inactive_file 500\n");
  assert_int_equal(free_memory(root), 5500);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      IN_ROOT(is_what_the_kernel_calls_available),
      IN_ROOT(obeys_the_tightest_version_2_ancestor),
      IN_ROOT(obeys_version_1_in_a_container_that_hides_the_path),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
