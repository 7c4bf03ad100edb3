/* Answers for sreport. Each page is one short transaction, and what it returns is in the arena. */
#pragma once

#include "controller/store/audience.h"
#include "controller/store/database.h"

int reports_use(struct database *database, const struct use_query *query,
                const struct audience *audience, int64_t now, struct arena *arena,
                struct use_page *out, struct error *error);

/* Fills in the page's periods and next. */
int reports_periods(struct database *database, const struct period_query *query,
                    const struct audience *audience, struct arena *arena, struct period_page *out,
                    struct error *error);
