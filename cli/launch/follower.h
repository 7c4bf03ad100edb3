/* What follow.c shares with interrupts.c. */
#pragma once

#include "cli/launch/exchange.h"
#include "cli/launch/exits.h"
#include "cli/launch/feeder.h"
#include "cli/launch/follow.h"
#include "cli/launch/labels.h"
#include "cli/launch/terminal.h"
#include "cli/launch/writer.h"
#include "cli/submit/traps.h"
#include "schemas/values/hostlist.h"

struct sink {
    struct follow_stream stream;
    bool is_patient, is_broken;
    struct labeller labeller;
};

struct follower {
    struct session *session;
    const struct follow_plan *plan;
    const struct step *step;
    struct hostlist nodes; /* expanded when a name is first needed */

    struct channel *channel;
    struct feeder feeder;
    struct writer *writer;
    struct sink output, error, messages;
    struct buffer scratch;
    struct raw_terminal terminal;

    struct exchange *exchange;
    uint32_t abort_code; /* chosen by the rank that ended an MPI program */

    struct task_failures failures;
    uint32_t tasks_ended, pieces_ended;
    bool lost_node, has_told_of_silence;
    ev_tstamp began, unreached_until; /* for all that time, some node had never answered */
    ev_timer tell_failures, stragglers, grace;

    struct traps traps;
    ev_tstamp last_interrupt;

    bool terminating, silent, leaving, abandoned;
    struct follow_result result;
};

/* A line on standard error after the command's name, in order with the tasks' output. */
void follower_say(struct follower *follower, const char *format, ...) PRINTF_LIKE(2, 3);
/* With SIGTERM the tasks get KillWait to clean up; with SIGKILL they do not. */
void follower_terminate(struct follower *follower, int signal);

void interrupts_start(struct follower *follower);
