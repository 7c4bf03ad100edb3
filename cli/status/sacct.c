/* sacct: past and present jobs, and their steps. */
#include "broker/local/client.h"
#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "cli/status/copies.h"
#include "cli/status/history.h"
#include "cli/status/job_pages.h"
#include "cli/status/sacct_options.h"
#include "schemas/base/text.h"
#include "schemas/values/job_filter.h"
#include "schemas/values/timestamp.h"

#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

enum { SCRIPT_RULE_WIDTH = 80 };
#define NO_STEP UINT32_MAX

/* The lines of one job and its steps. Pages come in the order in which records were made, which
 * scatters the tasks of an array; so the lines are kept, and the far larger records are not. */
struct entry {
    int64_t submit_time, id_rank;
    size_t offset, size;
    const struct source *source;
    uint32_t job_id;
    json_t *object; /* in place of the lines, while it is open which copy of the job is shown */
};

struct sacct {
    struct sacct_options options;
    struct client *client;
    struct copies copies;

    /* Of the page that is being added. */
    struct source *source;
    struct job_matcher *matcher;
    struct job_view view;

    struct layout layout;
    struct document document;
    struct buffer lines, scratch;
    struct entry *entries;
    size_t entry_count;
};

struct step_list {
    const struct step *steps;
    size_t count;
};

static void sacct_release(struct sacct *self)
{
    client_destroy(&self->client);
    copies_release(&self->copies);
    for (size_t i = 0; i < self->entry_count; i++)
        json_decref(self->entries[i].object);
    layout_release(&self->layout);
    buffer_release(&self->lines);
    buffer_release(&self->scratch);
    free(self->entries);
}

/* For --truncate. What has not ended is left open, and ends at the view's now. */
static void cut_to_window(const struct sacct *self, int64_t *start, int64_t *end)
{
    const struct history_query *query = &self->options.query;
    if (!self->options.truncate)
        return;
    if (*start && *start < query->since)
        *start = query->since;
    if (query->until && *start > query->until)
        *start = query->until;
    if (query->until && *end > query->until)
        *end = query->until;
    if (*end && *end < *start)
        *end = *start;
}

static struct usage usage_in_all(struct step_list list)
{
    struct usage sum = { 0 };
    for (size_t i = 0; i < list.count; i++)
        if (list.steps[i].usage) {
            sum.user_us += list.steps[i].usage->user_us;
            sum.system_us += list.steps[i].usage->system_us;
        }
    return sum;
}

static void add_steps(struct sacct *self, const struct job *job, struct step_list list, json_t *to)
{
    for (size_t i = 0; i < list.count; i++) {
        struct step step = list.steps[i];
        if (!job_matcher_accepts_step(self->matcher, job, step.id))
            continue;
        cut_to_window(self, &step.start_time, &step.end_time);
        struct job_row row = step_row_of(&self->view, job, &step);
        if (to)
            json_array_append_new(to, history_step_json(&row));
        else
            layout_add_row(&self->layout, &row, &self->lines);
    }
}

static void add_entry(struct sacct *self, const struct job *job, struct step_list steps)
{
    struct usage usage = usage_in_all(steps);
    struct job_row row = job_row_of(&self->view, job);
    row.usage = &usage;
    self->scratch.size = 0;
    struct entry entry = { job->submit_time, row_id.get(&row, &self->scratch).number,
                           self->lines.size, .source = self->source, .job_id = job->id };
    if (self->document.notation) {
        entry.object = history_job_json(&row);
        add_steps(self, job, steps, json_object_get(entry.object, "steps"));
    } else {
        if (self->options.allocations || job_matcher_accepts_step(self->matcher, job, NO_STEP))
            layout_add_row(&self->layout, &row, &self->lines);
        add_steps(self, job, steps, NULL);
        entry.size = self->lines.size - entry.offset;
    }
    if (entry.object && self->source->canvass->count == 1)
        document_add(&self->document, entry.object);
    else
        APPEND(self->entries, self->entry_count, entry);
}

/* Tasks that never started share one record, of which -j may have named only some. */
static void add_unstarted_tasks(struct sacct *self, struct job *job)
{
    SCOPED_RANGES(all);
    SCOPED_RANGES(tasks);
    SCOPED_BUFFER(indices);
    struct error ignored;
    job_matcher_pending_tasks(self->matcher, job, &tasks);
    ranges_parse(job->array_pending, MAX_ARRAY_SIZE, &all, &ignored);
    bool is_one_named = ranges_size(&tasks) == 1 && ranges_size(&all) > 1;
    if (!self->options.each_task && !is_one_named) {
        ranges_format(&tasks, &indices);
        struct job folded = *job;
        folded.array_pending = buffer_text(&indices);
        add_entry(self, &folded, (struct step_list){ 0 });
        return;
    }
    job->array_pending = NULL;
    while (tasks.count) {
        job->array_task_id = ranges_take_first(&tasks);
        add_entry(self, job, (struct step_list){ 0 });
    }
}

