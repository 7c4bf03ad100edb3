/* What the core keeps in memory. All of it follows from the settings and the stored records, but
 * for what nodes and waiting clients say again after a restart. */
#pragma once

#include "controller/core/base/bitmap.h"
#include "controller/core/base/index.h"
#include "controller/core/base/timers.h"
#include "controller/core/core.h"
#include "schemas/accounts/book.h"
#include "schemas/values/usage.h"

#include <sys/param.h>
#include <uthash.h>
#include <utlist.h>

/* What is left of a node. */
struct room {
    uint64_t memory;
    uint32_t cores, jobs;
    uint32_t keepers, keeper_uid; /* jobs that keep the node, and for whom */
    const struct stock *stock;    /* its generic resources; NULL if it has none */
    bool is_unshared; /* cores that are in use cannot be had, even by a job that shares */
};

/* What a node's daemon said of itself when it last registered. The texts follow it in its block. */
struct daemon_facts {
    int64_t boot_time, start_time;
    const char *version, *architecture, *system;
    bool constrains;
};

struct live_node {
    const struct node_declaration *declared; /* of the settings, or else the next */
    struct node_declaration *completed;      /* with what the node found, if that adds anything */
    uint64_t last_failed_script;             /* its step's serial */
    bool lacks_hardware, awaits_resize;
    uint8_t failed_scripts; /* in a row, that it could not begin */
    uint32_t order;         /* in the settings */
    uint32_t rank; /* by weight and then order: its bit in bitmaps, and the index of its room */
    uint32_t cores, threads;           /* threads are the CPUs of one core */
    uint32_t grain;                    /* cores are handed out in multiples of this */
    hwloc_const_bitmap_t usable_cores; /* all but those that it keeps for its system */
    hwloc_bitmap_t free_cores;
    struct inventory *inventory; /* NULL if it has no devices */
    struct share *shares;
    struct pledge *pledges; /* room that is kept for preemptors */
    uint32_t vacancy;       /* of the core's vacancies, how many have it */
    uint32_t claims;    /* by federated jobs that have found room on it, and wait for their locks */
    uint32_t sharers;   /* shares whose cores others may have too */
    uint32_t unsettled; /* shares whose cores are not known: see allocation_restore */
    uint64_t *strays;   /* runs that it should not have, until it confirms that they are gone */
    size_t stray_count;

    struct node_memory *memory;
    uint64_t memory_key; /* zero until it is stored */

    bool registered; /* on this connection, so that commands can be sent */
    bool responding;
    bool must_register; /* the controller wants to hear what it holds */
    uint64_t commands;
    int64_t heard_us, registered_us; /* monotonic */
    struct timer silence;
    struct daemon_facts *daemon; /* NULL until it has registered */
    struct node_heartbeat vitals;
    int64_t last_busy;
    uint8_t conditions; /* as triggers last saw them */
    struct open_period *outage;
    struct timer chore; /* on the wall clock: ResumeAfter, and the stages of a reboot */
    struct index_entry by_name;
};

struct live_partition {
    const struct partition *declared;
    hwloc_bitmap_t nodes;
    struct heap shapes; /* those with tickets, by their first */
    uint64_t passed_in; /* the last pass that found no node of it open */
};

/* A run's place among those that have its owner and name. */
struct namesake {
    struct namesakes *group; /* NULL once the run is settled */
    uint64_t first_serial;
    struct heap_item item;
    bool is_under_way;
};

/* What most waiting runs have none of. They share a blank one, and run_annex gives a run its own.
 */
struct annex {
    char *label;                /* --mcs-label, or NULL */
    char *reservations;         /* those that it names, while it is pending */
    struct live_docket *docket; /* its round, until the outcome of that is known */
    struct spending *spending;  /* while it runs */
    struct waiter *waiters;
    struct holder_watch *holder;
    struct wait *wait; /* while it has dependencies */
    struct licenses *licenses;
    struct reminder *reminder;
    struct tenure *tenure;        /* while it holds nodes, if there is preemption */
    struct live_promise *promise; /* while it waits for its victims */
};

