#include "controller/core/workflow/mail.h"

#include "controller/core/jobs/runs.h"
#include "controller/core/site/variables.h"
#include "controller/core/workflow/tallies.h"
#include "schemas/base/text.h"
#include "schemas/values/duration.h"
#include "schemas/values/environment.h"
#include "schemas/values/mail_types.h"
#include "schemas/wire/wire.h"

#include <ctype.h>
#include <sys/wait.h>

static const struct {
    const char *words;
    uint32_t percent; /* of the time limit, for a reminder */
} occasions[] = {
    [MAIL_TYPE_INVALID_DEPEND] = { .words = "Invalid dependency" },
    [MAIL_TYPE_BEGIN] = { .words = "Began" },
    [MAIL_TYPE_END] = { .words = "Ended" },
    [MAIL_TYPE_FAIL] = { .words = "Failed" },
    [MAIL_TYPE_REQUEUE] = { .words = "Requeued" },
    [MAIL_TYPE_TIME_LIMIT] = { .words = "Reached time limit" },
    [MAIL_TYPE_TIME_LIMIT_90] = { "Reached 90% of time limit", 90 },
    [MAIL_TYPE_TIME_LIMIT_80] = { "Reached 80% of time limit", 80 },
    [MAIL_TYPE_TIME_LIMIT_50] = { "Reached 50% of time limit", 50 },
};

/* A mail program takes other beginnings for options, files and commands. */
static bool is_address_list(const char *text)
{
    bool begins = true;
    for (; *text; text++) {
        bool is_word = isalnum((unsigned char)*text) || *text == '_';
        if (!is_word && (begins || !strchr("@.+-=%',", *text)))
            return false;
        begins = *text == ',';
    }
    return !begins;
}

int mail_settle_address(struct core *core, struct job *job, struct error *error)
{
    if (!job->spec->mail_types)
        return 0;
    const char *domain = core->settings->workflow.mail_domain;
    const char *address = text_is_empty(job->spec->mail_user) ? job->user : job->spec->mail_user;
    if (domain && !strchr(address, '@') && strlen(address) + strlen(domain) < MAX_NAME)
        address = arena_printf(&core->scratch, "%s@%s", address, domain);
    job_edit_spec(core, job)->mail_user = address;
    if (!is_address_list(address))
        return fail(error, ERROR_CODE_INVALID,
                    "\"%s\" is not an address; give --mail-user one such as name@example.org",
                    address);
    return 0;
}

static bool wants(const struct job *job, enum mail_type type)
{
    return (job->spec->mail_types & MAIL_BIT(type)) && !job->het_offset;
}

static bool is_summed_up(const struct job *job)
{
    return job->array_job_id && !wants(job, MAIL_TYPE_ARRAY_TASKS);
}

struct letter {
    struct buffer subject;
    struct environment variables;
};

static void letter_release(struct letter *letter)
{
    buffer_release(&letter->subject);
    environment_release(&letter->variables);
}

static void add_heading(struct letter *letter, const struct job *job, enum mail_type type,
                        bool is_summary)
{
    struct buffer *subject = &letter->subject;
    if (is_summary || job->array_pending)
        buffer_printf(subject, "Slurm Array Summary Job_id=%u_* (%u)", job->array_job_id,
                      job->array_job_id);
    else if (job->array_job_id)
        buffer_printf(subject, "Slurm Array Task Job_id=%u_%u (%u)", job->array_job_id,
                      job->array_task_id, job->id);
    else
        buffer_printf(subject, "Slurm Job_id=%u", job->id);
    buffer_add_text(subject, " Name=");
    text_add_printable(subject, job->spec->name);
    buffer_printf(subject, " %s", occasions[type].words);
}

static void add_time(struct letter *letter, const char *words, const char *variable,
                     int64_t seconds, bool is_summary)
{
    SCOPED_BUFFER(time);
    duration_format((uint64_t)MAX(seconds, 0), DURATION_FULL, &time);
    environment_set(&letter->variables, variable, "%s", buffer_text(&time));
    if (!is_summary)
        buffer_printf(&letter->subject, ", %s time %s", words, buffer_text(&time));
}

static void add_outcome(struct letter *letter, const struct array_tally *tally, bool is_summary)
{
    bool is_mixed = tally->states & (tally->states - 1);
    const char *state = wire_enum_label(&job_state_enum, (uint32_t)ffs((int)tally->states) - 1);
    buffer_printf(&letter->subject, ", %s", is_mixed ? "Mixed" : state);
    if (!is_summary)
        buffer_printf(&letter->subject, ", ExitCode %u", tally->highest_exit);
    else if (tally->highest_signal)
        buffer_printf(&letter->subject, ", MaxSignal [%u]", tally->highest_signal);
    else
        buffer_printf(&letter->subject, ", ExitCode [%u-%u]", tally->lowest_exit,
                      tally->highest_exit);
    environment_set(&letter->variables, "SLURM_JOB_EXIT_CODE_MIN", "%u", tally->lowest_exit);
    environment_set(&letter->variables, "SLURM_JOB_EXIT_CODE_MAX", "%u", tally->highest_exit);
    environment_set(&letter->variables, "SLURM_JOB_TERM_SIGNAL_MAX", "%u", tally->highest_signal);
}

