/* Choosing one slice of the history to purge. It only reads: the writes are the caller's. */
#pragma once

#include "controller/store/layout.h"
#include "schemas/settings/purge_keys.h"
#include "schemas/values/use_sheet.h"

struct purge_order {
    int64_t before[PURGE_SUBJECT_COUNT]; /* what ended earlier goes; zero keeps all */
    bool archives[PURGE_SUBJECT_COUNT];
    const char *const *tres; /* of which the use of purged jobs is kept */
    size_t tres_count;
    struct history_place from;
};

struct doomed_row {
    enum table table;
    uint64_t key;
};

/* A zeroed one is empty. */
struct purge_slice {
    struct doomed_row *doomed;
    size_t doomed_count;
    uint64_t counts[PURGE_SUBJECT_COUNT];
    struct use_query by_day;
    struct use_sheet use;  /* of the jobs that go, to be kept in their place */
    struct past_run *jobs; /* these and the periods are for the archive */
    struct past_period *periods;
    size_t job_count, period_count, bytes;
    bool has_more;
    struct history_place next;
    struct arena arena;
};

int purge_choose(struct database *database, const struct purge_order *order,
                 struct purge_slice *out, struct error *error);
void purge_slice_release(struct purge_slice *slice);
