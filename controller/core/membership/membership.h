/* The federation that this cluster is in. Any linked cluster may change it at any time. */
#pragma once

#include "controller/core/state.h"

/* Its members are those whose ids are confirmed: see chart.h. */
struct federation {
    const char *name; /* NULL if this cluster is in none, and then all the rest is zero */
    uint32_t own_id;
    uint64_t ids; /* bit N is set if a member has the id N; this cluster is one */
    struct federation_member {
        const char *name;     /* NULL if no member has this id */
        const char *features; /* with commas, or NULL */
        enum fed_state state;
    } members[MAX_MEMBERS + 1]; /* by id */
};

/* Never NULL. It is restored before the jobs are, and borrowed until it changes. */
const struct federation *federation_of(const struct core *core);
uint32_t federation_id_of(const struct federation *federation, const char *cluster); /* or zero */

/* Whether commands show the whole federation unless they are told otherwise. */
bool federation_is_displayed(const struct core *core);

/* No federated job is left here. If this cluster is in DRAIN+REMOVE it leaves, though not within
 * this call. */
void membership_drained(struct core *core);

/* A line for the log, if DebugFlags has Federation. */
void federation_debug(struct core *core, const char *format, ...) PRINTF_LIKE(2, 3);

void membership_init(struct core *core);
void membership_restore(struct core *core, const struct chart *chart);
void membership_release(struct core *core);
