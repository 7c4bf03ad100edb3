/* The controller's decisions, without I/O: requests and the time go in, records and messages come
 * out. No socket, file, clock or name service is behind these calls. Whoever drives the core must
 * make each record durable before any message that came out after it is sent. */
#pragma once

#include "broker/keys/credential.h"
#include "broker/local/access.h"
#include "schemas/accounts/book.h"
#include "schemas/settings/settings.h"
#include "schemas/values/histogram.h"
#include "schemas/values/job_name.h"

struct instant {
    int64_t wall_us;      /* for records and calendars */
    int64_t monotonic_us; /* for timeouts */
    int64_t stepped_us;   /* the wall clock less the steady one, by which credentials expire */
};

/* The tables of the store, in the order in which a restart reads them. */
enum table {
    TABLE_SETTINGS,     /* struct settings_version, with key 0; the driver's own */
    TABLE_COUNTERS,     /* struct counters, with key 0 */
    TABLE_LINKS,        /* struct cluster_link, by a key of the core's choosing */
    TABLE_IDENTITIES,   /* struct identity, by uid */
    TABLE_ACCOUNTS,     /* struct account, by id; this and the next four are the book's shelves */
    TABLE_USERS,        /* struct account_user, by id */
    TABLE_ASSOCIATIONS, /* struct association, by id */
    TABLE_QOS,          /* struct qos, by id */
    TABLE_WCKEYS,       /* struct wckey, by id */
    TABLE_USAGE,        /* struct stored_usage, by a key of the core's choosing */
    TABLE_TRANSACTIONS, /* struct transaction, by its place in a ring */
    TABLE_HABITS,       /* struct habit, by uid */
    TABLE_NODES,        /* struct node_memory, by a key of the core's choosing */
    TABLE_RESERVATIONS, /* struct reservation, by id */
    TABLE_CHART,        /* struct chart, with key 0 */
    TABLE_FATES,        /* struct fate, by serial */
    TABLE_TALLIES,      /* struct array_tally, by id */
    TABLE_JOBS,         /* struct job, by serial */
    TABLE_STEPS,        /* struct step, by serial */
    TABLE_STEP_PARTS,   /* struct step_part, by a key of the core's choosing */
    TABLE_OPEN_PERIODS, /* struct past_period, by serial */
    TABLE_PERIODS,      /* those that are over; a restart leaves them out */
    TABLE_LEDGERS,      /* struct sibling_ledger, by a key of the core's choosing */
    TABLE_DOCKETS,      /* struct docket, likewise */
    TABLE_TRIGGERS,     /* struct trigger, by serial */
    TABLE_COUNT,
};

extern const struct wire_type *const table_types[TABLE_COUNT];

/* Where a reply goes. The core only keeps it and hands it back. */
struct asker {
    uint32_t host;
    uint32_t uid;
    uint64_t id, token;
    bool changes;
};

/* Jobs that a request depends on and that the core has forgotten, in order of id and task. */
struct recall {
    struct fate *fates;
    size_t count;
};

struct request {
    const struct wire_type *type;
    const void *body;
    struct sender sender; /* access_check has let it pass */
    struct asker asker;
    /* For job_submit, the user whom the job would run as, and the name of its group. For a
     * node_query, the asker, if some partition has AllowGroups. Likewise for the requests about
     * reservations, and for a node_update by an admin other than root. */
    const struct identity *identity;
    const char *group_name;
    const struct recall *recall; /* as the history has completed it, or NULL */
    bool is_taken_elsewhere; /* the core's own: another member would run the job that it submits */
    bool is_vetted;          /* by the site's plugins, so that the body's vetting is theirs */
};

const struct vetting *request_vetting(const struct request *request); /* or NULL */

struct reply {
    const struct wire_type *type; /* the request's reply type, or failure */
    const void *body;
    const struct wire_items *items; /* a list that the body lacks; or NULL */
    uint32_t tie_job;               /* see the envelope */
    uint64_t tie_step;
};

/* A linked cluster's user, as the name service here knows that name. */
struct owner {
    const struct identity *identity; /* NULL if it knows none */
    const char *group_name;          /* of their primary group */
};

/* For monitoring, and so never reset. */
struct work_totals {
    uint64_t submitted, entered[JOB_STATE_COUNT];
    struct histogram waits, passes, backfills;
};

