/* What leaves the core: records, replies, commands, events and lines for the log. */
#pragma once

#include "controller/core/state.h"

void store(struct core *core, enum table table, uint64_t key, const void *record);
/* Stores a script or a command, and returns its hash, in the scratch arena. Empty stays empty. */
struct bytes keep_content(struct core *core, struct bytes content);
uint64_t take_serial(struct core *core);

void answer(struct core *core, const struct asker *asker, const struct wire_type *type,
            const void *body);
void acknowledge(struct core *core, const struct asker *asker);
void refuse(struct core *core, const struct asker *asker, const struct error *error);

/* A node that is not registered gets nothing: it is told what it is owed when it registers. */
void command_node(struct core *core, struct live_node *node, const struct wire_type *type,
                  const void *body);

void announce(struct core *core, struct event event);
/* With the job's state if `change` is NULL, and else as UPDATED. */
void announce_job(struct core *core, const struct job *job, const char *change);
void announce_step(struct core *core, const struct job *job, const struct step *step);

void note(struct core *core, const char *format, ...) PRINTF_LIKE(2, 3);
