/* The folder that holds a local cluster:
 *
 *   slurm.conf   the live settings          keys/    a passport for each daemon
 *   run/         pid files and doors        state/   the roster and the controller's store
 *   log/         a log for each daemon      spool/   a folder for each node
 *   standby/     the standby's store, if there is one
 */
#pragma once

#include "cli/command/options.h"

#define FOLDER_CONF "slurm.conf"
#define FOLDER_STATE "state"
#define FOLDER_STANDBY_STATE "standby"
#define FOLDER_ROSTER FOLDER_STATE "/roster"

/* The --dir row of a command whose target is a `type` with a member `dir`. */
#define FOLDER_OPTION(type)                                                                \
    {                                                                                      \
        .name = "dir", .argument = "FOLDER", .variables = "SLUICE_DIR", .read = read_text, \
        .offset = offsetof(type, dir),                                                     \
        .help = "where the cluster keeps its files; the default is /var/tmp/sluice-UID",   \
    }

/* Reads the options of a command that takes no operands. */
int folder_read_options(const struct option_table *table, void *target, int argc, char **argv,
                        struct arena *arena, struct error *error);

/* The absolute form of --dir, or if that is NULL the default of the user `owner`. The folder need
 * not exist. */
const char *folder_locate(const char *given, uid_t owner, struct arena *arena, struct error *error);

bool folder_has(const char *folder, const char *relative);

/* Makes whatever is missing. */
int folder_create(const char *folder, struct error *error);

/* Checks that nobody else can have changed the folder, and waits until no other `up` or `down`
 * works on it. Returns the descriptor that holds the lock. */
int folder_lock(const char *folder, struct error *error);

/* The nearest folder on the way to this one that other users cannot enter, or NULL. For free(). */
char *folder_barrier(const char *folder);
/* Likewise a folder above it in which another than root could put something in its place. */
char *folder_weak_parent(const char *folder);
