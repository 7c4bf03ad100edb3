/* Follows the work on a tree to its end: input goes down, and output and exits come up.
 * srun, sattach and sbcast all run on this. */
#pragma once

#include "cli/launch/channel.h"

enum { EVERY_TASK = -1 };

struct follow_stream {
    int fd;
    int64_t task; /* whose output is shown, or EVERY_TASK */
};

enum interrupt_policy {
    INTERRUPT_LEAVES,    /* signals are not passed on, and the first makes us leave */
    INTERRUPT_ASKS,      /* Ctrl-C shows the tasks' state, and a second ends them */
    INTERRUPT_FORWARDS,  /* Ctrl-C is the tasks' */
    INTERRUPT_TERMINATES /* Ctrl-C ends them */
};

struct follow_plan {
    const struct grant *grant;
    const struct credential *credential;
    struct bytes command;
    const struct tree_plan *others; /* the later pieces of a heterogeneous step */
    size_t other_count;

    int input; /* or -1 */
    size_t input_chunk;
    struct follow_stream output, error;
    bool label, terminal, quiet;

    enum interrupt_policy interrupt;
    bool kill_on_bad_exit;
    uint32_t wait_seconds; /* from the first task's end to ending the others; zero is for ever */
};

struct follow_result {
    uint32_t wait_status; /* the highest; never zero if something went wrong */
    bool finished;        /* every node saw its part through */
    bool interrupted;
};

/* The step, with all its pieces if they are followed. */
const struct step *followed_step(const struct follow_plan *plan);

struct follow_result follow(struct session *session, const struct follow_plan *plan);