static void add_job(struct sacct *self, struct job job, struct step_list steps)
{
    cut_to_window(self, &job.start_time, &job.end_time);
    const struct passwd *user = self->options.local_uid && job.user ? getpwnam(job.user) : NULL;
    if (user)
        job.uid = user->pw_uid;
    if (text_is_empty(job.array_pending))
        add_entry(self, &job, steps);
    else
        add_unstarted_tasks(self, &job);
}

/* A file or a pipe gets the script byte for byte; a terminal gets nothing that could drive it. */
static void print_script_text(struct bytes script)
{
    if (!isatty(STDOUT_FILENO)) {
        fwrite(script.data, 1, script.size, stdout);
        return;
    }
    SCOPED_BUFFER(safe);
    FREED char *text = xstrndup((const char *)script.data, script.size);
    for (char *at = text; *at;) {
        size_t length = strcspn(at, "\n\t");
        char space = at[length];
        at[length] = '\0';
        text_add_printable(&safe, at);
        buffer_add(&safe, &space, space != '\0');
        at += length + (space != '\0');
    }
    fputs(buffer_text(&safe), stdout);
}

static int print_script(struct sacct *self, struct source *source, const struct job *job,
                        struct error *error)
{
    SCOPED_ARENA(arena);
    struct bytes script = bytes_of_text("NONE\n");
    if (job->origin == JOB_ORIGIN_HERE && (!job->spec || job->spec->kind == JOB_KIND_BATCH)) {
        struct job_script_query query = { .job = &(struct job_ref){ .id = job->id },
                                          .environment = self->options.environments };
        const struct job_script *reply =
            client_call(source->client, &job_script_query_type, &query, &arena, error);
        if (!reply)
            return -1;
        script = reply->script.size ? reply->script : script;
    }
    if (!self->options.listing.no_header) {
        struct job_row row = job_row_of(&self->view, job);
        self->scratch.size = 0;
        printf("%s for %s\n", self->options.environments ? "Environment used" : "Batch Script",
               row_id.get(&row, &self->scratch).text);
        for (int i = 0; i < SCRIPT_RULE_WIDTH; i++)
            putchar('-');
        putchar('\n');
    }
    print_script_text(script);
    putchar('\n');
    return 0;
}

static void add_page(struct sacct *self, const struct job_page *page)
{
    const struct history_query *query = &self->options.query;
    bool ends_early = self->options.truncate && query->until && query->until < page->now;
    self->view.now = ends_early ? query->until : page->now;
    size_t next = 0;
    for (size_t i = 0; i < page->jobs_count; i++) {
        const struct job *job = &page->jobs[i];
        size_t first = next;
        while (next < page->steps_count && page->steps[next].job_serial == job->serial)
            next++;
        if (!sacct_accepts(&self->options, job))
            continue;
        if (self->source->canvass->federation && !query->duplicates)
            copies_consider(&self->copies, job, self->source);
        add_job(self, *job, (struct step_list){ next ? &page->steps[first] : NULL, next - first });
    }
}

/* A job that waits in several clusters has one script. */
static int print_scripts(struct sacct *self, struct source *source, const struct job_page *page,
                         struct error *error)
{
    for (const struct job *job = page->jobs; job < page->jobs + page->jobs_count; job++) {
        bool is_repeat =
            source->canvass->federation && job->is_copy && job->state == JOB_STATE_PENDING;
        if (!is_repeat && sacct_accepts(&self->options, job) &&
            print_script(self, source, job, error) < 0)
            return -1;
    }
    return 0;
}

/* For --whole-hetjob: names the first component of each one that is named. */
static int add_leaders(struct source *source, struct history_query query, struct job_filter *filter,
                       struct error *error)
{
    query.steps = false;
    SCOPED_BUFFER(refs);
    buffer_add(&refs, filter->jobs, filter->jobs_count * sizeof *filter->jobs);
    SCOPED_JOB_PAGES(pages, source->client, &query);
    FOR_EACH_JOB_PAGE (page, &pages, error)
        for (const struct job *job = page->jobs; job < page->jobs + page->jobs_count; job++)
            if (job->het_job_id)
                buffer_add(&refs, &(struct job_ref){ .id = job->het_job_id },
                           sizeof(struct job_ref));
    if (pages.status < 0)
        return -1;
    filter->jobs = memcpy(arena_alloc(&source->arena, 1, refs.size), refs.data, refs.size);
    filter->jobs_count = refs.size / sizeof *filter->jobs;
    return 0;
}

