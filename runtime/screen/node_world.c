#include "screen/node_world.h"

#include <stdbool.h>

MPI_Comm node_world(void) {
  static MPI_Comm node;
  static bool is_made;
  if (!is_made)
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  is_made = true;
  return node;
}
