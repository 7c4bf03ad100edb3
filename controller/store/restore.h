/* Reading the store when the controller starts. */
#pragma once

#include "controller/store/layout.h"

/* Each record is borrowed for the call. */
struct restorer {
    void *context;
    void (*row)(void *context, enum table table, uint64_t key, const void *record);
    /* If not NULL, it gets the jobs in place of row. */
    void (*job)(void *context, const struct job *job, struct bytes encoded);
    void (*reply)(void *context, const struct stored_reply *reply);
    int64_t ended_since; /* jobs that ended before this are left out, as are ended steps */
    bool rows_only;
    bool (*passes_over)(enum table table); /* may be NULL */
    struct position *position;             /* if not NULL, it is told that of what was read */
};

/* Rows come table by table, in order of key. */
int restore(struct database *database, const struct restorer *restorer, uint64_t *newest_event,
            struct error *error);

/* The settings that the folder's store was last run with, for free(); NULL if it has none. It only
 * reads, so it may come before the store is opened. */
int restore_settings(const char *folder, struct settings_version **out, struct error *error);
