/* Answers a why_query from the history. It runs on the archive's thread. */
#pragma once

#include "controller/store/history.h"

int hindsight_explain(struct database *database, const struct job_ref *ref,
                      const struct audience *audience, int64_t now, struct arena *arena,
                      struct why_answer *out, struct error *error);
