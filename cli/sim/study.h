/* A workload, the configurations that are tried on it, and what became of it under each. */
#pragma once

#include "cli/control/sacctmgr/edit.h"
#include "cli/sim/workload.h"
#include "schemas/settings/settings.h"

enum { MAX_TRIALS = 4 };

enum trial_kind { TRIAL_BASE, TRIAL_EASY, TRIAL_FILE, TRIAL_LINES };

/* The ways in which jobs are grouped. */
enum grouping { BY_PARTITION, BY_ACCOUNT, BY_SIZE, GROUPING_COUNT };

/* A time in which a job held CPUs. */
struct spell {
    int64_t since, until;
    uint32_t job, cpus;
    uint32_t groups[GROUPING_COUNT];
};

struct passage {
    int64_t start, end; /* of its first spell and of its last; zero if it has none */
    uint32_t seconds;   /* in all of them */
    uint32_t groups[GROUPING_COUNT];
    bool is_done; /* it ran to its end or to its time limit */
};

struct trial {
    enum trial_kind kind;
    const char *argument;  /* the file or the lines */
    const char *lines;     /* of those, the ones for slurm.conf */
    const char **commands; /* and the ones for sacctmgr */
    size_t command_count;
    const char *name;
    struct settings *settings;
    struct edit accounts;
    struct replay_plan plan;

    struct passage *passages; /* one for each job of the workload */
    struct spell *spells;
    size_t spell_count;
    struct names obstacles;
    size_t *obstructed; /* how many jobs met each of them */
};

struct study {
    struct workload workload;
    struct trial trials[MAX_TRIALS];
    size_t trial_count;
    bool has_live_accounts;
    const char **dumps, **commands; /* of sacctmgr, for all trials */
    size_t dump_count, command_count;
    struct names groups[GROUPING_COUNT];
    struct arena arena;
};

void study_release(struct study *study);

/* settings.c: gives each trial its settings and its name. */
int study_configure(struct study *study, struct error *error);
/* accounts.c: gives each its accounts. */
int study_open_accounts(struct study *study, struct error *error);
/* replay.c: runs the trials, all at once. */
int study_replay(struct study *study, bool shows_progress, struct error *error);
