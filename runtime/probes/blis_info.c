/* Prints the version and file of the BLIS that Flopsmith is linked with, its threading unless that
   is OpenMP, then a line for each sub-configuration that it was built with: the value of
   BLIS_ARCH_TYPE that selects it, and its name.
   With --choices, it prints instead which kernels BLIS, and OpenBLAS if any, pick by themselves.
   With --library PATH, it prints what another BLIS says of its choice: see print_trials. */
#if __has_include(<blis.h>)
#include <blis.h>
#else
#include <blis/blis.h>
#endif
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Leaves no core file. An illegal instruction shows that the code is there, for another CPU. */
static void end_trial(int signal_number) {
  _exit(signal_number != SIGILL);
}

static bool selects(int id) {
  close(STDOUT_FILENO);
  close(STDERR_FILENO);
  bli_init();
  return bli_gks_query_cntx() && (int)bli_arch_query_id() == id;
}

/* BLIS names every sub-configuration, and aborts on one that it lacks. So a child tries it. A
   negative id leaves the choice to BLIS. */
static bool is_built(int id, bool (*trial)(int id)) {
  fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    char number[16];
    snprintf(number, sizeof number, "%d", id);
    unsetenv("BLIS_ARCH_TYPE");
    if (id >= 0)
      setenv("BLIS_ARCH_TYPE", number, 1);
    signal(SIGABRT, end_trial);
    signal(SIGSEGV, end_trial);
    signal(SIGILL, end_trial);
    _exit(!trial(id));
  }
  int status;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static void (*other_dgemm)(const char *, const char *, const int *, const int *, const int *,
                           const double *, const double *, const int *, const double *, const int *,
                           const double *, double *, const int *);

static bool multiplies(int id) {
  (void)id;
  const int n = 2;
  const double one = 1, a[] = {1, 1, 1, 1};
  double c[4] = {0};
  dup2(STDOUT_FILENO, STDERR_FILENO);
  other_dgemm("N", "N", &n, &n, &n, &one, a, &n, a, &n, &one, c, &n);
  return c[3] == 2;
}

/* A BLIS may export nothing but the BLAS, and each version numbers its sub-configurations anew.
   So each number is tried. What the library prints is followed by "=> NUMBER built" or "absent". */
static int print_trials(const char *path) {
  enum { MOST_IDS = 64 };
  void *library = dlopen(path, RTLD_LAZY | RTLD_DEEPBIND);
  other_dgemm = library ? dlsym(library, "dgemm_") : NULL;
  setenv("BLIS_ARCH_DEBUG", "1", 1);
  setenv("BLIS_NUM_THREADS", "1", 1);
  for (int id = -1; other_dgemm && id < MOST_IDS; id++)
    printf("=> %d %s\n", id, is_built(id, multiplies) ? "built" : "absent");
  return !other_dgemm;
}

static int print_choices(void) {
  bli_init();
  printf("BLIS %s\n", bli_arch_string(bli_arch_query_id()));
  void *openblas = dlopen("libopenblas.so.0", RTLD_LAZY);
  const char *(*core_name)(void) = openblas ? dlsym(openblas, "openblas_get_corename") : NULL;
  if (core_name)
    printf("OpenBLAS %s\n", core_name());
  return 0;
}

int main(int argc, char **argv) {
  if (argc > 2)
    return print_trials(argv[2]);
  if (argc > 1)
    return print_choices();
  Dl_info library;
  if (!dladdr(bli_arch_string(0), &library))
    return 1;
  /* The children try first, since BLIS chooses only once and they would inherit the choice. */
  bool built[BLIS_NUM_ARCHS];
  for (int id = 0; id < BLIS_NUM_ARCHS; id++)
    built[id] = is_built(id, selects);
  printf("%s\n%s\n", bli_info_get_version_str(), library.dli_fname);
  if (!bli_info_get_enable_openmp())
    printf("threading %s\n", bli_info_get_enable_pthreads() ? "pthreads" : "serial");
  for (int id = 0; id < BLIS_NUM_ARCHS; id++)
    if (built[id])
      printf("%d %s\n", id, bli_arch_string(id));
  return 0;
}
