/* The verbs for jobs that have started: suspend, resume, notify and completing; also top, and the
 * scripts that follow a shrinking. */
#include "cli/columns/cell.h"
#include "cli/command/report.h"
#include "cli/control/dialogue.h"
#include "cli/control/lookup.h"
#include "cli/control/scontrol/scontrol.h"
#include "cli/status/job_pages.h"
#include "cli/status/node_pages.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"
#include "schemas/values/duration.h"
#include "schemas/values/environment.h"
#include "schemas/values/timestamp.h"

static int take_jobs(const struct scontrol *self, struct words words, struct job_filter *filter,
                     struct error *error)
{
    SCOPED_BUFFER(ids);
    for (const char *word; (word = words_take(&words));) {
        struct assignment given = assignment_of(word, self->arena);
        bool has_key = keyword_matches(&(struct keyword){ "JobId", 3 }, given.key);
        if (!has_key || given.value)
            buffer_printf(&ids, "%s%s", ids.size ? "," : "", has_key ? given.value : word);
    }
    return filter_choose_jobs(filter, buffer_text(&ids), self->arena, error);
}

static int set_suspended(const struct scontrol *self, struct words words, bool resume,
                         struct error *error)
{
    struct job_filter filter = { 0 };
    if (take_jobs(self, words, &filter, error) < 0)
        return -1;
    return ask_job_change(self, &job_suspend_type,
                          &(struct job_suspend){ .filter = &filter, .resume = resume }, error);
}

int verb_suspend(struct scontrol *self, struct words words, struct error *error)
{
    return set_suspended(self, words, false, error);
}

int verb_resume(struct scontrol *self, struct words words, struct error *error)
{
    return set_suspended(self, words, true, error);
}

int verb_top(struct scontrol *self, struct words words, struct error *error)
{
    struct job_filter filter = { 0 };
    if (take_jobs(self, words, &filter, error) < 0)
        return -1;
    struct job_ref *reversed = ARENA_NEW(self->arena, struct job_ref, filter.jobs_count);
    for (size_t i = 0; i < filter.jobs_count; i++)
        reversed[i] = filter.jobs[filter.jobs_count - 1 - i];
    filter.jobs = reversed;
    return ask_job_change(self, &job_top_type, &(struct job_top){ .filter = &filter }, error);
}

int verb_notify(struct scontrol *self, struct words words, struct error *error)
{
    struct job_filter filter = { 0 };
    if (filter_choose_jobs(&filter, words_take(&words), self->arena, error) < 0)
        return -1;
    SCOPED_BUFFER(text);
    for (const char *word; (word = words_take(&words));)
        buffer_printf(&text, "%s%s", text.size ? " " : "", word);
    if (!text.size)
        return fail(error, ERROR_CODE_INVALID,
                    "too few arguments for keyword:notify; give a job and a message");
    return ask_job_change(self, &job_notify_type,
                          &(struct job_notify){ .filter = &filter, .text = buffer_text(&text) },
                          error);
}

/* Folded; NULL if there are none. */
static const char *nodes_among(const struct node_page *page, bool down, struct arena *arena)
{
    SCOPED_BUFFER(folded);
    const char **names = ARENA_NEW(arena, const char *, page->nodes_count);
    size_t count = 0;
    for (size_t i = 0; i < page->nodes_count; i++)
        if (down ? page->nodes[i].down : page->nodes[i].completing)
            names[count++] = page->nodes[i].name;
    hostlist_fold(names, count, &folded);
    return count ? arena_strdup(arena, buffer_text(&folded)) : NULL;
}

static void print_completing(struct client *client, struct document *document,
                             const struct job *job, const struct job_page *page)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(line);
    struct error error;
    struct node_query query = { .nodes = job->placement ? job->placement->nodes : "" };
    const struct node_page *nodes = node_pages_fetch(client, query, &arena, &error);
    if (!nodes)
        report_failure(&error);
    const char *completing = nodes ? nodes_among(nodes, false, &arena) : NULL;
    const char *down = nodes ? nodes_among(nodes, true, &arena) : NULL;
    uint64_t seconds = page->now > job->end_time ? (uint64_t)(page->now - job->end_time) : 0;
    if (document->notation) {
        document_add(document,
                     json_pack("{sI so sI so so so}", "job_id", (json_int_t)job->id, "cluster",
                               json_text(page->cluster), "end_time", (json_int_t)job->end_time,
                               "completing_time", json_count(seconds), "completing_nodes",
                               json_text_or_null(completing), "down_nodes",
                               json_text_or_null(down)));
        return;
    }
    buffer_printf(&line, "JobId=%u EndTime=", job->id);
    timestamp_format(job->end_time, &line);
    buffer_add_text(&line, " CompletingTime=");
    duration_format(seconds, DURATION_FULL, &line);
    buffer_add_char(&line, ' ');
    if (completing)
        buffer_printf(&line, "Nodes(COMPLETING)=%s ", completing);
    if (down)
        buffer_printf(&line, "Nodes(DOWN)=%s ", down);
    say("%s", buffer_text(&line));
}

