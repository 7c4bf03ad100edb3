/* A process that runs plugins for a daemon, one call at a time. A plugin that crashes or hangs
 * costs one call, and the next one gets a new process. */
#pragma once

#include "broker/local/message.h"

#include <ev.h>

enum { HELPER_LINK_FD = 3 };

/* Embed it in what waits. */
struct helper_call {
    /* Once, unless it is cancelled: with the reply, or a failure. It may free the call. */
    void (*done)(struct helper_call *call, const struct message *reply);
    uint32_t owner; /* owners take turns, and each one's calls begin in order */
    bool is_urgent; /* it goes ahead of all that wait */

    struct message request;
    struct buffer body;
    uint64_t turn;
    struct helper_call *prev, *next;
};

struct helper_options {
    const char *program; /* as for install_path */
    const char *title;   /* what it runs, for messages */
    /* The helper's own requests, during a call. Without this they are refused. */
    void (*asked)(void *context, const struct message *request);
    void *context;
};

struct plugin_helper;

/* The process is started when it is needed. */
struct plugin_helper *helper_new(struct ev_loop *loop, struct helper_options options);
/* Calls that are open must have been cancelled. */
void helper_destroy(struct plugin_helper **helper);

/* Before the first call. Again, it replaces the process once that is idle. */
void helper_configure(struct plugin_helper *helper, const struct plugins_start *start);

/* `done` is never called from within this. */
void helper_ask(struct plugin_helper *helper, struct helper_call *call,
                const struct wire_type *type, const void *request);
void helper_cancel(struct plugin_helper *helper, struct helper_call *call);
bool helper_is_running(const struct plugin_helper *helper);
const struct helper_call *helper_current(const struct plugin_helper *helper); /* or NULL */
void helper_answer(struct plugin_helper *helper, const struct message *reply);

/* Waits, on any thread, for a process of its own to load the plugins. */
int helper_try(struct helper_options options, const struct plugins_start *start,
               struct error *error);