extern const struct annex blank_annex;

/* One run of a job, or the waiting tasks of an array. Its record is kept encoded, at half the size
 * of the struct, and the few fields that order and filter the queue are repeated here. */
struct run {
    uint64_t serial;
    uint8_t *record;
    uint32_t record_size;
    uint32_t id, uid, priority;
    uint32_t time_limit, time_min; /* as asked for */
    uint32_t job_count;            /* how many it counts as for MaxJobCount */
    uint8_t state;                 /* enum job_state */
    uint8_t obstacle;              /* enum job_reason: why it is pending and has no ticket */
    uint8_t site_stage;            /* enum site_stage */
    uint8_t het_offset;            /* its place among the components of a heterogeneous job */
    uint8_t het_count;             /* of those; zero if it is none */
    bool superseded : 1;           /* a later run has its id */
    bool follows_run : 1;          /* an earlier run with its id is still completing */
    bool is_settled : 1;           /* its record says that it has ended and is not completing */
    bool keeps_to_label : 1;
    bool yields : 1;             /* to a reservation with a MaxStartDelay, and has had no notice */
    bool keeps_accounts : 1;     /* it is counted in the open_runs of the next two */
    bool is_copy : 1;            /* of a federated job whose origin is another cluster */
    bool is_away : 1;            /* see job_is_away */
    bool is_counted_sibling : 1; /* it is federated, and not settled */
    bool may_spread : 1, is_candidate : 1; /* it could be offered to other clusters; and is to be */
    uint32_t reservation_id;               /* once it has started */
    const struct annex *annex;
    struct live_association *association; /* NULL if its owner has none */
    struct live_qos *qos;
    struct ticket *tickets;
    struct cohort *cohort;         /* while its priority is computed from factors */
    struct member *member;         /* if it is in an array */
    struct allocation *allocation; /* while it runs or completes */
    struct namesake namesake;
    struct charge *charge; /* what it counts for against limits */
    struct timer timer;    /* on the wall clock */
    struct index_entry by_id;
};

struct annex *run_annex(struct run *run); /* to change it */

enum prolog_state { PROLOG_NOT_ASKED, PROLOG_RUNNING, PROLOG_DONE };

/* What one run holds on one node. */
struct share {
    struct allocation *allocation;
    struct live_node *node; /* NULL once it is given back */
    uint32_t cpus, tasks;
    uint64_t memory;
    hwloc_bitmap_t cores;
    uint64_t memory_taken; /* from the node's room */
    struct stock *devices;
    bool unsettled;
    bool has_stopped; /* its node has said so, unasked, in the report that is being handled */
    enum prolog_state prolog;

    /* What the run's steps leave of it. */
    uint32_t idle_cpus;
    uint64_t idle_memory;
    hwloc_bitmap_t idle_threads; /* NULL until a step takes some */
    struct stock *idle_devices;
    struct part *parts;
    struct share *prev, *next; /* of the node */
};

struct allocation {
    struct run *run;
    struct live_step *steps;
    struct waiter *waiting_steps;
    int64_t end_time;       /* with OverTimeLimit; zero for never, and while it is suspended */
    int64_t expected_end;   /* for the timeline: without OverTimeLimit; zero if it is not known */
    bool suspended;         /* its cores are there for others, unless it keeps them */
    bool keeps_cores;       /* it will be resumed by the controller */
    uint32_t partition;     /* its index; INFINITE32 if the settings have lost it */
    uint32_t jobs_per_core; /* zero if its cores are its own */
    uint32_t keeper_uid;    /* with keeps_nodes */
    bool keeps_nodes;       /* see spec_keeps_nodes */
    bool abandoned;
    uint32_t lead; /* the share with the script: the first, unless --batch chose another */
    uint32_t held; /* shares that have a node */
    uint32_t count;
    struct share shares[];
};

static inline bool allocation_holds_cores(const struct allocation *allocation)
{
    return !allocation->suspended || allocation->keeps_cores;
}

