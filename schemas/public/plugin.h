/* Sluice's interface for plugins. This header is all that one needs: it links to nothing.
 *
 *     cc -shared -fPIC -o sluice_KIND_NAME.so NAME.c
 *
 * A plugin exports one table, named sluice_KIND_plugin. Any function in it may be NULL, unless it
 * says otherwise. Those that return an int return 0, or else what host->failure returned. Calls
 * come one at a time, and what they are given is good until they return; only the host lasts. */
#ifndef SLUICE_PLUGIN_H
#define SLUICE_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A table of another version is refused. What Sluice hands to a plugin may grow at its end. */
#define SLUICE_AUTH_VERSION 1
#define SLUICE_JOB_SUBMIT_VERSION 1
#define SLUICE_SCHED_VERSION 1
#define SLUICE_TASK_VERSION 1
#define SLUICE_SWITCH_VERSION 1

#define SLUICE_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

enum sluice_log_level { SLUICE_LOG_ERROR, SLUICE_LOG_WARNING, SLUICE_LOG_INFO, SLUICE_LOG_DEBUG };

/* Sluice, as one plugin sees it. */
struct sluice_host {
    const char *cluster;
    /* The value of NAME.KEY in PluginParameters, or NULL. */
    const char *(*parameter)(struct sluice_host *host, const char *key);
    /* To the daemon's log. In a command, to standard error. */
    void (*log)(struct sluice_host *host, enum sluice_log_level level, const char *format, ...)
        SLUICE_PRINTF(3);
    /* Says why the call fails, in words for the user, and returns -1. */
    int (*failure)(struct sluice_host *host, const char *format, ...) SLUICE_PRINTF(2);
};

/* Begins every table. */
struct sluice_plugin {
    uint32_t version; /* SLUICE_KIND_VERSION */
    /* Once in each process that loads the plugin, before any other call. */
    int (*start)(struct sluice_host *host);
};

/* auth: who runs a command, where the kernel's word will not do. */

struct sluice_caller {
    uint32_t uid, gid;
};

struct sluice_auth_plugin {
    struct sluice_plugin plugin;
    /* Required. In a command, for each connection: writes a text of less than `size` bytes. If it
     * stays empty, the kernel's word holds. */
    int (*prove)(struct sluice_host *host, char *proof, size_t size);
    /* Required. For the daemon that the command reached: replaces the caller, who comes as the
     * kernel knows them. The proof may be anything that a user cares to send. */
    int (*verify)(struct sluice_host *host, const char *proof, struct sluice_caller *caller);
};

/* job_submit and sched: the site's policy. Both run in a helper of the controller. */

#define SLUICE_UNSET INT64_MIN /* a number that was not asked for */
#define SLUICE_UNLIMITED INT64_MAX

/* A request, or a job in the queue. Its fields have the names that job_submit.lua knows, such as
 * "partition" and "time_limit". Those of a job in the queue cannot be set. */
struct sluice_job {
    const char *(*text)(struct sluice_job *job, const char *field); /* or NULL */
    int64_t (*number)(struct sluice_job *job, const char *field);   /* or SLUICE_UNSET */
    /* These fail, with the reason given, for a field or a value that is wrong. */
    int (*set_text)(struct sluice_job *job, const char *field, const char *value);
    int (*set_number)(struct sluice_job *job, const char *field, int64_t value);
    /* A variable of a batch job's environment. NULL is none. */
    const char *(*variable)(struct sluice_job *job, const char *name);
    int (*set_variable)(struct sluice_job *job, const char *name, const char *value);
    /* A line for the user's terminal, whether the request is then taken or not. */
    void (*tell)(struct sluice_job *job, const char *format, ...) SLUICE_PRINTF(2);
};

struct sluice_job_submit_plugin {
    struct sluice_plugin plugin;
    /* For each new job or component, before defaults are applied. A failure refuses it. */
    int (*submit)(struct sluice_host *host, struct sluice_job *request, uint32_t uid);
    /* For each job that is to be changed. `change` has only the fields that are. */
    int (*modify)(struct sluice_host *host, struct sluice_job *change, struct sluice_job *job,
                  uint32_t uid);
};

