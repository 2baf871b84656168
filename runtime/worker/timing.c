#include "worker/timing.h"

#include "energy/energy.h"

#include <math.h>
#include <omp.h>
#include <stdio.h>

static double mean(const struct job *job, double value) {
  return job->peers.mean ? job->peers.mean(job->peers.context, value) : value;
}

/* The meter is the whole node's, so it says nothing of one among several peers. */
static void report_power(const struct job *job, int shape, double watts) {
  char name[32];
  snprintf(name, sizeof name, "watts_%d", shape + 1);
  if (watts > 0 && !job->peers.mean)
    report_fact(name, watts);
}

int64_t time_samples(const struct job *job, int shape, double flops, repeat_function *repeat,
                     void *context) {
  int64_t total = 0, repeats = 1;
  double joules = 0, metered_seconds = 0;
  struct energy_meter meter;
  energy_open(&meter, "/sys");
  for (int sample = 0; sample < job->samples;) {
    mean(job, 0);
    const double joules_before = energy_joules(&meter), start = omp_get_wtime();
    repeat(context, repeats);
    const double own_seconds = omp_get_wtime() - start, seconds = mean(job, own_seconds);
    total += repeats;
    if (seconds < job->sample_seconds) {
      repeats = (int64_t)ceil((double)repeats * fmin(1.2 * job->sample_seconds / seconds, 16));
    } else {
      joules += energy_joules(&meter) - joules_before;
      metered_seconds += own_seconds;
      report_rate(shape, mean(job, flops * (double)repeats / own_seconds / 1e9));
      sample++;
    }
  }
  energy_close(&meter);
  report_power(job, shape, joules / metered_seconds);
  return total;
}
