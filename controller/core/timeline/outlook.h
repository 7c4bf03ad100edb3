/* What a job could have from a start to an end: the least that the timeline leaves in that span. */
#pragma once

#include "controller/core/timeline/timeline.h"

/* A job as the timeline sees it. */
struct wish {
    const struct shape *shape;
    uint32_t uid;
    uint32_t minutes, least_minutes; /* INFINITE32 is no limit */
    bool is_solitary;                /* it shares nodes only with some jobs */
};

struct wish wish_of(const struct run *run, const struct shape *shape);

static inline int64_t minutes_in_seconds(uint32_t minutes)
{
    return minutes == INFINITE32 ? NEVER : (int64_t)minutes * 60;
}

/* Its limit, or the end of its reservation if that comes first. */
int64_t wish_end(const struct wish *wish, int64_t start, uint32_t minutes);

struct outlook {
    struct core *core;
    const struct wish *wish;
    int64_t start, end;
    bool is_now;           /* no more than the nodes have this moment */
    bool ignores_bookings; /* with is_now: for a job that nobody waits ahead of */
    const struct fit *cap; /* if set, no more than this */
    hwloc_bitmap_t barren; /* if set, gathers the nodes that have no core to give */
};

struct outlook outlook_from(struct core *core, const struct wish *wish, int64_t start,
                            uint32_t minutes);

/* Puts the node's room among the timeline's. Returns the next start at which it may differ. */
int64_t outlook_look(const struct outlook *outlook, const struct live_node *node);

/* Its rooms are filled in as they are looked at. Only one can be in use at a time. */
struct pool outlook_pool(const struct outlook *outlook, hwloc_const_bitmap_t nodes);

/* The first start, from the outlook's on, at which there are enough for as long. */
int64_t outlook_licensed_from(const struct outlook *outlook);

/* For a run that is to start now: its licenses, and the nodes that it would rather have. */
bool outlook_fit(const struct outlook *outlook, struct run *run, hwloc_const_bitmap_t nodes,
                 struct fit *out);

/* Whether all of a fit, and the licenses, are there. */
bool outlook_holds(const struct outlook *outlook, const struct fit *fit);

/* The most minutes for which a fit that holds for the wish's least would hold. */
uint32_t outlook_stretch(struct outlook outlook, const struct fit *fit);
