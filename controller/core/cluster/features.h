/* The nodes' features, and the expressions of --constraint. */
#pragma once

#include "controller/core/state.h"

/* At least so many of the job's nodes must be among these: gpu*2. */
struct quota {
    hwloc_bitmap_t nodes;
    uint32_t count;
};

struct constraint {
    hwloc_bitmap_t nodes;         /* those that the job may use */
    hwloc_bitmap_t *alternatives; /* all its nodes must be within one of these: [rack1|rack2] */
    size_t alternative_count;
    struct quota *quotas;
    size_t quota_count;
};

void features_add_node(struct core *core, const struct live_node *node);
void features_release(struct core *core);

/* No text allows all nodes. The constraint needs releasing after a failure too. */
int constraint_parse(struct core *core, const char *text, struct constraint *out,
                     struct error *error);
void constraint_release(struct constraint *constraint);