/* What one step holds on one node. */
struct part {
    struct live_step *step;
    struct share *share; /* NULL once it has ended */
    uint32_t cpus_taken;
    uint64_t memory_taken;
    hwloc_bitmap_t threads;   /* those that it took, or NULL */
    struct stock *devices;    /* likewise */
    bool stored;              /* its end is in TABLE_STEP_PARTS */
    struct part *prev, *next; /* of the share */
};

struct live_step {
    struct step *record;
    struct allocation *allocation;

    /* Over the parts that have ended. */
    uint32_t wait_status;
    int64_t end_time;
    struct usage_sum usage;
    enum end_cause cause; /* the first that a node reported */

    bool abandoned;
    bool launched; /* some node is known to have had it */
    struct census *census;
    struct waiter *waiters;
    struct timer timer;            /* on the wall clock */
    struct live_step *prev, *next; /* of the allocation */
    uint32_t running;              /* parts that have a share */
    uint32_t count;
    struct part parts[];
};

struct accounts {
    struct book book;
    uint64_t version; /* another after each change, and after a restart */
    struct live_association *root, **associations; /* at id - 1, deleted ones too */
    struct live_qos **qos;                         /* likewise */
    size_t association_count, qos_count;
    const struct account_user **by_uid; /* those that have one, in its order */
    size_t uid_count;
    struct transaction **transactions;
    uint64_t last_transaction;
};

struct priorities {
    int64_t as_of;   /* the last recalculation */
    int64_t epoch;   /* any recent time, so that differences of age stay exact */
    bool is_stale;   /* accounts or past usage have changed since as_of */
    bool has_totals; /* the usage of accounts is added up */
    bool has_started;
    uint32_t highest_of_associations, highest_of_qos;
    struct cohort *cohorts;
    struct index open_cohorts;
    struct supply *supply;
    struct live_habit *habits;
    struct timer recalculation, period_end;
};

struct limits {
    struct tab **tabs, *blank; /* all of them, and one that counts nothing */
    size_t tab_count;
    struct qos_tabs *qos_tabs;
    struct tab *loosened; /* those that may have room for jobs that they hold back */
    struct charge *running;
    uint64_t version; /* rises when they change */
};

struct reservation_list {
    struct live_reservation **items;
    size_t count;
};

/* See burdens.h. The first is a count, and the others are bytes. */
enum burden { BURDEN_JOBS, BURDEN_LARGE_JOBS, BURDEN_WAITERS, BURDEN_SWEEPS, BURDEN_COUNT };

struct run_slot {
    uint64_t serial;
    struct run *run;      /* NULL once it is forgotten */
    struct job *deferred; /* in its place, until the core is fully restored */
};

struct core {
    const struct settings *settings;
    struct signing_key key;
    struct hash hash_key; /* a secret, for tables whose keys users choose */
    struct effects effects;
    uint32_t operator_uid;
    bool is_simulated;    /* see core_simulate */
    bool has_predecessor; /* it began with new settings, not with the daemon */
    struct instant now;
    struct arena scratch;             /* lasts for one call, or one SCRATCH_SCOPE */
    struct timers calendar, timeouts; /* on the wall clock, and on the monotonic one */

    struct counters counters; /* as stored: serials are reserved ahead */
    uint64_t next_serial;

    struct live_node *nodes; /* in order */
    struct live_node **ranked_nodes;
    struct index nodes_by_name;
    hwloc_bitmap_t *core_sets; /* each distinct one that a node has had as usable_cores */
    size_t core_set_count;
    size_t node_count;
    struct room *rooms, *empty_rooms;
    hwloc_bitmap_t alive;      /* neither down, drained nor silent */
    hwloc_bitmap_t ready;      /* of those, the ones that could take a job if they had room */
    hwloc_bitmap_t open;       /* of those, the ones that could take a job now */
    hwloc_bitmap_t changed;    /* since preemption last looked */
    hwloc_bitmap_t *vacancies; /* at N, those with more than N free CPUs */
    size_t vacancy_levels;
    uint64_t alive_version;
    bool has_found_hardware;       /* some node has more to it than the settings say */
    struct timer rejudge, checkup; /* on the monotonic clock */
    int64_t rejudged_us;
    uint64_t checkup_turns;
    struct feature *features;
    struct switches *switches; /* NULL without a topology */
    struct live_partition *partitions;
    size_t partition_count;

