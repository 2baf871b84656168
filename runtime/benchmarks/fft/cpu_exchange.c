#include "benchmarks/fft/cpu_exchange.h"

#include <mpi.h>
#include <string.h>

/* Pieces are whole multiples of this many numbers. MPI counts such runs, which fit an int. */
enum { RUN = 8 };

static int64_t piece_size(const struct signal *signal, struct pieces array) {
  return signal->count / array.rows / signal->ranks;
}

/* One rank's piece of every row; the next rank's follows it. */
static MPI_Datatype share_type(const struct signal *signal, struct pieces array) {
  const int64_t piece = piece_size(signal, array);
  const MPI_Aint bytes = piece * (MPI_Aint)sizeof(struct number);
  MPI_Datatype run, rows, share;
  MPI_Type_contiguous(2 * RUN, MPI_DOUBLE, &run);
  MPI_Type_create_hvector((int)array.rows, (int)(piece / RUN), bytes * signal->ranks, run, &rows);
  MPI_Type_create_resized(rows, 0, bytes, &share);
  MPI_Type_commit(&share);
  MPI_Type_free(&rows);
  MPI_Type_free(&run);
  return share;
}

/* Where number i of this rank's own share is. */
static struct number *own_number(const struct signal *signal, struct pieces array, int64_t i) {
  const int64_t piece = piece_size(signal, array);
  return array.data + (i / piece * signal->ranks + signal->rank) * piece + i % piece;
}

/* MPI would copy it through a buffer, and with one thread. */
static void copy_own_share(const struct signal *signal, struct pieces from, struct pieces to) {
  const int64_t piece = piece_size(signal, from.rows > to.rows ? from : to);
#pragma omp parallel for schedule(static)
  for (int64_t i = 0; i < signal->count / signal->ranks; i += piece)
    memcpy(own_number(signal, to, i), own_number(signal, from, i), piece * sizeof(struct number));
}

void exchange(const struct signal *signal, bool pairwise, struct pieces from, struct pieces to) {
  MPI_Datatype sent = share_type(signal, from), received = share_type(signal, to);
  if (pairwise) {
    copy_own_share(signal, from, to);
    for (int step = 1; step < signal->ranks; step++) {
      const int other = signal->rank ^ step;
      MPI_Sendrecv(from.data + other * piece_size(signal, from), 1, sent, other, 0,
                   to.data + other * piece_size(signal, to), 1, received, other, 0, MPI_COMM_WORLD,
                   MPI_STATUS_IGNORE);
    }
  } else {
    MPI_Alltoall(from.data, 1, sent, to.data, 1, received, MPI_COMM_WORLD);
  }
  MPI_Type_free(&sent);
  MPI_Type_free(&received);
}
