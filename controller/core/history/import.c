/* history_import, once the store has left out what it holds already. */
#include "controller/core/accounts/charging.h"
#include "controller/core/limits/limits.h"
#include "controller/core/output.h"
#include "controller/core/priority/usage.h"
#include "controller/core/requests/handlers.h"
#include "schemas/base/text.h"
#include "schemas/values/past_checks.h"
#include "schemas/wire/wire.h"

static int check(const struct core *core, const struct history_import *import, struct error *error)
{
    if (import->archive_of && !text_equal(import->archive_of, core->settings->cluster_name))
        return fail(error, ERROR_CODE_INVALID, "this is an archive of the cluster %s, not of %s",
                    import->archive_of, core->settings->cluster_name);
    for (size_t i = 0; i < import->jobs_count; i++)
        if (past_run_check(&import->jobs[i], error) < 0)
            return -1;
    for (size_t i = 0; i < import->periods_count; i++)
        if (past_period_check(&import->periods[i], error) < 0)
            return -1;
    return 0;
}

/* Fair share has counted an archived run already. */
static void add_run(struct core *core, struct job *job, bool is_archived)
{
    job->serial = take_serial(core);
    job->first_serial = 0;
    job->origin = is_archived ? JOB_ORIGIN_ARCHIVED : JOB_ORIGIN_IMPORTED;
    job->script_hash = job->command_hash = bytes_of(NULL, 0);
    store(core, TABLE_JOBS, job->serial, job);
    if (!is_archived)
        usage_add_past(core, job);
}

static void add_steps(struct core *core, const struct past_run *past, uint64_t job_serial)
{
    for (size_t i = 0; i < past->steps_count; i++) {
        struct step step = past->steps[i];
        step.serial = take_serial(core);
        step.job_serial = job_serial;
        store(core, TABLE_STEPS, step.serial, &step);
    }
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
    const char **strangers = SCRATCH_NEW(core, const char *, import->jobs_count);
    struct history_imported reply = { .strangers = strangers };
    if (check(core, import, error) < 0)
        return -1;
    for (const struct past_run *past = import->jobs; past < import->jobs + import->jobs_count;
         past++) {
        struct job job = *past->job;
        reply.jobs += !job.serial;
        reply.steps += (uint32_t)past->steps_count;
        if (!job.serial && !import->archive_of && !settle_past_charging(core, &job))
            strangers[reply.strangers_count++] =
                arena_printf(&core->scratch, "%.100s/%.100s", job.user ? job.user : "",
                             job.spec->account ? job.spec->account : "");
        if (import->dry_run)
            continue;
        if (!job.serial)
            add_run(core, &job, import->archive_of != NULL);
        add_steps(core, past, job.serial);
    }
    for (size_t i = 0; !import->dry_run && i < import->periods_count; i++)
        add_period(core, &import->periods[i]);
    if (!import->dry_run) {
        skip_job_ids(core, import->last_job_id);
        limits_usage_was_added(core);
    }
    reply.next_job_id = MAX(core->counters.next_job_id, MAX(core->settings->first_job_id, 1));
    answer(core, &request->asker, &history_imported_type, &reply);
    return 0;
}
