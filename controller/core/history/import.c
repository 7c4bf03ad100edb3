/* history_import, once the store has left out what it holds already. */
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "schemas/base/text.h"
#include "schemas/values/job_name.h"
#include "schemas/wire/wire.h"

/* Reports take a job hour by hour, so its times must be of this era. */
static const int64_t longest_life = 20LL * 366 * 24 * 3600;

static bool has_sound_times(const struct job *job)
{
    int64_t earliest = MAX(job->end_time - longest_life, 1);
    for (size_t i = 0; i < job->earlier_sizes_count; i++)
        if (job->earlier_sizes[i].until < earliest || job->earlier_sizes[i].until > job->end_time)
            return false;
    return job->submit_time >= earliest &&
           (!job->eligible_time || job->eligible_time >= earliest) &&
           (!job->start_time || (job->start_time >= earliest && job->start_time <= job->end_time));
}

static int check_job(const struct past_run *past, struct error *error)
{
    const struct job *job = past->job;
    bool has_ended = job_state_has_ended(job->state) && !job->completing;
    for (size_t i = 0; i < past->steps_count; i++)
        has_ended &= job_state_has_ended(past->steps[i].state);
    if (!job->id || !job->spec || !has_ended)
        return fail(error, ERROR_CODE_INVALID, "job %u has not ended, so it is no history",
                    job->id);
    if (!has_sound_times(job))
        return fail(error, ERROR_CODE_INVALID,
                    "the times of job %u are out of order, or more than 20 years apart", job->id);
    return 0;
}

static int check(const struct core *core, const struct history_import *import, struct error *error)
{
    if (import->archive_of && !text_equal(import->archive_of, core->settings->cluster_name))
        return fail(error, ERROR_CODE_INVALID, "this is an archive of the cluster %s, not of %s",
                    import->archive_of, core->settings->cluster_name);
    for (size_t i = 0; i < import->jobs_count; i++)
        if (check_job(&import->jobs[i], error) < 0)
            return -1;
    for (const struct past_period *period = import->periods;
         period < import->periods + import->periods_count; period++)
        if (period->start <= 0 || period->end < period->start ||
            period->end - period->start > longest_life)
            return fail(error, ERROR_CODE_INVALID, "the times of a period are out of order");
    return 0;
}

static uint64_t add_run(struct core *core, struct job job, bool is_archived)
{
    job.serial = take_serial(core);
    job.first_serial = 0;
    job.origin = is_archived ? JOB_ORIGIN_ARCHIVED : JOB_ORIGIN_IMPORTED;
    job.script_hash = job.command_hash = bytes_of(NULL, 0);
    store(core, TABLE_JOBS, job.serial, &job);
    return job.serial;
}

/* Its key follows from its content, far above any serial, so loading it twice stores it once. */
static void add_period(struct core *core, const struct past_period *period)
{
    SCOPED_BUFFER(encoded);
    wire_encode(&past_period_type, period, &encoded);
    uint64_t key;
    memcpy(&key, hash_of(buffer_bytes(&encoded)).bytes, sizeof key);
    store(core, TABLE_PERIODS, key >> 2 | 1ULL << 62, period);
}

static void skip_job_ids(struct core *core, uint32_t last)
{
    if (last < core->counters.next_job_id || last >= core->settings->max_job_id)
        return;
    core->counters.next_job_id = last + 1;
    store(core, TABLE_COUNTERS, 0, &core->counters);
}

int handle_history_import(struct core *core, const struct request *request, struct error *error)
{
    const struct history_import *import = request->body;
    struct history_imported reply = { 0 };
    if (check(core, import, error) < 0)
        return -1;
    for (const struct past_run *past = import->jobs; past < import->jobs + import->jobs_count;
         past++) {
        uint64_t serial = past->job->serial;
        reply.jobs += !serial;
        if (!serial)
            serial = add_run(core, *past->job, import->archive_of != NULL);
        for (size_t i = 0; i < past->steps_count; i++, reply.steps++) {
            struct step step = past->steps[i];
            step.serial = take_serial(core);
            step.job_serial = serial;
            store(core, TABLE_STEPS, step.serial, &step);
        }
    }
    for (size_t i = 0; i < import->periods_count; i++)
        add_period(core, &import->periods[i]);
    skip_job_ids(core, import->last_job_id);
    reply.next_job_id = MAX(core->counters.next_job_id, MAX(core->settings->first_job_id, 1));
    answer(core, &request->asker, &history_imported_type, &reply);
    return 0;
}
