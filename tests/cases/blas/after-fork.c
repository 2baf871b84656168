/* A product in the parent, then one in a forked child, which is given five seconds. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int,
                 double, double *, int);

int main(void) {
  enum { N = 600 };
  static double a[N * N], c[N * N];
  cblas_dgemm(102, 111, 111, N, N, N, 1, a, N, a, N, 0, c, N);
  if (fork() == 0) {
    alarm(5);
    cblas_dgemm(102, 111, 111, N, N, N, 1, a, N, a, N, 0, c, N);
    _exit(0);
  }
  int status;
  wait(&status);
  puts(WIFSIGNALED(status) ? "the child hung" : "the child finished");
}
