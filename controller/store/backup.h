/* Backups of a store. `folders` are the state folders of one controller, or of both. */
#pragma once

#include "schemas/base/error.h"

struct state_folders {
    char *const *paths;
    size_t count;
};

/* From the store that was last in control, whose controller may be running. `is_standby` tells if
 * none of them was. */
int backup_write(struct state_folders folders, const char *file, bool *is_standby,
                 struct error *error);

struct restored {
    size_t held, running; /* jobs */
    uint32_t next_job_id;
    char *old_store; /* where the one that was replaced is now, for free(); or NULL */
};

/* Into the first folder. The controllers must be stopped. */
int backup_restore(struct state_folders folders, const char *file, struct restored *out,
                   struct error *error);
