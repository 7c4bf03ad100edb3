/* Answers from the store. Each is one short transaction, and what it returns is in the arena. */
#pragma once

#include "broker/local/access.h"
#include "controller/store/audience.h"
#include "controller/store/database.h"

/* A page ends with the row that takes it past this size. */
enum { HISTORY_PAGE_BYTES = 1 << 20 };

/* Fills in the page's jobs, steps and next. */
int history_jobs(struct database *database, const struct history_query *query,
                 const struct audience *audience, struct arena *arena, struct job_page *out,
                 struct error *error);

int history_script(struct database *database, const struct job_script_query *query,
                   const struct sender *sender, struct arena *arena, struct job_script *out,
                   struct error *error);

int history_events(struct database *database, const struct event_replay *replay,
                   struct arena *arena, struct events *out, struct error *error);