    struct index runs_by_id;
    struct buffer encoding; /* of the last job, kept for its room */
    struct run_slot *slots; /* in order of serial */
    size_t slot_count, vacant_slots, deferred_runs;
    uint64_t swept_serial;  /* see jobs_forget_some */
    uint64_t job_count;     /* those that have not ended */
    uint64_t running_count; /* of those, the ones that have started */
    struct array *arrays;
    struct tally *tallies;
    struct index namesakes;
    struct live_fate *fates, *open_fates, *idle_fates;
    uint64_t cycle_searches;
    const struct recall *recall; /* of the request that is being handled */
    const struct sender *actor;  /* whose request causes what is announced; or NULL */
    struct licenses *license_demands, *licenses_held;
    uint32_t licenses_used[MAX_LICENSES];
    int64_t licenses_promised[MAX_LICENSES];
    struct preemption *preemption;
    struct siblings *siblings;

    struct shape *shapes_by_key;
    struct shape *unused_shapes, *stalled_shapes, *tried_shapes;
    size_t unused_shape_count;
    struct index lanes;
    struct lane *tried_lanes;
    uint64_t ticket_count;
    uint64_t queue_version; /* rises with each change of the queue */
    uint64_t pass, stalled_version;
    bool must_schedule;
    bool pass_waits; /* for a sched plugin */
    uint64_t shapes_made;
    struct timeline *timeline;
    struct plans *plans; /* by serial */
    struct backfill *backfill;
    struct {
        struct reservation_list all; /* in order of id */
        uint64_t version;
        struct timer upkeep; /* on the monotonic clock */
        bool is_upkeep_due, have_started;
    } reservations;

    struct {
        struct open_period *open, *size;
        struct timer size_review; /* on the monotonic clock */
        bool have_started;
    } periods;

    struct waiter *waiters_by_token;
    struct sweep *sweeps;
    struct {
        struct index by_uid;
        uint64_t totals[BURDEN_COUNT];
    } burdens;
    struct known_user *users;
    struct membership *membership;
    struct accounts accounts;
    struct priorities priority;
    struct limits limits;
    struct link_table links;
    struct triggers *triggers;
};

static inline int64_t wall_time(const struct core *core)
{
    return core->now.wall_us / SECONDS(1);
}

#define SCRATCH_NEW(core, type, count) ARENA_NEW(&(core)->scratch, type, count)

/* What is taken from the scratch arena in this block is released at its end. */
#define SCRATCH_SCOPE(core) \
    OWNED(scratch_leave) struct scratch_scope scratch_scope = scratch_enter(core)

struct scratch_scope {
    struct core *core;
    struct arena outer;
};

static inline struct scratch_scope scratch_enter(struct core *core)
{
    struct scratch_scope scope = { core, core->scratch };
    core->scratch = (struct arena){ 0 };
    return scope;
}

static inline void scratch_leave(struct scratch_scope *scope)
{
    arena_release(&scope->core->scratch);
    scope->core->scratch = scope->outer;
}

static inline uint64_t divide_up(uint64_t amount, uint64_t unit)
{
    return amount / unit + (amount % unit != 0);
}

/* Frees each item of a uthash table, and the table. */
#define HASH_DESTROY(table, destroy)                       \
    do {                                                   \
        __typeof__(table) item_ = (table);                 \
        HASH_CLEAR(hh, table);                             \
        while (item_) {                                    \
            __typeof__(table) following_ = item_->hh.next; \
            destroy(item_);                                \
            item_ = following_;                            \
        }                                                  \
    } while (0)