/* For sdiag. */
struct work_counts {
    struct work_totals totals;
    struct job_counts jobs;
    struct pass_counts main, backfill;
    uint64_t all_backfilled, backfilled_components;
};

/* Each argument is borrowed for the call, and none of these may call the core. */
struct effects {
    void *context;
    void (*put)(void *context, enum table table, uint64_t key, const void *record);
    void (*erase)(void *context, enum table table, uint64_t key);
    void (*put_content)(void *context, struct bytes hash, struct bytes content);
    void (*event)(void *context, const struct event *event); /* the driver numbers it */
    void (*reply)(void *context, const struct asker *asker, const struct reply *reply);
    void (*command)(void *context, const char *node, const struct wire_type *type,
                    const void *body);
    /* A command too, whose script and command the driver fills in from the content store. */
    void (*start_batch)(void *context, const char *node, const struct batch_start *start,
                        struct bytes script_hash, struct bytes command_hash);
    /* PrologSlurmctld or EpilogSlurmctld. The driver answers with core_program_ended. */
    void (*run_program)(void *context, uint64_t job_serial, enum site_stage stage,
                        const struct site_run *run);
    /* A trigger's program, perhaps not for the first time. The driver answers with
     * core_trigger_ended. */
    void (*run_trigger)(void *context, const struct trigger *firing);
    void (*mail)(void *context, uint32_t owner_uid, const struct mail *mail);
    void (*log)(void *context, const char *line);
    /* With a sched plugin: false if a pass is due, and the plugin has not been called for it. The
     * driver then sees to that, and advances the core again. May be NULL. */
    bool (*may_pass)(void *context, bool is_due);
    /* Where the core counts its work, and microseconds to time it by. Either may be NULL. */
    struct work_counts *counts;
    int64_t (*stopwatch)(void);
    /* For a core that has links: see links/links.h. */
    void (*tell_cluster)(void *context, const char *cluster, const struct wire_type *type,
                         const void *body);
    void (*forward)(void *context, const char *cluster, const struct request *request);
    /* For a core in a federation. These only look into a cache, and lend what they find for the
     * rest of the call. False has it fetched, and the core asks again later. */
    bool (*find_content)(void *context, struct bytes hash, struct bytes *out);
    bool (*find_owner)(void *context, const char *name, struct owner *out);
    /* Likewise, where there are JobSubmitPlugins: the copy as they left it, or NULL and why. */
    bool (*find_vetted)(void *context, const struct job_submit *copy, const struct identity *owner,
                        const struct job_submit **out, struct error *refusal);
    /* May be NULL. Whether the host of that node joined from the address. */
    bool (*has_joined_from)(void *context, const char *node, const char *address);
    /* May be NULL. Else it takes the place of put for a record that the core has encoded. */
    void (*put_encoded)(void *context, enum table table, uint64_t key, struct bytes record);
};

struct core;

/* Borrows the settings for its lifetime. `operator_uid` is SlurmUser, or whoever runs the cluster.
 */
struct core *core_new(const struct settings *settings, const struct signing_key *key,
                      uint32_t operator_uid, const struct effects *effects);
void core_destroy(struct core **core);

/* For a core whose nodes are imagined: they need no heartbeats, and get no credentials. */
void core_simulate(struct core *core);

/* A restart: core_apply each stored row, table by table and in order of key, then core_start once.
 * Jobs that ended more than MinJobAge ago and are not completing may be left out, and so may ended
 * steps. A new cluster has nothing to apply. */
void core_apply(struct core *core, enum table table, uint64_t key, const void *record);
/* The same for a job's row, which then need not be encoded again. */
void core_apply_job(struct core *core, const struct job *job, struct bytes encoded);
void core_start(struct core *core, struct instant now);

/* A standby applies all tables but the late ones, then follows each change to those, and applies
 * the late ones only to take over. A NULL record is a row's end. If a change is refused, as one to
 * the accounts is, the core is of no more use and a new one must be restored. */
bool core_table_is_late(enum table table);
bool core_follow(struct core *core, enum table table, uint64_t key, const void *record);
void core_age(struct core *core, int64_t time); /* before it is restored, and with each change */

/* New settings need a new core, restored from the records of the old. The check refuses
 * settings under which a job would lose its nodes, or the deletion of a partition that has jobs.
 * Taking over is in place of core_start, and the old core must then be destroyed. */
