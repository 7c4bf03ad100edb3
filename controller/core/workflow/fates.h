/* What became of the jobs that others wait for. A job's change writes its one fate, and none of the
 * records of those who wait, however many they are. */
#pragma once

#include "controller/core/state.h"

struct fate_key {
    uint32_t job_id, task; /* INFINITE32 for the whole */
};

/* One condition of a waiting run. */
struct link {
    struct wait *wait;
    struct live_fate *fate; /* NULL if the condition has none */
    enum dependency_kind kind;
    bool is_decided;
    struct link *prev, *next; /* of the fate */
};

struct live_fate {
    struct fate record;
    struct fate_key key;
    struct link *links;
    uint32_t *partners; /* the arrays that wait for this one by aftercorr */
    size_t partner_count;
    uint64_t visited_in; /* the last search for a cycle that came by */
    bool is_stored, is_idle;
    struct live_fate *next_idle;
    UT_hash_handle hh, open_hh; /* by serial; and by key, until it is over */
};

struct live_fate *fate_by_serial(struct core *core, uint64_t serial);
struct live_fate *fate_of_whole(struct core *core, uint32_t job_id); /* unless it is over */

struct dependency fate_target(const struct fate *fate); /* a dependency that names what it is of */
/* How the target of a dependency stands now, without a serial. False if it is not in memory. */
bool fate_describe(struct core *core, const struct dependency *dependency, struct fate *out);
/* The serial for such a description. It lasts until fates_tidy, and beyond while it has links. */
uint64_t fate_keep(struct core *core, const struct fate *description);

void fate_attach(struct core *core, const struct dependency *dependency, struct link *link);
void fate_detach(struct core *core, struct link *link);

/* After a run has left the queue, and after it has ended for good. */
void fates_notice(struct core *core, const struct run *run, const struct job *job);
void fates_learn(struct core *core, const struct fate *news); /* of another cluster's job */

void fate_restore(struct core *core, const struct fate *record);
void fates_tidy(struct core *core);
void fates_release(struct core *core);
