/* slurm.conf, read and checked whole. */
#pragma once

#include "schemas/base/arena.h"
#include "schemas/base/buffer.h"
#include "schemas/base/error.h"
#include "schemas/settings/backfill_keys.h"
#include "schemas/settings/preempt_keys.h"
#include "schemas/settings/purge_keys.h"
#include "schemas/values/tres_catalog.h"

struct findings;
#define JOB_SUBMIT_SCRIPT "job_submit.lua" /* beside slurm.conf */

enum enforce_limits { ENFORCE_NO, ENFORCE_ANY, ENFORCE_ALL };

/* AccountingStorageEnforce. Each comes with those that it implies. */
enum enforcement {
    ENFORCE_ASSOCIATIONS = 1 << 0,
    ENFORCE_LIMITS = 1 << 1,
    ENFORCE_QOS = 1 << 2,
    ENFORCE_SAFE = 1 << 3,
    ENFORCE_WCKEYS = 1 << 4,
    ENFORCE_NO_JOBS = 1 << 5,
    ENFORCE_NO_STEPS = 1 << 6,
};

/* PrivateData. */
enum privacy {
    PRIVATE_ACCOUNTS = 1 << 0,
    PRIVATE_EVENTS = 1 << 1,
    PRIVATE_JOBS = 1 << 2,
    PRIVATE_NODES = 1 << 3,
    PRIVATE_PARTITIONS = 1 << 4,
    PRIVATE_RESERVATIONS = 1 << 5,
    PRIVATE_USAGE = 1 << 6,
    PRIVATE_USERS = 1 << 7,
    PRIVATE_ALL = (1 << 8) - 1,
};

/* AccountingStoreFlags. What its other words ask for is always kept. */
enum store_flag { STORE_ENVIRONMENT = 1 << 0 };

struct accounting_settings {
    uint32_t enforce;      /* enum enforcement */
    uint32_t private_data; /* enum privacy */
    uint32_t store_flags;  /* enum store_flag */
};

/* HealthCheckNodeState. */
enum checked_states {
    CHECK_IDLE = 1,
    CHECK_UNDRAINED_IDLE = 2,
    CHECK_MIXED = 4,
    CHECK_ALLOCATED = 8,
    CHECK_ANY = CHECK_IDLE | CHECK_MIXED | CHECK_ALLOCATED,
    CHECK_IN_TURN = 16, /* CYCLE */
    CHECK_START_ONLY = 32,
};

/* The site's own programs. */
struct site_settings {
    struct site_programs nodes; /* a time of zero is the common one */
    uint32_t common_seconds;    /* PrologEpilogTimeout */
    const char *controller_prolog, *controller_epilog, *srun_prolog, *srun_epilog;
    bool at_allocation, no_hold, defer_batch, force_requeue; /* PrologFlags */
    bool requeue_unheld; /* SchedulerParameters=nohold_on_prolog_fail */
    uint32_t check_interval, checked_states;
};

/* Dependencies, requeues, licenses and mail. */
struct workflow_settings {
    bool kill_invalid_depend, disable_remote_singleton;
    const char *requeue_exit, *requeue_exit_hold; /* exit codes, as ranges */
    uint32_t max_batch_requeue;
    struct license *licenses;
    size_t license_count;
    const char *mail_program, *mail_domain;
};

enum priority_flag {
    PRIORITY_ACCRUE_ALWAYS = 1 << 0,
    PRIORITY_CALCULATE_RUNNING = 1 << 1,
    PRIORITY_DEPTH_OBLIVIOUS = 1 << 2,
    PRIORITY_NO_FAIR_TREE = 1 << 3,
    PRIORITY_INCR_ONLY = 1 << 4,
    PRIORITY_MAX_TRES = 1 << 5,
    PRIORITY_MAX_TRES_GRES = 1 << 6,
    PRIORITY_NO_NORMAL_ASSOC = 1 << 7,
    PRIORITY_NO_NORMAL_PART = 1 << 8,
    PRIORITY_NO_NORMAL_QOS = 1 << 9,
    PRIORITY_NO_NORMAL_TRES = 1 << 10,
    PRIORITY_SMALL_RELATIVE_TO_TIME = 1 << 11,
};

