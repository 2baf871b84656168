/* Preloaded, this slows a program of one thread about ten times, as a throttled CPU would: after
   every tenth of a millisecond, a signal handler wastes a whole one. */
#include <signal.h>
#include <stddef.h>
#include <time.h>

static timer_t timer;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void steal(int signal_number) {
  (void)signal_number;
  for (const double end = now() + 1e-3; now() < end;)
    ;
  timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 100000}, NULL);
}

__attribute__((constructor)) static void start(void) {
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = steal, .sa_flags = SA_RESTART}, NULL);
  timer_create(CLOCK_MONOTONIC, NULL, &timer);
  steal(0);
}
