/* Carries out a schedule without blocking. It moves on only while it is polled. */
#ifndef FLOPSMITH_LU_TRANSFER_H
#define FLOPSMITH_LU_TRANSFER_H

#include "lu/schedule.h"

#include <mpi.h>

struct transfer {
  struct schedule schedule;
  MPI_Comm comm;
  int tag;
  double *buffer;
  long width;
  MPI_Datatype row;                   /* counting in rows keeps MPI's int counts from overflowing */
  int posted, unfinished, unreceived; /* messages */
  MPI_Request requests[SCHEDULE_ROUND_MESSAGES];
};

/* Starts the schedule that was built in `transfer`, on rows of `width` doubles. */
void transfer_start(struct transfer *transfer, MPI_Comm comm, int tag, double *buffer, long width);

/* Returns whether any message was completed. */
bool transfer_poll(struct transfer *transfer);

#endif
