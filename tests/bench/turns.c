/* Preloaded into several programs, this makes them take turns on the machine, so that its changes
   of pace fall on all alike. Of each N half seconds, TURN=FIRST+COUNT/N lets a process run in
   COUNT, and gives it clocks that only run while it does. */
#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { NANO = 1000000000, TURN = NANO / 2 };

static int64_t own_start, own_length = TURN, period = TURN;

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (int64_t)time.tv_sec * NANO + time.tv_nsec;
}

static double own_seconds(void) {
  const int64_t time = now() - own_start, into_period = time % period;
  const int64_t turns = time / period;
  return (double)(turns * own_length + (into_period < own_length ? into_period : own_length)) /
         NANO;
}

double MPI_Wtime(void) {
  return own_seconds();
}

double omp_get_wtime(void) {
  return own_seconds();
}

static void send_each_period(int number, int64_t first) {
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
  const struct itimerspec times = {{period / NANO, period % NANO}, {first / NANO, first % NANO}};
  timer_t timer;
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) ||
      timer_settime(timer, TIMER_ABSTIME, &times, NULL))
    abort();
}

/* A timer whose signal is ignored is not armed again. */
static void carry_on(int number) {
  (void)number;
}

__attribute__((constructor)) static void take_turns(void) {
  const char *turn = getenv("TURN");
  /* Timers do not survive taskset's exec, and a stop would. */
  if (!turn || strcmp(program_invocation_short_name, "taskset") == 0)
    return;
  char *rest;
  own_start = TURN * strtol(turn, &rest, 10);
  own_length = TURN * strtol(rest + 1, &rest, 10);
  period = TURN * strtol(rest + 1, NULL, 10);
  const int64_t first = ((now() - own_start) / period + 1) * period + own_start;
  clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){first / NANO, first % NANO},
                  NULL);
  if (period > own_length) {
    sigaction(SIGCONT, &(struct sigaction){.sa_handler = carry_on, .sa_flags = SA_RESTART}, NULL);
    send_each_period(SIGSTOP, first + own_length);
    send_each_period(SIGCONT, first + period);
  }
}
