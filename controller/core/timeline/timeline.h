/* What each node and license will have left over time, if running jobs use all of their time and
 * waiting ones start as they are booked. Profiles are made when they are asked for. */
#pragma once

#include "controller/core/schedule/fit.h"
#include "controller/core/timeline/profile.h"

/* A node's profile has these, and then a column for each lot of its stock. Counts of jobs are kept
 * negative, so that less is worse in every column. */
enum { LEFT_CORES, LEFT_MEMORY, LESS_JOBS, LESS_KEEPERS, LESS_BOOKINGS, FIRST_LOT };

/* A booking's part of one node. */
struct claim {
    const struct booking *booking;
    const struct pick *pick;
    struct claim *prev, *next; /* on the node */
};

/* Where and when a waiting job is to run. It counts in the timeline only while it is placed. */
struct booking {
    int64_t start, end; /* a start of NEVER books nothing */
    struct fit fit;
    struct claim *claims;
    struct licenses *licenses;
    uint32_t reservation_id;
    bool is_solitary; /* it may keep other jobs off its nodes */
    bool is_placed;
    struct booking *prev, *next; /* among those that are placed */
};

struct track {
    struct profile profile;
    bool is_fresh;
    struct claim *claims;
    struct reservation_list reservations;
    struct stock *stock; /* for its room in an outlook */
};

struct timeline {
    struct track *tracks; /* by rank */
    struct room *rooms;   /* those of the outlook in use */
    struct profile *licenses;
    bool are_licenses_fresh;
    struct booking *placed;
    struct timer patience; /* on the wall clock: see plan_is_worth_a_wait */
    uint64_t version;      /* grows when nodes or running jobs change */
    uint64_t work;         /* done so far, in units of about 50 nanoseconds */
};

void timeline_init(struct core *core);
void timeline_release(struct core *core);

/* After a change to a node, to a job's end, or to who holds licenses. */
void timeline_touch_node(struct core *core, const struct live_node *node);
void timeline_set_end(struct core *core, struct allocation *allocation, int64_t end);
void timeline_touch_licenses(struct core *core);

int64_t timeline_end_of(const struct core *core, const struct allocation *allocation);
const struct profile *timeline_of_node(struct core *core, const struct live_node *node);
const struct profile *timeline_of_license(struct core *core, uint32_t index);

/* Copies the fit and the licenses, either of which may be NULL. */
void booking_init(struct booking *booking, int64_t start, int64_t end, const struct fit *fit,
                  const struct licenses *licenses);
void booking_release(struct core *core, struct booking *booking);
/* Both are harmless if it is so already. */
void booking_place(struct core *core, struct booking *booking);
void booking_lift(struct core *core, struct booking *booking);
