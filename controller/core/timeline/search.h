/* Finds the first time at which the timeline has room for a job. It changes nothing. */
#pragma once

#include "controller/core/timeline/outlook.h"

struct opening {
    int64_t start, end;
    struct fit fit; /* in the scratch arena, and good until the timeline is next looked at */
};

/* False if there is none that starts from `from` to before `before`. */
bool search_opening(struct core *core, const struct wish *wish, int64_t from, int64_t before,
                    struct opening *out);
