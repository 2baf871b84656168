#include "benchmarks/ptrans/fpga_blocks.h"

#include <stdlib.h>

struct deal {
  struct blocks kept;
  int64_t side, dealt;
  int card, cards;
};

/* A round gives each card two blocks, and two that follow each other go to partners. */
static void deal_next(struct deal *deal, int row, int column) {
  const int turn = (int)(deal->dealt++ % (2 * (int64_t)deal->cards)), paired = deal->cards / 2 * 2;
  if ((turn < 2 * paired ? turn % paired : paired) == deal->card)
    deal->kept.shares[deal->kept.count++] =
        (struct share){row, column, deal->side, deal->side, deal->side};
}

/* Off the diagonal, a card so has the same blocks of A as of C. */
struct blocks blocks_of_card(const struct grid *grid, int card, int cards) {
  const size_t most = (size_t)grid->p * grid->q / cards + 2;
  struct deal deal = {{calloc(most, sizeof(struct share)), 0}, grid->nb, 0, card, cards};
  if (!deal.kept.shares)
    return deal.kept;
  for (int i = 0; i < grid->p; i++)
    for (int j = 0; j < i; j++) {
      deal_next(&deal, i, j);
      deal_next(&deal, j, i);
    }
  for (int i = 0; i < grid->p; i++)
    deal_next(&deal, i, i);
  return deal.kept;
}
