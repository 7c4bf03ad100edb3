/* scontrol show job: finds the jobs, here or in the federation. */
#include "cli/control/dialogue.h"
#include "cli/control/scontrol/job_record.h"
#include "cli/control/scontrol/scontrol.h"
#include "cli/status/copies.h"
#include "cli/status/job_pages.h"
#include "cli/status/json.h"
#include "schemas/values/job_filter.h"
#include "schemas/values/ranges.h"
#include "schemas/wire/wire.h"

#include <utlist.h>

struct job_showing {
    const struct scontrol *scontrol;
    const struct job_matcher *matcher;
    struct document document;
    struct job_query query;
    const char *cluster;
    size_t shown;
    struct copies copies;
};

/* If the id names just one of an array's waiting tasks, the record is about that task. */
static struct job as_chosen(const struct job *job, const struct job_matcher *matcher)
{
    static const struct job_spec no_spec;
    struct job chosen = *job;
    SCOPED_RANGES(tasks);
    if (job->array_pending)
        job_matcher_pending_tasks(matcher, job, &tasks);
    if (ranges_size(&tasks) == 1) {
        chosen.array_task_id = ranges_take_first(&tasks);
        chosen.array_pending = NULL;
    }
    if (!chosen.spec)
        chosen.spec = &no_spec;
    return chosen;
}

static void print_page(struct job_showing *showing, const struct source *source,
                       const struct job_page *page)
{
    for (size_t i = 0; i < page->jobs_count; i++) {
        struct job job = as_chosen(&page->jobs[i], showing->matcher);
        if (!copies_choose(&showing->copies, job.id, source))
            continue;
        if (showing->document.notation == NOTATION_TEXT)
            job_record_print(showing->scontrol, &job, showing->matcher, page->now);
        else
            document_add(&showing->document, job_json(&job, page->cluster, page->now));
        showing->shown++;
    }
}

/* Pages wait for those of the other clusters, if there may be any. */
struct kept_page {
    const struct job_page *page;
    struct kept_page *prev, *next;
};

static int read_jobs_of(struct source *source, void *context, struct error *error)
{
    struct job_showing *showing = context;
    struct canvass *canvass = source->canvass;
    struct job_query query = showing->query;
    struct kept_page *kept = NULL;
    if (!(query.filter = source_filter(source, query.filter, error)))
        return -1;
    SCOPED_JOB_PAGES(pages, source->client, &query);
    FOR_EACH_JOB_PAGE (page, &pages, error) {
        if (source->is_own)
            showing->cluster = arena_strdup(showing->scontrol->arena, page->cluster);
        if (!kept && !canvass->federation && !(page->fed_display && canvass_widen(canvass)) &&
            !(page_leaves_jobs_open(page, query.filter) &&
              canvass_follow_jobs(canvass, query.filter))) {
            print_page(showing, source, page);
            continue;
        }
        struct kept_page *item = ARENA_NEW(&source->arena, struct kept_page, 1);
        item->page = wire_clone(&job_page_type, page);
        DL_APPEND(kept, item);
        source->found = kept;
    }
    if (pages.status < 0 && error->code == ERROR_CODE_JOB_ID &&
        (canvass->federation || canvass_follow_jobs(canvass, query.filter)))
        return 0;
    return pages.status;
}

static void release_pages(void *kept)
{
    for (struct kept_page *item = kept; item; item = item->next)
        free((void *)item->page);
}

static void print_kept_pages(struct job_showing *showing, const struct canvass *canvass)
{
    FOR_EACH_SOURCE (source, canvass)
        for (const struct kept_page *item = source->found; item; item = item->next)
            for (size_t i = 0; canvass_merges(canvass) && i < item->page->jobs_count; i++)
                copies_consider(&showing->copies, &item->page->jobs[i], source);
    FOR_EACH_SOURCE (source, canvass)
        for (const struct kept_page *item = source->found; item; item = item->next)
            print_page(showing, source, item->page);
    copies_release(&showing->copies);
}

int show_jobs(struct scontrol *self, const char *which, struct error *error)
{
    struct job_filter filter = { 0 };
    if (which && filter_choose_ids(&filter, which, self->arena, error) < 0)
        return -1;
    OWNED(job_matcher_destroy) struct job_matcher *matcher = job_matcher_new(&filter, error);
    if (!matcher)
        return -1;
    struct job_showing showing = { .scontrol = self,
                                   .matcher = matcher,
                                   .document = { self->notation, .key = "jobs" } };
    showing.query =
        (struct job_query){ .filter = &filter, .ended = true, .hidden = self->all || which };
    SCONTROL_CANVASS(canvass, self, .read = read_jobs_of, .release = release_pages,
                     .context = &showing, .begins_at_home = true);
    if (canvass_take(&canvass, error) < 0)
        return fail_within(error, "slurm_load_jobs error");
    print_kept_pages(&showing, &canvass);
    if (showing.shown == 0 && which)
        return fail(error, ERROR_CODE_INVALID, "slurm_load_jobs error: %s: there is no job %s",
                    wire_enum_label(&error_code_enum, ERROR_CODE_JOB_ID), which);
    if (self->notation != NOTATION_TEXT)
        document_end(&showing.document, showing.cluster);
    else if (showing.shown == 0 && !self->quiet)
        say("No jobs in the system");
    return 0;
}
