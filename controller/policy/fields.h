/* A request or a job as plugins see it: fields by the names that job_submit.lua knows. */
#pragma once

#include "broker/plugins/plugin.h"
#include "schemas/values/environment.h"

enum view_kind { VIEW_REQUEST = 1, VIEW_CHANGE = 2, VIEW_QUEUED = 4 };

/* Those of Slurm's bitflags that scripts have names for. */
enum {
    KILL_INV_DEP = 1 << 0,
    NO_KILL_INV_DEP = 1 << 1,
    GRES_ENFORCE_BIND = 1 << 4,
    SPREAD_JOB = 1 << 8,
    USE_MIN_NODES = 1 << 9,
    GRES_DISABLE_BIND = 1 << 19,
};

/* What the components of a submission share. */
struct submission {
    struct job_submit *message;
    struct step_command *command; /* decoded when it is first asked for, with the next */
    struct environment environment;
    bool has_new_environment;
};

struct view {
    struct sluice_job api;
    enum view_kind kind;
    struct arena *arena;
    size_t bytes_set;
    struct plugin *plugin; /* that is being called */
    const struct identity *owner;

    struct job_spec spec;
    struct job job; /* of a request: only its owner and its place */
    struct job_defaults defaults;
    struct submission *submission; /* for a request */
    struct job_update *update;     /* for a change: its spec_fields are in the next */
    uint32_t changed_tags[256];
};

/* How Lua shows a number that was not asked for. */
enum absence { IS_TEXT, AS_NIL, AS_ZERO, AS_NO_VAL16, AS_NO_VAL, AS_NO_VAL64 };

struct field_value {
    const char *text; /* NULL is none */
    int64_t number;   /* SLUICE_UNSET is none */
};

struct job_field {
    const char *name;
    enum absence absence;
    struct field_value (*get)(struct view *view, const struct job_field *field);
    int (*set)(struct view *view, const struct job_field *field, struct field_value value,
               struct error *error); /* NULL if it cannot be set */
    size_t at;                       /* in job_spec, or what else its functions need */
    unsigned views;                  /* those that have it; zero is all */
};

extern const struct job_field job_fields[];
extern const size_t job_field_count;

const struct job_field *field_find(const struct view *view, const char *name); /* or NULL */
int field_set(struct view *view, const struct job_field *field, struct field_value value,
              struct error *error);