enum usage_reset {
    USAGE_RESET_NONE,
    USAGE_RESET_NOW,
    USAGE_RESET_DAILY,
    USAGE_RESET_WEEKLY,
    USAGE_RESET_MONTHLY,
    USAGE_RESET_QUARTERLY,
    USAGE_RESET_YEARLY,
};

struct priority_settings {
    bool multifactor;
    uint32_t flags;             /* enum priority_flag */
    bool shortest_first;        /* PriorityParameters */
    bool learns_run_times;      /* likewise */
    uint32_t promote_after;     /* likewise; zero for never */
    struct factors weights;     /* those in force, so all zero with priority/basic */
    const size_t *tres_indices; /* in the catalog, for each of weights.tres */

    /* From here on they are only for priority/multifactor. */
    uint32_t half_life, period, max_age, dampening;
    enum usage_reset reset;
    bool favor_small;
    struct {
        uint32_t age, association, fair_share, size, partition, qos;
    } written;
    const char *tres_weights;
};

/* Where the daemons of a site are reached. A local cluster chooses its own. */
struct address_settings {
    const char *controller, *standby; /* NULL for the host's name */
    const char *controller_ports;     /* as ranges */
    uint32_t node_port;
};

/* The second controller. */
struct federation_settings {
    bool display; /* FederationParameters=fed_display */
    bool debug;   /* DebugFlags=Federation */
};

struct standby_settings {
    const char *host;    /* NULL if the settings name none */
    const char *witness; /* NULL for the first node */
    bool without_witness;
    uint32_t failback_delay;   /* INFINITE32 is never */
    bool allows_user_triggers; /* which shares SlurmctldParameters with those */
};

/* Where on the nodes, and on which of them, jobs are put. */
struct placing_settings {
    bool one_task_per_core, least_loaded, pack_steps; /* SelectTypeParameters */
    struct binding_settings binding;
    bool tree; /* TopologyPlugin */
    uint32_t max_switch_wait;
    struct network_switch *switches;
    size_t switch_count;
    const char *topology_text; /* topology.conf, with what it includes */
};

/* One for each node, in the order of the file. */
struct node_declaration {
    const char *name, *hostname, *address;
    uint32_t port;               /* zero for SlurmdPort */
    const char *features, *gres; /* with commas, or NULL */
    struct hardware hardware;    /* complete and consistent */
    struct hardware written;     /* as the line has it, with zero for what it leaves out */
    uint32_t weight;
    bool down, drain; /* State= */
    const char *reason;
    const char *switches; /* those above it, from the top, with dots; or NULL */
    enum cpu_unit cpu_bind;
    uint32_t reserved_cores;      /* CoreSpecCount */
    const char *reserved_cpus;    /* CpuSpecList, as ranges */
    uint64_t reserved_memory;     /* MemSpecLimit */
    const struct device *devices; /* from Gres= and gres.conf; nodes that are alike share them */
    size_t device_count;
    bool detects_gpus; /* those that it reports stand in for, or complete, the declared ones */
};

enum mcs_source { MCS_NONE, MCS_ACCOUNT, MCS_GROUP, MCS_USER };
enum mcs_selection { MCS_SELECT_ON_DEMAND, MCS_NO_SELECT, MCS_SELECT };

/* MCSPlugin and MCSParameters. */
struct mcs_settings {
    enum mcs_source source;
    enum mcs_selection selection;
    bool enforced;
    const char **groups;
    size_t group_count;
};

/* Times are in seconds and sizes in mebibytes. Every default has been applied. */
struct settings {
    const char *cluster_name, *controller_host, *slurm_user;
    uint32_t first_job_id, max_job_id, max_job_count, max_array_size, max_step_count;
    uint32_t max_script_size, max_array_tasks; /* from SchedulerParameters */
    uint32_t max_tasks_per_node;
    uint32_t min_job_age, kill_wait, slurmd_timeout;
    uint32_t return_to_service, tree_width;
    bool job_requeue, job_file_append, disable_root_jobs;
    enum enforce_limits enforce_part_limits;
    bool queues_oversized; /* that is NO, and not merely by default */
    struct accounting_settings accounting;
    struct tres_catalog tres;

