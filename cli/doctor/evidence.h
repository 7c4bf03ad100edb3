/* All that sluice doctor asks of the cluster, before anything is judged. */
#pragma once

#include "cli/command/options.h"

enum { CONTROLLERS = 2 }; /* the primary, and the standby */

/* A reply, or why there is none. */
#define ANSWER(type)              \
    struct {                      \
        const struct type *reply; \
        struct error error;       \
    }

struct evidence {
    ANSWER(controller_status) controllers[CONTROLLERS];
    bool has_door, is_remote;               /* the second on a user's own machine */
    const struct controller_status *leader; /* if NULL, nothing below was asked */

    ANSWER(metrics) metrics;
    ANSWER(node_page) nodes;
    ANSWER(link_list) links;
    ANSWER(checkup) checkup;
    struct checkup_query query;
    const char **knocks; /* for each host of the checkup, as from knock_at_nodes */
};

/* Fails only if one of the users is unknown. */
int evidence_gather(const struct word_list *users, uint32_t patience_ms, struct arena *arena,
                    struct evidence *out, struct error *error);
