#include "lu/transfer.h"

static void post_round(struct transfer *transfer) {
  const struct schedule *schedule = &transfer->schedule;
  const int round = schedule->messages[transfer->posted].round;
  for (int slot = 0; slot < SCHEDULE_ROUND_MESSAGES; slot++) {
    MPI_Request *request = &transfer->requests[slot];
    const struct message *message = &schedule->messages[transfer->posted];
    *request = MPI_REQUEST_NULL;
    if (transfer->posted == schedule->count || message->round != round)
      continue;
    transfer->posted++;
    double *start = transfer->buffer + message->rows.first * transfer->width;
    const int count = (int)length(message->rows);
    if (message->is_send)
      MPI_Isend(start, count, transfer->row, message->peer, transfer->tag, transfer->comm, request);
    else
      MPI_Irecv(start, count, transfer->row, message->peer, transfer->tag, transfer->comm, request);
  }
}

void transfer_start(struct transfer *transfer, MPI_Comm comm, int tag, double *buffer, long width) {
  const struct schedule schedule = transfer->schedule;
  *transfer = (struct transfer){.schedule = schedule,
                                .comm = comm,
                                .tag = tag,
                                .buffer = buffer,
                                .width = width,
                                .unfinished = schedule.count};
  if (schedule.count == 0)
    return;
  for (int index = 0; index < schedule.count; index++)
    transfer->unreceived += !schedule.messages[index].is_send;
  MPI_Type_contiguous((int)width, MPI_DOUBLE, &transfer->row);
  MPI_Type_commit(&transfer->row);
  post_round(transfer);
}

static bool finish_round(struct transfer *transfer) {
  for (int slot = 0, done; slot < SCHEDULE_ROUND_MESSAGES; slot++) {
    MPI_Test(&transfer->requests[slot], &done, MPI_STATUS_IGNORE);
    if (!done)
      return false;
  }
  const struct schedule *schedule = &transfer->schedule;
  for (int index = schedule->count - transfer->unfinished; index < transfer->posted; index++)
    transfer->unreceived -= !schedule->messages[index].is_send;
  transfer->unfinished = schedule->count - transfer->posted;
  return true;
}

bool transfer_poll(struct transfer *transfer) {
  const int before = transfer->unfinished;
  while (transfer->unfinished > 0 && finish_round(transfer)) {
    if (transfer->unfinished > 0)
      post_round(transfer);
    else
      MPI_Type_free(&transfer->row);
  }
  return transfer->unfinished != before;
}
