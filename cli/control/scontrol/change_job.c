/* The verbs that name jobs and little else: hold, uhold, release, write batch_script, wait_job. */
#include "cli/command/report.h"
#include "cli/control/dialogue.h"
#include "cli/control/referrals.h"
#include "cli/control/scontrol/scontrol.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"
#include "schemas/values/job_name.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int filter_choose_ids(struct job_filter *filter, const char *text, struct arena *arena,
                      struct error *error)
{
    struct job_ref *more;
    size_t count;
    if (job_refs_parse(text, arena, &more, &count, error) < 0)
        return -1;
    if (count == 0)
        return fail(error, ERROR_CODE_JOB_ID, "\"%s\" names no job", text);
    filter->jobs = more;
    filter->jobs_count = count;
    return 0;
}

/* As in `Invalid job id specified for job 17: the cause`. */
static void report_refusal(const struct job_failure *failure)
{
    const char *label = wire_enum_label(&error_code_enum, failure->code);
    const char *cause = failure->message ? text_after(failure->message, label) : "";
    if (cause)
        report_bare("%s for job %s%s", label, failure->job, cause);
    else
        report_bare("%s: %s", failure->job, failure->message);
}

int ask_job_change(const struct scontrol *self, const struct wire_type *type, const void *request,
                   struct error *error)
{
    const struct job_results *results =
        change_jobs_anywhere(self->client, type, request, self->arena, error);
    if (!results)
        return -1;
    for (size_t i = 0; i < results->failures_count; i++)
        report_refusal(&results->failures[i]);
    if (results->changed == 0 && results->failures_count == 0 && !self->quiet)
        report_warning("no job was changed");
    else if (self->verbosity)
        report_note("%u job%s changed", results->changed, results->changed == 1 ? "" : "s");
    return results->failures_count > 0;
}

static int hold_matching(const struct scontrol *self, const struct job_filter *filter,
                         enum hold hold, struct error *error)
{
    if (filter->jobs_count == 0 && filter->names_count == 0)
        return 0;
    return ask_job_change(self, &job_hold_type,
                          &(struct job_hold){ .filter = filter, .hold = hold }, error);
}

static int set_hold(const struct scontrol *self, struct words words, enum hold hold,
                    struct error *error)
{
    static const struct keyword id_keys[] = { { "JobId", 3 } };
    static const struct keyword name_keys[] = { { "JobName", 4 }, { "Name", 4 } };
    const char **names = ARENA_NEW(self->arena, const char *, words.count);
    struct job_filter by_id = { 0 }, by_name = { .names = names };
    SCOPED_BUFFER(ids);
    for (const char *word; (word = words_take(&words));) {
        struct assignment given = assignment_of(word, self->arena);
        bool is_name = KEYWORD_FIND(name_keys, given.key);
        if (is_name || KEYWORD_FIND(id_keys, given.key))
            word = given.value ? given.value : words_take(&words);
        if (text_is_empty(word))
            return fail(error, ERROR_CODE_JOB_ID, "give job ids, or Name=NAME");
        if (is_name)
            names[by_name.names_count++] = word;
        else
            buffer_printf(&ids, "%s%s", ids.size ? "," : "", word);
    }
    if (ids.size > 0 && filter_choose_jobs(&by_id, buffer_text(&ids), self->arena, error) < 0)
        return -1;
    int first = hold_matching(self, &by_id, hold, error);
    int second = first < 0 ? -1 : hold_matching(self, &by_name, hold, error);
    return second ? second : first;
}

int verb_hold(struct scontrol *self, struct words words, struct error *error)
{
    return set_hold(self, words, HOLD_ADMIN, error);
}

int verb_user_hold(struct scontrol *self, struct words words, struct error *error)
{
    return set_hold(self, words, HOLD_USER, error);
}

int verb_release(struct scontrol *self, struct words words, struct error *error)
{
    return set_hold(self, words, HOLD_NONE, error);
}

static int save_script(const char *path, struct bytes script, struct error *error)
{
    OWNED(close_fd) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0 || write_all(fd, script.data, script.size) < 0)
        return fail_errno(error, "cannot write %s", path);
    return 0;
}

static int write_batch_script(const struct scontrol *self, struct words words, struct error *error)
{
    const char *id = words_take(&words), *path = words_take(&words);
    struct job_ref job;
    if (!id)
        return fail(error, ERROR_CODE_INVALID,
                    "too few arguments for keyword:write; give the job's id");
    if (words_expect_end(&words, "write", error) < 0 ||
        job_ref_parse(id, self->arena, &job, error) < 0)
        return -1;
    const struct job_script *reply =
        client_call(self->client, &job_script_query_type, &(struct job_script_query){ .job = &job },
                    self->arena, error);
    if (!reply)
        return fail_within(error, "job script retrieval failed");
    if (text_equal(path, "-")) {
        if (reply->script.size > 0)
            fwrite(reply->script.data, 1, reply->script.size, stdout);
        return 0;
    }
    if (!path)
        path = arena_printf(self->arena, "slurm-%u.sh", job.id);
    if (save_script(path, reply->script, error) < 0)
        return -1;
    if (!self->quiet)
        say("batch script for job %s written to %s", id, path);
    return 0;
}

int verb_write(struct scontrol *self, struct words words, struct error *error)
{
    const char *what = words_take(&words);
    if (keyword_matches(&(struct keyword){ "batch_script", 5 }, what))
        return write_batch_script(self, words, error);
    if (keyword_matches(&(struct keyword){ "config", 6 }, what))
        return fail_not_yet(error, "command", "write config");
    return fail(error, ERROR_CODE_INVALID, "invalid write argument:%s; use write batch_script",
                what);
}

int verb_wait_job(struct scontrol *self, struct words words, struct error *error)
{
    struct job_await request = { .until = JOB_MILESTONE_STARTED };
    if (text_to_u32(words_take(&words), 1, UINT32_MAX, &request.job_id, error) < 0)
        return fail_within(error, "Invalid job_id");
    if (words_expect_end(&words, "wait_job", error) < 0)
        return -1;
    const struct job_outcome *outcome =
        client_call(self->client, &job_await_type, &request, self->arena, error);
    if (!outcome)
        return -1;
    if (!outcome->job || job_state_has_ended(outcome->job->state))
        return fail(error, ERROR_CODE_JOB_FINISHED, "job %u is no longer running", request.job_id);
    if (!self->quiet)
        report_note("Nodes are ready for job %u", request.job_id);
    return 0;
}

int filter_choose_jobs(struct job_filter *filter, const char *text, struct arena *arena,
                       struct error *error)
{
    if (filter_choose_ids(filter, text, arena, error) < 0)
        return -1;
    for (size_t i = 0; i < filter->jobs_count; i++)
        if (filter->jobs[i].has_step)
            return fail(error, ERROR_CODE_JOB_ID, "%s names a step, and this takes jobs", text);
    return 0;
}