static int print_completing_of(struct source *source, void *document, struct error *error)
{
    const struct job_filter filter = { .states = &(enum job_state){ JOB_STATE_COMPLETING },
                                       .states_count = 1 };
    struct job_query query = { .filter = &filter, .hidden = true };
    SCOPED_JOB_PAGES(pages, source->client, &query);
    FOR_EACH_JOB_PAGE (page, &pages, error)
        for (size_t i = 0; i < page->jobs_count; i++)
            print_completing(source->client, document, &page->jobs[i], page);
    return pages.status;
}

int verb_completing(struct scontrol *self, struct words words, struct error *error)
{
    struct document document = { self->notation, .key = "jobs" };
    SCONTROL_CANVASS(canvass, self, .read = print_completing_of, .context = &document);
    if (words_expect_end(&words, "completing", error) < 0 || canvass_take(&canvass, error) < 0)
        return -1;
    if (self->notation)
        document_end(&document, clusters_ask_name(self->client, self->arena));
    return 0;
}

static const struct shell {
    const char *ending, *set, *joint, *unset;
} shells[] = {
    { "sh", "export ", "=", "unset " },
    { "csh", "setenv ", " ", "unsetenv " },
};

/* What counted the old tasks is unset, so that srun works them out again. */
static void compose_script(const struct shell *shell, const struct job *job, struct buffer *out)
{
    static const char *const renewed[] = { "SLURM_NODELIST", "SLURM_JOB_NODELIST", "SLURM_NNODES",
                                           "SLURM_JOB_NUM_NODES", "SLURM_JOB_CPUS_PER_NODE" };
    static const char *const outdated[] = { "SLURM_NPROCS", "SLURM_NTASKS",
                                            "SLURM_TASKS_PER_NODE" };
    SCOPED_ENVIRONMENT(variables);
    environment_describe_job(&variables, job, NULL);
    for (size_t i = 0; i < COUNT_OF(renewed); i++) {
        buffer_printf(out, "%s%s%s'", shell->set, renewed[i], shell->joint);
        for (const char *at = environment_get(&variables, renewed[i]); at && *at; at++)
            buffer_printf(out, *at == '\'' ? "'\\%c'" : "%c", *at);
        buffer_add_text(out, "'\n");
    }
    for (size_t i = 0; i < COUNT_OF(outdated); i++)
        buffer_printf(out, "%s%s\n", shell->unset, outdated[i]);
}

static void write_scripts(const struct scontrol *self, const struct job_page *page)
{
    for (const struct job *job = page->jobs; job < page->jobs + page->jobs_count; job++) {
        bool written = job->state == JOB_STATE_RUNNING;
        for (size_t i = 0; written && i < COUNT_OF(shells); i++) {
            SCOPED_BUFFER(script);
            FREED char *path = xasprintf("slurm_job_%u_resize.%s", job->id, shells[i].ending);
            struct error error;
            compose_script(&shells[i], job, &script);
            written = file_replace(path, buffer_bytes(&script), 0700, &error) == 0;
            if (!written)
                report_warning("job %u has shrunk, but %s", job->id, error.message);
        }
        if (written && !self->quiet)
            say("To bring the job's variables up to date, source ./slurm_job_%u_resize.sh, or in "
                "csh ./slurm_job_%u_resize.csh",
                job->id, job->id);
    }
}

/* Outside a job there are no variables to renew. */
int write_resize_scripts(const struct scontrol *self, const struct job_filter *filter,
                         struct error *error)
{
    if (!getenv("SLURM_JOB_ID"))
        return 0;
    struct job_query query = { .filter = filter, .hidden = true };
    SCOPED_JOB_PAGES(pages, self->client, &query);
    FOR_EACH_JOB_PAGE (page, &pages, error)
        write_scripts(self, page);
    return pages.status;
}
