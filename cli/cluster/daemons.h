/* Starting and stopping the processes of a local cluster's members. */
#pragma once

#include "cli/cluster/cluster.h"
#include "schemas/base/buffer.h"

/* Detached from this command, whose child it stays until the command exits. */
int daemon_spawn(const struct cluster *cluster, struct member *member, struct error *error);
/* A site's daemon, without arguments. Of the member it needs only the files. */
int daemon_spawn_bare(struct member *member, const char *program, struct error *error);

/* Adds the last lines that the member's child has logged. */
void daemon_log_tail(const struct member *member, struct buffer *out);

size_t daemons_running(const struct member *members, size_t count);

/* Returns once they are gone: by SIGTERM, or failing that by SIGKILL. */
int daemons_stop(const struct member *members, size_t count, struct error *error);
