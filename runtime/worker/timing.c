#include "worker/timing.h"

#include <math.h>
#include <omp.h>

static double mean(const struct job *job, double value) {
  return job->peers.mean ? job->peers.mean(job->peers.context, value) : value;
}

int64_t time_samples(const struct job *job, int shape, double flops, repeat_function *repeat,
                     void *context) {
  int64_t total = 0, repeats = 1;
  for (int sample = 0; sample < job->samples;) {
    mean(job, 0);
    const double start = omp_get_wtime();
    repeat(context, repeats);
    const double own_seconds = omp_get_wtime() - start, seconds = mean(job, own_seconds);
    total += repeats;
    if (seconds < job->sample_seconds) {
      repeats = (int64_t)ceil((double)repeats * fmin(1.2 * job->sample_seconds / seconds, 16));
    } else {
      report_rate(shape, mean(job, flops * (double)repeats / own_seconds / 1e9));
      sample++;
    }
  }
  return total;
}