static void add_variables(struct core *core, struct letter *letter, const struct job *job,
                          enum mail_type type)
{
    struct environment *variables = &letter->variables;
    const struct site_run *run = site_describe_run(core, job, NULL);
    environment_import(variables, run->variables, run->variables_count);
    environment_set(variables, "SLURM_JOB_STATE", "%s",
                    wire_enum_label(&job_state_enum, job->state));
    environment_set(variables, "SLURM_JOB_MAIL_TYPE", "%s", occasions[type].words);
}

/* The tally is of the job alone or of its array, and only for an end. */
static void post(struct core *core, const struct job *job, enum mail_type type, bool is_summary,
                 const struct array_tally *tally)
{
    if (!wants(job, type) || !job->spec->mail_user || !is_address_list(job->spec->mail_user))
        return;
    SCRATCH_SCOPE(core);
    OWNED(letter_release) struct letter letter = { 0 };
    add_variables(core, &letter, job, type);
    add_heading(&letter, job, type, is_summary);
    int64_t until = job->end_time ? MIN(job->end_time, wall_time(core)) : wall_time(core);
    if (type == MAIL_TYPE_BEGIN)
        add_time(&letter, "Queued", "SLURM_JOB_QUEUED_TIME", job->start_time - job->submit_time,
                 is_summary);
    else if (type != MAIL_TYPE_INVALID_DEPEND)
        add_time(&letter, "Run", "SLURM_JOB_RUN_TIME",
                 job->start_time ? until - job->start_time - job->suspended_seconds : 0,
                 is_summary);
    if (tally)
        add_outcome(&letter, tally, is_summary);
    core->effects.mail(core->effects.context, job->uid,
                       &(struct mail){ .address = job->spec->mail_user,
                                       .subject = buffer_text(&letter.subject),
                                       .variables = (const char **)letter.variables.entries,
                                       .variables_count = letter.variables.count });
}

void mail_about(struct core *core, const struct job *job, enum mail_type type)
{
    post(core, job, type, false, NULL);
}

void mail_about_start(struct core *core, const struct job *job, bool begins_array)
{
    if (begins_array || !is_summed_up(job))
        post(core, job, MAIL_TYPE_BEGIN, is_summed_up(job), NULL);
}

void mail_about_end(struct core *core, const struct job *job, bool ends_array)
{
    const uint32_t no_failures = 1U << JOB_STATE_COMPLETED | 1U << JOB_STATE_CANCELLED;
    if (!job->spec->mail_types || (is_summed_up(job) && !ends_array))
        return;
    struct array_tally tally = { .states = 1U << job->state,
                                 .lowest_exit = WEXITSTATUS(job->wait_status),
                                 .highest_exit = WEXITSTATUS(job->wait_status),
                                 .highest_signal = WTERMSIG(job->wait_status) };
    if (is_summed_up(job))
        tally = *tally_of(core, job->array_job_id);
    bool tells_failure = (tally.states & ~no_failures) && wants(job, MAIL_TYPE_FAIL);
    post(core, job, tells_failure ? MAIL_TYPE_FAIL : MAIL_TYPE_END, is_summed_up(job), &tally);
}

struct reminder {
    struct timer timer; /* on the wall clock */
    struct run *run;
    enum mail_type type;
};

static void remind(struct core *core, struct timer *timer)
{
    const struct reminder *reminder = CONTAINER_OF(timer, struct reminder, timer);
    struct job *job = run_load(core, reminder->run);
    mail_about(core, job, reminder->type);
    job->mailed_percent = occasions[reminder->type].percent;
    run_store(core, reminder->run, job);
}

void mail_update(struct core *core, struct run *run, const struct job *job)
{
    mail_forget(core, run);
    if (!job->spec->mail_types || job->state != JOB_STATE_RUNNING || !job->end_time)
        return;
    for (enum mail_type type = MAIL_TYPE_TIME_LIMIT_50; occasions[type].percent; type--) {
        uint32_t percent = occasions[type].percent;
        if (!wants(job, type) || percent <= job->mailed_percent)
            continue;
        int64_t seconds_left = (int64_t)job->time_limit * 60 * (100 - percent) / 100;
        run_annex(run)->reminder = xmalloc(sizeof *run->annex->reminder);
        *run->annex->reminder = (struct reminder){ .run = run, .type = type };
        timer_set(&core->calendar, &run->annex->reminder->timer,
                  SECONDS(job->end_time - seconds_left), remind);
        return;
    }
}

void mail_forget(struct core *core, struct run *run)
{
    if (!run->annex->reminder)
        return;
    timer_cancel(&core->calendar, &run->annex->reminder->timer);
    free(run->annex->reminder);
    run_annex(run)->reminder = NULL;
}
