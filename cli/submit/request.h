/* What the user asks of sbatch, salloc or srun, and the one table of options that says it. */
#pragma once

#include "cli/command/options.h"

enum submit_command { SBATCH = 1, SALLOC = 2, SRUN = 4 };

enum { USUAL_SIGNAL = 1000 };

/* Where a value came from. A later source overrides an earlier one. */
enum source { SOURCE_NONE, SOURCE_DIRECTIVE, SOURCE_VARIABLE, SOURCE_COMMAND_LINE };

/* The parts of a job's shape remember their source, because inside a job srun inherits them through
 * variables, and what was inherited gives way to what was typed. */
#define FORGET_IF_INHERITED(part)             \
    do {                                      \
        if ((part).source == SOURCE_VARIABLE) \
            memset(&(part), 0, sizeof(part)); \
    } while (0)

struct count_request {
    uint32_t value;
    enum source source;
};

struct node_request {
    uint32_t min, max;
    enum source source;
};

struct memory_request {
    uint64_t per_node, per_cpu;
    enum source source;
    bool asked_per_cpu;
};

struct layout_request {
    enum distribution method;
    uint32_t plane_size;
    enum cpu_order socket_order, core_order;
    enum choice pack;
    enum source source;
};

struct hint_request {
    const struct hint *hint;
    enum source source;
};

struct text_request {
    const char *text;
    enum source source;
};

struct gres_options {
    struct text_request per_node, per_task, gpus, gpus_per_node, gpus_per_socket, gpus_per_task;
    struct text_request gpu_bind;
    struct count_request cpus_per_gpu, tasks_per_gpu;
    uint64_t memory_per_gpu;
    enum source memory_source;
    enum gres_binding binding;
};

/* srun --batch, --allocate or --attach, which are other commands' work. */
struct other_mode {
    const char *command;
    int (*run)(int argc, char **argv);
    int next_word;        /* the index in argv after the option and its argument */
    const char *argument; /* of --attach */
};

struct submit_request {
    enum source source;          /* that is being read */
    struct submit_request *next; /* the next component, if the job or step is heterogeneous */
    struct word_list operands;   /* the script or command, and its arguments; a NULL follows */

    struct job_spec spec;        /* request_settle fills in its shape */
    struct step_request step;    /* only what no job has */
    struct step_command command; /* only what options set directly */
    struct node_request nodes;
    struct count_request tasks, tasks_per_node, cpus_per_task;
    struct memory_request memory;
    struct layout_request layout;
    struct count_request threads_per_core, tasks_per_core;
    struct hint_request hint;
    struct binding_request binding;
    struct gres_options gres;
    const char *node_file;

    const char *export_list, *export_file;
    uint32_t propagated_limits; /* if command.limits_chosen */
    const char *user, *group;
    struct word_list clusters;
    uint32_t immediate_seconds, timeout_seconds, verbosity;
    bool quiet, test_only;

    /* sbatch */
    const char *wrap;
    bool parsable, wait, ignore_foreign;

    /* salloc */
    bool no_shell;
    uint32_t kill_signal; /* zero, a signal, or USUAL_SIGNAL */
    enum choice bell;

    /* srun */
    struct other_mode mode;
    uint32_t job_id;
    const char *het_groups;
    bool is_piece;                     /* of a heterogeneous step */
    struct count_request wait_seconds; /* without a source, as WaitTime says */
    enum choice kill_on_bad_exit;
    bool forward_interrupt, quit_on_interrupt, multi_prog, list_mpi, compress;
    const char *broadcast; /* empty for the default place */
    bool send_libraries;
    const char *excluded_libraries;
    const char *prolog, *epilog;
};

struct option_parser request_parser(enum submit_command command, struct submit_request *request,
                                    struct arena *arena);

/* Reads the files that options name, reconciles the counts, and completes the spec. argv is the
 * whole command line. */
int request_settle(struct submit_request *request, int argc, char **argv, struct arena *arena,
                   struct error *error);

/* What --uid and --gid ask for; *out is NULL without them. */
int request_run_as(const struct submit_request *request, struct arena *arena, struct run_as **out,
                   struct error *error);

/* The words with spaces between them, cut to a length that is fit to store and show. */
const char *words_for_display(const char *const *words, size_t count, struct arena *arena);

/* The exit status for a failure of the command itself: SLURM_EXIT_ERROR, or 1. */
int failure_status(void);
/* Reports the error, and returns that or, if nodes were busy, SLURM_EXIT_IMMEDIATE. */
int submit_failure(const struct error *error);