static int read_pages(struct source *source, void *context, struct error *error)
{
    struct sacct *self = context;
    struct history_query query = self->options.query;
    struct job_filter *filter = source_filter(source, &self->options.filter, error);
    query.filter = filter;
    if (!filter || (self->options.whole_hetjob == CHOICE_YES && self->options.jobs.count &&
                    add_leaders(source, query, filter, error) < 0))
        return -1;
    OWNED(job_matcher_destroy) struct job_matcher *matcher = job_matcher_new(filter, error);
    if (!matcher)
        return -1;
    SCOPED_JOB_PAGES(pages, source->client, &query);
    FOR_EACH_JOB_PAGE (page, &pages, error) {
        if (self->options.scripts && print_scripts(self, source, page, error) < 0)
            return -1;
        if (!source->cluster)
            source->cluster = arena_strdup(&source->arena, page->cluster);
        self->source = source;
        self->matcher = matcher;
        self->view.cluster = source->cluster;
        if (!self->options.scripts)
            add_page(self, page);
    }
    return pages.status;
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    if (a->submit_time != b->submit_time)
        return a->submit_time < b->submit_time ? -1 : 1;
    if (a->id_rank != b->id_rank)
        return a->id_rank < b->id_rank ? -1 : 1;
    if (a->source != b->source)
        return strcmp(a->source->cluster, b->source->cluster);
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static void print_entries(struct sacct *self, const struct canvass *canvass)
{
    if (!self->document.notation && !self->options.listing.no_header)
        ruled_print_headings(&self->layout, self->options.delimiting);
    if (self->entry_count)
        qsort(self->entries, self->entry_count, sizeof *self->entries, compare_entries);
    for (size_t i = 0; i < self->entry_count; i++) {
        const struct entry *entry = &self->entries[i];
        if (!copies_choose(&self->copies, entry->job_id, entry->source))
            continue;
        if (entry->object)
            document_add(&self->document, json_incref(entry->object));
        else if (entry->size)
            fwrite(self->lines.data + entry->offset, 1, entry->size, stdout);
    }
    if (self->document.notation)
        document_end(&self->document, canvass_home(canvass)->cluster);
}

static void report_window(const struct history_query *query)
{
    SCOPED_BUFFER(since);
    SCOPED_BUFFER(until);
    timestamp_format_standard(query->since, &since);
    timestamp_format_standard(query->until, &until);
    report_note("Jobs in the time window from %s to %s", buffer_text(&since),
                query->until ? buffer_text(&until) : "now");
}

static int prepare(struct sacct *self, struct arena *arena, struct error *error)
{
    const struct sacct_options *options = &self->options;
    for (size_t i = 0; i < options->fields.count; i++)
        if (layout_parse_report(&self->layout, &history_columns, options->fields.words[i], arena,
                                error) < 0)
            return -1;
    ruled_delimit(&self->layout, options->delimiting, options->delimiter);
    /* Programs expand the indices of an array, and cannot do with a list that ends in dots. */
    bool is_for_programs = options->delimiting != PADDED || options->listing.notation;
    self->view = (struct job_view){
        .units = options->listing.units,
        .index_limit = index_limit_from_environment(is_for_programs ? 0 : DEFAULT_INDEX_LIMIT),
        .expand_patterns = options->expand_patterns,
    };
    self->document = (struct document){ options->listing.notation, .key = "jobs" };
    self->client = client_new(NULL);
    return 0;
}

int sacct_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    OWNED(sacct_release) struct sacct self = { 0 };
    struct error error;
    if (sacct_options_read(&self.options, argc, argv, &arena, &error) < 0)
        return report_failure(&error);
    if (self.options.listing.help_format) {
        columns_print_names(&history_columns);
        return 0;
    }
    if (self.options.listing.verbose)
        report_window(&self.options.query);
    if (prepare(&self, &arena, &error) < 0)
        return report_failure(&error);
    const struct listing_options *listing = &self.options.listing;
    SCOPED_CANVASS(canvass, self.client, listing->clusters, listing->breadth, read_pages,
                   .context = &self);
    canvass_follow_jobs(&canvass, &self.options.filter);
    if (canvass_take(&canvass, &error) < 0)
        return report_failure(&error);
    if (!self.options.scripts)
        print_entries(&self, &canvass);
    return canvass_report_failures(&canvass);
}