int core_check_successor(struct core *core, const struct settings *settings,
                         const char *deleted_partition, struct error *error);
/* For scontrol alone: a slurm.conf may name a QOS before there is a cluster to add it to. */
int core_check_partition_qos(struct core *core, const struct settings *settings,
                             struct error *error);
bool core_is_sweeping(const struct core *core); /* if so, it cannot be replaced yet */
void core_take_over(struct core *core, struct core *old, struct instant now);

/* Adds the roles of the user's AdminLevel, and what PrivateData hides from them. */
void core_grant(struct core *core, struct sender *sender);
/* With all beneath them. The names are borrowed until the core is next called. */
struct name_list core_coordinated_accounts(struct core *core, const struct sender *sender,
                                           struct arena *arena);
/* What the user's job would get if it asked for neither. */
struct job_defaults core_job_defaults(struct core *core, const char *user,
                                      const struct job_spec *spec, struct arena *arena);
/* A key that has only the node role can name any user. Unless that one has a job there, this makes
 * them UID_NOBODY; root stays for the core's own requests, which know what root on a node may do.
 */
void core_vet_sender(struct core *core, const struct wire_type *type, struct sender *sender);

/* The door asks again while it has no answer: a request that the core holds back may come again
 * with the same uid and token, and then takes the earlier one's place. */
bool core_handles(const struct wire_type *type);
void core_handle(struct core *core, struct instant now, const struct request *request);

/* What to look up in the history before the request is handled. Free its fates. */
struct recall core_forgotten_targets(struct core *core, const struct wire_type *type,
                                     const void *body);

/* Those with jobs in the queue, with their primary groups; for free(). */
struct run_as *core_job_owners(const struct core *core, size_t *count);
void core_learn_user(struct core *core, const struct identity *identity); /* for later launches */
/* Whether it is about a job that has ended, or that the core does not have. */
bool core_leaves_to_history(struct core *core, const struct why_query *query);

struct job_census {
    uint64_t pending, running;
};

struct job_census core_census(const struct core *core);

/* The node's connection has been replaced or could not be written to; it will register again. */
void core_node_unreachable(struct core *core, const char *node);
/* Its key is gone: it loses its jobs, and is down until it has joined again. */
void core_node_revoked(struct core *core, struct instant now, const char *node);

/* The linked clusters, in order of name. `version` is another after each change to the links. */
struct link_table {
    struct live_link {
        struct cluster_link *record;
        uint64_t key;
        bool is_up;
    } * items;
    size_t count;
    uint64_t version;
};

const struct link_table *core_links(const struct core *core);
/* For links that are made by a token. The check refuses what adding would. */
int core_check_link(struct core *core, const struct cluster_link *link, struct error *error);
int core_add_link(struct core *core, struct instant now, const struct cluster_link *link,
                  struct error *error);
/* There is a new connection to that cluster's controller, or there is none any more. */
void core_link_changed(struct core *core, struct instant now, const char *cluster, bool is_up);

/* Stores a period that is over, under a new serial. */
void core_keep_period(struct core *core, const struct past_period *period);

/* `failure` is NULL if it succeeded. */
void core_program_ended(struct core *core, struct instant now, uint64_t job_serial,
                        enum site_stage stage, const char *failure);

void core_trigger_ended(struct core *core, struct instant now, uint64_t serial);

/* What only the driver knows: how the controllers and the store fare. */
struct cluster_news {
    const char *state, *detail; /* of the event; without a state there is none */
    uint32_t trigger_kinds;     /* a bit for each that fires */
    const struct sender *actor; /* or NULL */
};

void core_tell(struct core *core, struct instant now, const struct cluster_news *news);
/* An admin's change that the driver has made by itself. */
void core_tell_change(struct core *core, struct instant now, const struct sender *actor,
                      const char *part, const char *format, ...) PRINTF_LIKE(5, 6);
/* After core_take_over: announces what has changed. Either of the last two may be NULL. */
void core_tell_settings(struct core *core, struct core *old, const struct sender *actor,
                        const struct amendment *amendment);

/* Does what is due, and a slice of scheduling if anything has changed. Call it after each batch of
 * requests, and again at the monotonic time that it returns, which may be now or INT64_MAX. */
int64_t core_advance(struct core *core, struct instant now);