struct sluice_queue {
    /* The next job that waits or runs, in order of submission; NULL after the last. */
    struct sluice_job *(*next)(struct sluice_queue *queue);
    /* These act as an operator would. */
    int (*set_priority)(struct sluice_queue *queue, struct sluice_job *job, uint32_t priority);
    int (*hold)(struct sluice_queue *queue, struct sluice_job *job, bool held);
};

struct sluice_sched_plugin {
    struct sluice_plugin plugin;
    /* For each new job that has been given none. Zero leaves it to PriorityType. */
    uint32_t (*first_priority)(struct sluice_host *host, struct sluice_job *request);
    /* The scheduler's pass waits for this, and goes ahead even if it fails. */
    int (*before_pass)(struct sluice_host *host, struct sluice_queue *queue);
};

/* task and switch: a step on one of its nodes. */

#define SLUICE_BATCH_STEP UINT32_C(4294967291)

struct sluice_step {
    uint32_t job_id, step_id, uid, gid;
    const char *user;
    const char *node;                /* this one */
    const char *nodes, *first_node;  /* the step's, as in n[1-4]; and n1 */
    uint32_t task_count, tasks_here; /* on all nodes, and on this one */
    uint32_t first_port, port_count; /* its own on each of its nodes */
    /* An option's argument, as given to the step or else to its job. It is empty if the option
     * came without one, and NULL if it did not come. */
    const char *(*option)(struct sluice_step *step, const char *name);
    /* The tasks' environment, which is the user's choice and not to be trusted. NULL is none. */
    const char *(*variable)(struct sluice_step *step, const char *name);
    void (*set_variable)(struct sluice_step *step, const char *name, const char *value);
};

struct sluice_task {
    uint32_t rank, index; /* in the step, and on this node */
    int pid;
    int status; /* once it has ended, as from wait(2) */
};

/* An option of sbatch, salloc and srun. */
struct sluice_option {
    const char *name;     /* without the dashes */
    const char *argument; /* such as "SIZE"; NULL if it takes none */
    bool optional;        /* the argument may be left out */
    const char *help;
    /* In the command, and again on each node. The value is empty if none was given. */
    int (*check)(struct sluice_host *host, const char *value);
};

/* A failure before a task's program runs fails the step. Later ones are logged. */
struct sluice_task_plugin {
    struct sluice_plugin plugin;
    const struct sluice_option *options; /* ends with one that has no name */
    /* In the step's supervisor, with the daemon's rights. The tasks inherit its namespaces. */
    int (*step_begin)(struct sluice_host *host, struct sluice_step *step);
    /* In each task's process: with the daemon's rights, and then as the user, just before the
     * program. Descriptors that were opened before the second are closed. */
    int (*task_prepare)(struct sluice_host *host, struct sluice_step *step,
                        const struct sluice_task *task);
    int (*task_begin)(struct sluice_host *host, struct sluice_step *step,
                      const struct sluice_task *task);
    /* In the supervisor again. step_end comes if step_begin did not fail. */
    int (*task_end)(struct sluice_host *host, struct sluice_step *step,
                    const struct sluice_task *task);
    int (*step_end)(struct sluice_host *host, struct sluice_step *step);
    /* On each node of a job, when nothing of it is left there, even if no step ever came. It has a
     * process of its own with the daemon's rights. A failure drains the node. */
    int (*job_end)(struct sluice_host *host, uint32_t job_id, uint32_t uid);
};

/* Prepares the network for a step. The controller reserves the step's ports, and a plugin may take
 * them for any number that no other step on these nodes has, such as that of a VLAN. */
struct sluice_switch_plugin {
    struct sluice_plugin plugin;
    /* As a task plugin's; the first before all of those, and the second after. */
    int (*step_begin)(struct sluice_host *host, struct sluice_step *step);
    int (*step_end)(struct sluice_host *host, struct sluice_step *step);
};

#pragma GCC visibility push(default)
extern const struct sluice_auth_plugin sluice_auth_plugin;
extern const struct sluice_job_submit_plugin sluice_job_submit_plugin;
extern const struct sluice_sched_plugin sluice_sched_plugin;
extern const struct sluice_task_plugin sluice_task_plugin;
extern const struct sluice_switch_plugin sluice_switch_plugin;
#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
