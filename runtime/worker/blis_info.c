/* Prints the version and file of the BLIS that Flopsmith is linked with, its threading unless that
   is OpenMP, then a line for each sub-configuration that it was built with: the value of
   BLIS_ARCH_TYPE that selects it, and its name.
   With --choices, it prints instead which kernels BLIS, and OpenBLAS if any, pick by themselves. */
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

/* BLIS names every sub-configuration, and aborts on one that it lacks. So a child tries it. */
static bool is_built(int id) {
  const pid_t child = fork();
  if (child == 0) {
    char number[16];
    snprintf(number, sizeof number, "%d", id);
    setenv("BLIS_ARCH_TYPE", number, 1);
    signal(SIGABRT, end_trial);
    signal(SIGSEGV, end_trial);
    signal(SIGILL, end_trial);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    bli_init();
    _exit(!bli_gks_query_cntx() || (int)bli_arch_query_id() != id);
  }
  int status;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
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
  (void)argv;
  if (argc > 1)
    return print_choices();
  Dl_info library;
  if (!dladdr(bli_arch_string(0), &library))
    return 1;
  /* Before BLIS starts here, since it chooses only once. */
  bool built[BLIS_NUM_ARCHS];
  for (int id = 0; id < BLIS_NUM_ARCHS; id++)
    built[id] = is_built(id);
  printf("%s\n%s\n", bli_info_get_version_str(), library.dli_fname);
  if (!bli_info_get_enable_openmp())
    printf("threading %s\n", bli_info_get_enable_pthreads() ? "pthreads" : "serial");
  for (int id = 0; id < BLIS_NUM_ARCHS; id++)
    if (built[id])
      printf("%d %s\n", id, bli_arch_string(id));
  return 0;
}
