/* Fetches sums and periods from the history, all their pages in turn. */
#pragma once

#include "broker/local/client.h"
#include "schemas/values/use_sheet.h"

#define SCOPED_SHEET(name, query_) \
    OWNED(use_sheet_release) struct use_sheet name = { .query = (query_) }

/* Fills the sheet with what its query sums up. Sets `partial` if PrivateData hid some. */
int past_sum_use(struct client *client, struct use_sheet *sheet, bool *partial,
                 struct error *error);

/* One page with all that meet the window, in order of their start. */
const struct period_page *past_periods(struct client *client, int64_t since, int64_t until,
                                       struct arena *arena, struct error *error);

int64_t period_end(const struct past_period *period, int64_t now);
/* For how long both hold. */
uint64_t seconds_shared(int64_t start, int64_t end, int64_t since, int64_t until);

/* Whether two folded lists have a node in common. No list of wanted nodes allows all. */
bool nodes_meet(const char *wanted, const char *nodes);
