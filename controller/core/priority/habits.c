#include "controller/core/priority/habits.h"

#include "controller/core/output.h"

#include <math.h>

struct live_habit {
    uint32_t uid;
    struct habit record;
    UT_hash_handle hh;
};

static struct live_habit *find(const struct core *core, uint32_t uid)
{
    struct live_habit *habit;
    HASH_FIND(hh, core->priority.habits, &uid, sizeof uid, habit);
    return habit;
}

void habits_restore(struct core *core, uint32_t uid, const struct habit *record)
{
    struct live_habit *habit = find(core, uid);
    if (!habit) {
        habit = xmalloc(sizeof *habit);
        *habit = (struct live_habit){ .uid = uid };
        HASH_ADD(hh, core->priority.habits, uid, sizeof uid, habit);
    }
    habit->record = *record;
}

double habits_predict(const struct core *core, uint32_t uid)
{
    const struct live_habit *habit =
        core->settings->priority.learns_run_times ? find(core, uid) : NULL;
    return habit ? habit->record.part_used : 0;
}

/* Where the cluster ended a run, its length says nothing about its owner. */
static bool is_telling(const struct job *job)
{
    return job->time_limit != INFINITE32 &&
           (job->state == JOB_STATE_COMPLETED || job->state == JOB_STATE_FAILED ||
            job->state == JOB_STATE_CANCELLED || job->state == JOB_STATE_TIMEOUT ||
            job->state == JOB_STATE_OUT_OF_MEMORY);
}

/* The mean is geometric, since run times spread over orders of magnitude, and the last run counts
 * as much as all before it, since people repeat what they just did. */
void habits_learn(struct core *core, const struct job *ended)
{
    if (!core->settings->priority.learns_run_times || !is_telling(ended))
        return;
    int64_t seconds = MAX(ended->end_time - ended->start_time - ended->suspended_seconds, 1);
    double part = fmin((double)seconds / (60.0 * ended->time_limit), 1);
    double earlier = habits_predict(core, ended->uid);
    const struct habit record = { .part_used = sqrt(part * (earlier > 0 ? earlier : 1)) };
    habits_restore(core, ended->uid, &record);
    store(core, TABLE_HABITS, ended->uid, &record);
}

void habits_release(struct core *core)
{
    struct live_habit *habit = core->priority.habits;
    HASH_CLEAR(hh, core->priority.habits);
    for (struct live_habit *next; habit; habit = next) {
        next = habit->hh.next;
        free(habit);
    }
}
