#include "host/process.h"

#include "common/clock.h"
#include "host/interrupts.h"
#include "host/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static const double TICK_SECONDS = 0.25;

enum { OUTPUT, ERRORS, LIFELINE, CHANNELS };

/* A place for one running command. */
struct slot {
  pid_t supervisor; /* 0 while free */
  struct outcome *outcome;
  struct pollfd *channels; /* CHANNELS of them; a closed one has fd -1 */
};

struct pool {
  const struct batch *batch;
  struct slot *slots;
  struct pollfd *channels;
  size_t size;
  size_t started;
  size_t running;
  bool stopping;
};

static void close_channel(int *fd) {
  if (*fd >= 0)
    close(*fd);
  *fd = -1;
}

/* Returns 0, or the errno that kept the supervisor from starting. */
static int launch(struct slot *slot, const struct command *command) {
  int ends[CHANNELS][2] = {{-1, -1}, {-1, -1}, {-1, -1}};
  bool connected = pipe2(ends[OUTPUT], O_CLOEXEC) == 0 && pipe2(ends[ERRORS], O_CLOEXEC) == 0 &&
                   socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends[LIFELINE]) == 0;
  pid_t supervisor = connected ? fork() : -1;
  if (supervisor == 0)
    supervisor_main(command, ends[OUTPUT][1], ends[ERRORS][1], ends[LIFELINE][1]);
  int cause = supervisor < 0 ? errno : 0;
  slot->supervisor = cause ? 0 : supervisor;
  for (int channel = 0; channel < CHANNELS; channel++) {
    close_channel(&ends[channel][1]);
    if (cause)
      close_channel(&ends[channel][0]);
    else
      fcntl(ends[channel][0], F_SETFL, O_NONBLOCK);
    slot->channels[channel].fd = ends[channel][0];
  }
  return cause;
}

static void mark_unstartable(struct outcome *outcome, const struct command *command, int cause) {
  struct error reason;
  error_set(&reason, "cannot start %s: %s\n", command->argv[0], strerror(cause));
  capture_add(&outcome->errors, reason.message, strlen(reason.message));
  outcome->ending.status = ENDING_UNSTARTABLE;
}

static void start_next(struct pool *pool, struct slot *slot) {
  const struct command *command = &pool->batch->commands[pool->started];
  struct outcome *outcome = &pool->batch->outcomes[pool->started++];
  if (pool->stopping || clock_now() >= command->deadline) {
    outcome->ending.status = pool->stopping ? ENDING_INTERRUPTED : ENDING_TIMEOUT;
    return;
  }
  int cause = launch(slot, command);
  if (cause) {
    mark_unstartable(outcome, command, cause);
    return;
  }
  slot->outcome = outcome;
  pool->running++;
}

static void fill_slots(struct pool *pool) {
  for (size_t i = 0; i < pool->size; i++)
    while (!pool->slots[i].supervisor && pool->started < pool->batch->count)
      start_next(pool, &pool->slots[i]);
}

/* Tells whether more may be waiting. */
static bool read_some(struct pollfd *channel, struct capture *capture) {
  if (channel->fd < 0)
    return false;
  char buffer[1 << 16];
  ssize_t size = read(channel->fd, buffer, sizeof buffer);
  if (size > 0)
    capture_add(capture, buffer, (size_t)size);
  else if (size == 0 || errno != EAGAIN)
    close_channel(&channel->fd);
  return size == sizeof buffer;
}

static void drain(struct pollfd *channel, struct capture *capture) {
  while (read_some(channel, capture))
    ;
  close_channel(&channel->fd);
  capture_finish(capture);
}

static void finish(struct slot *slot) {
  struct outcome *outcome = slot->outcome;
  int *lifeline = &slot->channels[LIFELINE].fd;
  /* A supervisor that says nothing was killed, and took its command with it. */
  if (read(*lifeline, &outcome->ending, sizeof outcome->ending) != sizeof outcome->ending)
    outcome->ending = (struct ending){.status = ENDING_SIGNALLED, .number = SIGKILL};
  close_channel(lifeline);
  waitpid(slot->supervisor, NULL, 0);
  drain(&slot->channels[OUTPUT], &outcome->output);
  drain(&slot->channels[ERRORS], &outcome->errors);
  slot->supervisor = 0;
}

static void serve_slots(struct pool *pool, double until) {
  int milliseconds = (int)ceil(1e3 * fmax(until - clock_now(), 0));
  if (poll(pool->channels, pool->size * CHANNELS, milliseconds) <= 0)
    return;
  for (struct slot *slot = pool->slots; slot < pool->slots + pool->size; slot++) {
    if (!slot->supervisor)
      continue;
    if (slot->channels[OUTPUT].revents)
      read_some(&slot->channels[OUTPUT], &slot->outcome->output);
    if (slot->channels[ERRORS].revents)
      read_some(&slot->channels[ERRORS], &slot->outcome->errors);
    if (slot->channels[LIFELINE].revents) {
      finish(slot);
      pool->running--;
    }
  }
}

static void stop(struct pool *pool) {
  pool->stopping = true;
  for (size_t i = 0; i < pool->size; i++)
    if (pool->slots[i].supervisor)
      shutdown(pool->slots[i].channels[LIFELINE].fd, SHUT_WR);
}

static void run_pool(struct pool *pool) {
  const struct batch *batch = pool->batch;
  double next_tick = clock_now() + TICK_SECONDS;
  for (;;) {
    if (!pool->stopping && interrupts_seen())
      stop(pool);
    fill_slots(pool);
    if (pool->running == 0)
      return;
    serve_slots(pool, next_tick);
    if (clock_now() < next_tick)
      continue;
    if (!pool->stopping && batch->tick && !batch->tick(batch->context))
      stop(pool);
    next_tick = clock_now() + TICK_SECONDS;
  }
}

/* On a node with hundreds of cores, the limit on open files allows fewer commands than cores. */
static size_t pool_size(const struct batch *batch) {
  size_t size = batch->parallel < batch->count ? batch->parallel : batch->count;
  struct rlimit files;
  if (getrlimit(RLIMIT_NOFILE, &files) != 0)
    return size;
  size_t most = files.rlim_cur / CHANNELS / 2 + 1;
  return size < most ? size : most;
}

int process_run(const struct batch *batch, struct error *error) {
  struct pool pool = {.batch = batch, .size = pool_size(batch)};
  if (pool.size == 0)
    return 0;
  int result = 0;
  pool.slots = calloc(pool.size, sizeof *pool.slots);
  pool.channels = calloc(pool.size * CHANNELS, sizeof *pool.channels);
  if (!pool.slots || !pool.channels) {
    result = error_set(error, "no memory to run %zu commands at once", pool.size);
    goto done;
  }
  for (size_t i = 0; i < pool.size; i++)
    pool.slots[i].channels = &pool.channels[i * CHANNELS];
  for (size_t i = 0; i < pool.size * CHANNELS; i++)
    pool.channels[i] = (struct pollfd){.fd = -1, .events = POLLIN};
  run_pool(&pool);
done:
  free(pool.slots);
  free(pool.channels);
  return result;
}
