/* Keeps every transfer moving, whichever one is being waited for. */
#include "lu/solver.h"

static bool poll_all(struct solver *solver, enum phase when_idle) {
  if (transfer_poll(&solver->swap_transfer))
    profile_charge(&solver->profile, 0, SWAP);
  bool moved = false, under_way = solver->swap_transfer.unfinished > 0;
  for (struct panel *panel = solver->panels; panel <= solver->panels + solver->depth; panel++) {
    moved |= transfer_poll(&panel->head_transfer);
    moved |= transfer_poll(&panel->lower_transfer);
    under_way |= panel->head_transfer.unfinished + panel->lower_transfer.unfinished > 0;
  }
  profile_charge(&solver->profile, 0, moved ? BROADCAST : when_idle);
  return under_way;
}

bool traffic_poll(struct solver *solver) {
  return poll_all(solver, solver->swap_transfer.unfinished > 0 ? SWAP : BROADCAST);
}

void traffic_wait(struct solver *solver, const int *messages_left, enum phase phase) {
  for (long turn = 0; *messages_left > 0; turn++) {
    poll_all(solver, phase);
    team_pause(turn);
  }
}

void traffic_drain(struct solver *solver) {
  for (long turn = 0; poll_all(solver, WAITING); turn++)
    team_pause(turn);
}
