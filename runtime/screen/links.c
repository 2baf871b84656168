/* Ping-pong between two nodes, for `screen`. Ranks that are given the same pair=NUMBER play each
   other, and all pairs of a launch start together. Figures: GB/s one way, and microseconds. */
#include "benchmarks/beff/payload.h"
#include "worker/protocol.h"

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONG_BYTES = 2 << 20, SHORT_BYTES = 8 };
enum tag { TAG_TIMED, TAG_CHECKED, TAG_DONE };

static const double SAMPLE_SECONDS = 0.02;

struct link {
  MPI_Comm pair;
  unsigned char *out, *in;
};

static void round_trip(const struct link *link, int bytes, enum tag tag) {
  MPI_Send(link->out, bytes, MPI_BYTE, 1, (int)tag, link->pair);
  MPI_Recv(link->in, bytes, MPI_BYTE, 1, MPI_ANY_TAG, link->pair, MPI_STATUS_IGNORE);
}

/* A timed message is answered from an untouched buffer, as the caller's is; a checked one comes
   back itself. */
static void answer(const struct link *link) {
  MPI_Status status;
  do {
    int bytes;
    MPI_Recv(link->in, LONG_BYTES, MPI_BYTE, 0, MPI_ANY_TAG, link->pair, &status);
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    MPI_Send(status.MPI_TAG == TAG_CHECKED ? link->in : link->out, bytes, MPI_BYTE, 0, 0,
             link->pair);
  } while (status.MPI_TAG != TAG_DONE);
}

static double one_way_seconds(const struct link *link, int bytes) {
  const double start = MPI_Wtime();
  double seconds;
  int64_t trips = 0;
  do {
    round_trip(link, bytes, TAG_TIMED);
    trips++;
    seconds = MPI_Wtime() - start;
  } while (seconds < SAMPLE_SECONDS);
  return seconds / 2 / (double)trips;
}

static enum verdict lead(const struct link *link, struct error *error) {
  const uint64_t key = (uint64_t)argument_integer("seed");
  /* This also makes the connection and touches the buffers. */
  round_trip(link, LONG_BYTES, TAG_CHECKED);
  int64_t wrong = payload_errors(link->in, LONG_BYTES, key);
  for (int64_t sample = argument_integer("samples"); sample > 0; sample--) {
    report_rate(0, LONG_BYTES / one_way_seconds(link, LONG_BYTES) / 1e9);
    wrong += payload_errors(link->in, LONG_BYTES, key);
    report_rate(1, one_way_seconds(link, SHORT_BYTES) * 1e6);
  }
  round_trip(link, 0, TAG_DONE);
  return report_check("wrong_words", (double)wrong, 0, error);
}

static enum verdict play(MPI_Comm pair, struct error *error) {
  const struct link link = {pair, malloc(LONG_BYTES), calloc(LONG_BYTES, 1)};
  enum verdict verdict = VERDICT_OK;
  int rank, ranks;
  MPI_Comm_rank(pair, &rank);
  MPI_Comm_size(pair, &ranks);
  if (!link.out || !link.in || ranks != 2) {
    error_set(error, "%s", ranks == 2 ? "out of memory" : "a pair needs two ranks");
    verdict = VERDICT_UNUSABLE;
    goto done;
  }
  payload_fill(link.out, LONG_BYTES, (uint64_t)argument_integer("seed"));
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0)
    verdict = lead(&link, error);
  else
    answer(&link);
done:
  free(link.out);
  free(link.in);
  return verdict;
}

int main(int argc, char **argv) {
  arguments_keep(argv);
  MPI_Init(&argc, &argv);
  MPI_Comm pair;
  MPI_Comm_split(MPI_COMM_WORLD, (int)argument_integer("pair"), 0, &pair);
  struct error error;
  const enum verdict verdict = play(pair, &error);
  /* Another pair may hang, and MPI_Finalize with it. */
  fflush(stdout);
  if (verdict != VERDICT_OK) {
    fprintf(stderr, "%s\n", error.message);
    return (int)verdict;
  }
  MPI_Comm_free(&pair);
  MPI_Finalize();
  return 0;
}
