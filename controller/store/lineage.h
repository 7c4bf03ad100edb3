/* What a store knows of itself: how far it has got, and who is in control. */
#pragma once

#include "controller/store/database.h"

/* A store that has neither yet gives zeroes. The reign is for free(). */
struct position lineage_position(struct database *database);
struct reign *lineage_reign(struct database *database);

void lineage_put_position(struct database *database, struct position position);
void lineage_put_reign(struct database *database, const struct reign *reign);

/* For control that is taken without anybody's word: an epoch beyond all that may have been used
 * since `known`. Epochs rise more slowly than the clock's milliseconds. */
uint64_t epoch_far_ahead(uint64_t known);