    /* SelectType and SelectTypeParameters. */
    bool whole_nodes;                                         /* select/linear */
    bool whole_sockets;                                       /* CR_Socket */
    bool count_memory;                                        /* CR_..._Memory */
    uint64_t default_memory_per_cpu, default_memory_per_node; /* zero if not set */
    uint64_t max_memory_per_cpu, max_memory_per_node;         /* zero if not set */

    const char *gres_types, *tracked_tres; /* GresTypes and AccountingStorageTRES, with commas */
    const char *gres_conf_text;            /* with its includes written out */
    uint32_t default_cpus_per_gpu;
    uint64_t default_memory_per_gpu;
    bool enforce_gres_binding; /* ENFORCE_BINDING_GRES */

    enum mpi_type mpi_default;
    bool no_hydra_bootstrap; /* MpiParams */

    bool kill_on_bad_exit;
    uint32_t wait_time;
    const char *interactive_step_options, *broadcast_exclude;
    struct mcs_settings mcs;
    uint32_t first_port, last_port; /* MpiParams=ports; zero if not set */

    bool strict_fifo;        /* SchedulerType=sched/builtin */
    bool external_scheduler; /* sched/external */
    struct log_settings controller_log, node_log;
    struct backfill_settings backfill;
    const char *task_prolog, *task_epilog, *tmp_fs;
    struct site_settings site;
    struct workflow_settings workflow;
    struct purge_settings purge;
    struct preempt_settings preempt;
    struct placing_settings placing;
    struct priority_settings priority;
    struct standby_settings standby;
    struct federation_settings federation;
    struct address_settings addresses;
    bool trust_hardware;    /* SlurmdParameters=config_overrides */
    uint32_t fast_schedule; /* whose 2 is the old way to write that */
    uint32_t group_update_seconds;

    struct plugin_settings plugins;
    const char *plugin_folders, *munge_socket; /* PluginDir, and from AuthInfo */
    const char *job_submit_text;               /* NULL without the file */
    bool trusts_callers;                       /* AuthType=auth/none */
    bool reserves_ports;                       /* SwitchType */
    uint32_t ports_per_step;

    bool proctrack_cgroup, task_cgroup, task_affinity; /* ProctrackType and TaskPlugin */
    struct containment containment;
    struct cgroup_settings cgroup_conf; /* what containment.cgroups points to, if anything */
    const char *cgroup_conf_text;       /* with its includes written out; NULL without the file */

    struct node_declaration *nodes;
    size_t node_count;
    struct partition *partitions; /* with nodes folded, ALL resolved, and the totals computed */
    size_t partition_count;

    /* One for each setting that was read and has no effect, with its file and line. */
    const char **warnings;
    size_t warning_count;
    struct findings *findings; /* while settings_check reads them */

    uint32_t over_time_limit;     /* in minutes; INFINITE32 is no limit */
    uint32_t reservation_overrun; /* likewise */
    uint32_t resume_timeout;
    const char *reboot_program;
    struct settings_version version; /* what these were made from */

    const char **in_force; /* for each of cluster_keys: its value as text, or NULL */

    struct arena arena; /* owns all of the above */
};

/* An error names the file and line. `name` stands for the file in messages. */
struct settings *settings_load(const char *path, struct error *error);
struct settings *settings_parse(const char *text, const char *name, struct error *error);
/* Also adds to `copy` a text that means the same and includes no other file. */
struct settings *settings_load_copy(const char *path, struct buffer *copy, struct error *error);
/* Applies the version's amendments to its own files, or to those on disk if `path` is given. */
struct settings *settings_load_version(const struct settings_version *version, const char *path,
                                       struct error *error);
/* Goes on after mistakes, and notes them with a verdict on each setting. What it returns is never
 * NULL, and after a mistake it is fit only to be looked at. */
struct settings *settings_check(const struct settings_version *stored, const char *path,
                                struct findings *findings);
void settings_destroy(struct settings **settings);

/* Whether any Constrain setting is in force. Takes NULL. */
bool containment_constrains(const struct containment *containment);

/* For scontrol show config. */
void settings_describe(const struct settings *settings, struct arena *arena,
                       struct settings_list *out);
