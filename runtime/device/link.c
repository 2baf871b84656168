/* The host strategy: device to host, MPI, host to device. Ranges are mapped, so a device with its
   own memory copies through the driver's buffers, and one that shares the host's copies nothing. */
#include "device/link.h"

#include <stdlib.h>
#include <string.h>

enum { TAG = 7301, PIECE_BYTES = 1 << 30 /* MPI counts in an int */ };

struct mapping {
  struct link_message message;
  bool receives;
  char *host;
  cl_event event;
};

static int piece_bytes(size_t bytes, size_t done) {
  return bytes - done < PIECE_BYTES ? (int)(bytes - done) : PIECE_BYTES;
}

/* The host waits for the last transfer first, so that it sleeps only once. */
static int end_transfers(struct device *device, struct mapping *mappings, int count) {
  for (struct mapping *m = mappings + count; m-- > mappings; m->event = NULL)
    if (m->event)
      device_end_transfer(device, m->event);
  return device_failed(device) ? -1 : 0;
}

static int map(struct device *device, int queue, struct mapping *mappings, int count) {
  for (struct mapping *m = mappings; m < mappings + count && !device_failed(device); m++) {
    const struct device_range range = m->message.range;
    const cl_map_flags flags = m->receives ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_READ;
    cl_int code;
    m->host = clEnqueueMapBuffer(device->queues[queue], range.buffer, CL_FALSE, flags, range.offset,
                                 range.bytes, 0, NULL, &m->event, &code);
    device_check(device, code, "mapping a message");
  }
  return end_transfers(device, mappings, count);
}

static int unmap(struct device *device, int queue, struct mapping *mappings, int count) {
  for (struct mapping *m = mappings; m < mappings + count && m->host; m++)
    device_check(device,
                 clEnqueueUnmapMemObject(device->queues[queue], m->message.range.buffer, m->host, 0,
                                         NULL, &m->event),
                 "unmapping a message");
  return end_transfers(device, mappings, count);
}

static void transmit(struct device *device, MPI_Comm ranks, const struct mapping *mappings,
                     int count) {
  size_t most = 1;
  for (int i = 0; i < count; i++)
    most += mappings[i].message.range.bytes / PIECE_BYTES + 1;
  MPI_Request *requests = (MPI_Request *)malloc(most * sizeof(MPI_Request));
  if (!requests) {
    device_fail(device, VERDICT_MEMORY, "out of memory");
    return;
  }
  int posted = 0;
  for (const struct mapping *m = mappings; m < mappings + count; m++)
    for (size_t done = 0; done < m->message.range.bytes; done += PIECE_BYTES) {
      const int bytes = piece_bytes(m->message.range.bytes, done), peer = m->message.peer;
      if (m->receives)
        MPI_Irecv(m->host + done, bytes, MPI_BYTE, peer, TAG, ranks, &requests[posted++]);
      else
        MPI_Isend(m->host + done, bytes, MPI_BYTE, peer, TAG, ranks, &requests[posted++]);
    }
  for (int index = 0; index < posted; index++)
    MPI_Wait(&requests[index], MPI_STATUS_IGNORE);
  free((void *)requests);
}

static int exchange(struct device *device, int queue, MPI_Comm ranks,
                    const struct link_message *sends, int send_count,
                    const struct link_message *receives, int receive_count) {
  struct mapping *mappings = calloc(send_count + receive_count + 1, sizeof *mappings);
  if (!mappings)
    return device_fail(device, VERDICT_MEMORY, "out of memory");
  int count = 0;
  for (int i = 0; i < receive_count + send_count; i++) {
    const struct link_message message = i < receive_count ? receives[i] : sends[i - receive_count];
    if (message.range.bytes > 0 && message.peer != MPI_PROC_NULL)
      mappings[count++] = (struct mapping){.message = message, .receives = i < receive_count};
  }
  if (map(device, queue, mappings, count) == 0)
    transmit(device, ranks, mappings, count);
  const int status = unmap(device, queue, mappings, count);
  free(mappings);
  return status;
}

static int broadcast(struct device *device, int queue, MPI_Comm ranks, struct device_range range,
                     int root) {
  int rank;
  MPI_Comm_rank(ranks, &rank);
  struct mapping mapping = {.message = {range, root}, .receives = rank != root};
  const int count = range.bytes > 0;
  if (map(device, queue, &mapping, count) == 0)
    for (size_t done = 0; done < range.bytes; done += PIECE_BYTES)
      MPI_Bcast(mapping.host + done, piece_bytes(range.bytes, done), MPI_BYTE, root, ranks);
  return unmap(device, queue, &mapping, count);
}

static void run_all(struct device *device, const struct link_kernel *kernels, int count) {
  for (int i = 0; i < count; i++)
    link_launch(device, &kernels[i]);
  device_seconds(device);
}

static struct link_message part_of(struct link_message message, int round, int rounds) {
  message.range.bytes /= rounds;
  message.range.offset += round * message.range.bytes;
  return message;
}

static double stream(struct device *device, MPI_Comm ranks, const struct link_kernel *senders,
                     const struct link_kernel *receivers, int count, int rounds) {
  struct link_message sends[DEVICE_MAX_QUEUES], receives[DEVICE_MAX_QUEUES];
  run_all(device, senders, count);
  const double start = MPI_Wtime();
  for (int round = 0; round < rounds && !device_failed(device); round++) {
    for (int i = 0; i < count; i++) {
      sends[i] = part_of(senders[i].message, round, rounds);
      receives[i] = part_of(receivers[i].message, round, rounds);
    }
    exchange(device, 0, ranks, sends, count, receives, count);
  }
  const double seconds = MPI_Wtime() - start;
  run_all(device, receivers, count);
  return seconds;
}

const struct link link_host = {exchange, broadcast, stream};

const struct link *link_find(struct device *device, const char *name) {
  if (strcmp(name, "host") == 0)
    return &link_host;
  device_fail(device, VERDICT_UNUSABLE, "there is no communication strategy %s", name);
  return NULL;
}

int link_launch(struct device *device, const struct link_kernel *kernel) {
  size_t count = 0;
  while (count < LINK_MOST_ARGUMENTS && kernel->arguments[count].bytes > 0)
    count++;
  return device_launch(device, kernel->queue, kernel->kernel, grid_1d(1, 1), kernel->arguments,
                       count);
}
