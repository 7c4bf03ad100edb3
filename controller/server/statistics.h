/* The counters of sdiag and monitoring. They are the daemon's, and outlast a change of settings. */
#pragma once

#include "controller/core/core.h"
#include "controller/server/incoming.h"

struct statistics {
    int64_t since, began;
    uint64_t clock_us;
    struct work_counts work;
    struct histogram requests;
    struct counted *by_type, *by_user;
};

struct server;

struct statistics statistics_new(void);
void statistics_release(struct statistics *statistics);

/* Before work is counted: begins a new day's counters if it is time. */
void statistics_advance(struct server *server, struct instant now);
void statistics_count_request(struct statistics *statistics, const struct incoming *request,
                              int64_t duration_us);

bool statistics_takes(const struct wire_type *type);
int statistics_ask(struct server *server, const struct incoming *request, struct error *error);
