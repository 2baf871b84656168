/* One large product, then the CPUs that each thread of the process may use. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int,
                 double, double *, int);

int main(void) {
  enum { N = 1000 };
  static double a[N * N], c[N * N];
  cblas_dgemm(102, 111, 111, N, N, N, 1, a, N, a, N, 0, c, N);
  DIR *tasks = opendir("/proc/self/task");
  for (struct dirent *task; (task = readdir(tasks));) {
    char path[300], line[200];
    snprintf(path, sizeof path, "/proc/self/task/%s/status", task->d_name);
    FILE *status = task->d_name[0] == '.' ? NULL : fopen(path, "r");
    while (status && fgets(line, sizeof line, status))
      if (!strncmp(line, "Cpus_allowed_list", 17))
        fputs(line, stdout);
  }
}
