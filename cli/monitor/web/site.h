/* What sluice web serves, apart from HTTP: a table of routes, and what they draw on. */
#pragma once

#include "cli/monitor/mirror.h"
#include "cli/monitor/web/fields.h"
#include "cli/monitor/web/samples.h"

enum { MAX_PARAMETERS = 5, MAX_PARAMETER_BYTES = 256 };

/* The values of a route's parameters, in its order. One that was not given is empty. */
struct parameters {
    char values[MAX_PARAMETERS][MAX_PARAMETER_BYTES + 1];
};

struct site {
    struct picture *picture;
    struct samples samples;
};

/* Drawn from memory, on the loop's thread. */
typedef json_t *site_view(struct site *site, const struct parameters *given, struct error *error);
/* Asked of the controller, on a clerk's thread. */
typedef json_t *site_lookup(struct client *client, const struct parameters *given,
                            struct error *error);

site_view view_summary, view_nodes, view_node, view_jobs, view_samples, view_timeline;
site_lookup look_up_job, look_up_why, look_up_shares, look_up_usage;

/* In Prometheus's text format. */
void metrics_write(const struct picture *picture, struct buffer *out);

json_t *json_seen_job(const struct seen_job *job, int64_t now);
json_t *json_event(const struct event *event);
json_t *json_of_load(struct load load);
