/* The site's job_submit and sched plugins, as sluice-policy has loaded them. */
#pragma once

#include "controller/policy/views.h"

struct policy {
    const struct plugins_start *start;
    struct plugin_list submit;
    struct plugin *sched; /* or NULL */
};

extern struct policy site_policy;

/* Rows of the service. */
int policy_start(const void *request, void *reply, struct arena *arena, struct error *error);
int policy_vet(const void *request, void *reply, struct arena *arena, struct error *error);
int policy_begin_pass(const void *request, void *reply, struct arena *arena, struct error *error);

bool partition_admits_user(const struct partition *partition, const struct identity *user);
