#include "controller/core/workflow/tallies.h"

#include "controller/core/jobs/arrays.h"
#include "controller/core/output.h"

#include <sys/wait.h>

struct tally {
    struct array_tally record;
    UT_hash_handle hh; /* by id */
};

static struct tally *find(struct core *core, uint32_t id)
{
    struct tally *tally;
    HASH_FIND(hh, core->tallies, &id, sizeof id, tally);
    return tally;
}

const struct array_tally *tally_of(struct core *core, uint32_t array_id)
{
    static const struct array_tally nothing;
    const struct tally *tally = find(core, array_id);
    return tally ? &tally->record : &nothing;
}

void tally_restore(struct core *core, const struct array_tally *record)
{
    struct tally *tally = find(core, record->id);
    if (!tally) {
        tally = xcalloc(1, sizeof *tally);
        tally->record.id = record->id;
        HASH_ADD(hh, core->tallies, record.id, sizeof record->id, tally);
    }
    tally->record = *record;
}

static void keep(struct core *core, const struct job *job, struct array_tally record)
{
    record.id = job->array_job_id;
    tally_restore(core, &record);
    store(core, TABLE_TALLIES, record.id, &record);
}

bool tally_start(struct core *core, const struct job *job)
{
    struct array_tally record = *tally_of(core, job->array_job_id);
    if (record.has_begun)
        return false;
    record.has_begun = true;
    keep(core, job, record);
    return true;
}

void tally_end(struct core *core, const struct job *job)
{
    struct array_tally record = *tally_of(core, job->array_job_id);
    uint32_t state = 1U << job->state, code = WEXITSTATUS(job->wait_status);
    if (job->state == JOB_STATE_COMPLETED && (record.states & state))
        return;
    if (job->state != JOB_STATE_COMPLETED)
        record.failures += array_task_count(job);
    record.lowest_exit = record.states ? MIN(record.lowest_exit, code) : code;
    record.highest_exit = MAX(record.highest_exit, code);
    record.highest_signal = MAX(record.highest_signal, WTERMSIG(job->wait_status));
    record.states |= state;
    keep(core, job, record);
}

void tally_retract(struct core *core, const struct job *job)
{
    struct array_tally record = *tally_of(core, job->array_job_id);
    if (job->state == JOB_STATE_COMPLETED)
        return;
    record.failures -= MIN(array_task_count(job), record.failures);
    if (!record.failures)
        record = (struct array_tally){ .has_begun = record.has_begun,
                                       .states = record.states & 1U << JOB_STATE_COMPLETED };
    keep(core, job, record);
}

void tally_drop(struct core *core, uint32_t array_id)
{
    struct tally *tally = find(core, array_id);
    if (!tally)
        return;
    core->effects.erase(core->effects.context, TABLE_TALLIES, array_id);
    HASH_DELETE(hh, core->tallies, tally);
    free(tally);
}

void tallies_start(struct core *core)
{
    struct tally *tally, *next;
    HASH_ITER (hh, core->tallies, tally, next)
        if (!array_find(core, tally->record.id))
            tally_drop(core, tally->record.id);
}

void tallies_release(struct core *core)
{
    HASH_DESTROY(core->tallies, free);
}
