/* scontrol show step. */
#include "cli/control/dialogue.h"
#include "cli/control/scontrol/record.h"
#include "cli/control/scontrol/scontrol.h"
#include "cli/control/scontrol/show_gres.h"
#include "cli/status/job_pages.h"
#include "cli/status/job_row.h"
#include "schemas/values/job_name.h"
#include "schemas/values/step_ports.h"
#include "schemas/values/tres.h"

static const char *const distributions[] = {
    [DISTRIBUTION_DEFAULT] = "Block",       [DISTRIBUTION_BLOCK] = "Block",
    [DISTRIBUTION_CYCLIC] = "Cyclic",       [DISTRIBUTION_PLANE] = "Plane",
    [DISTRIBUTION_ARBITRARY] = "Arbitrary",
};

static void print_step(const struct scontrol *self, const struct job *job, const struct step *step)
{
    struct record record = record_begin(self->one_line);
    job_id_format(job, record_key(&record, "StepId"));
    buffer_add_char(&record.text, '.');
    step_id_format(step->id, &record.text);
    record_add(&record, "UserId=%u", job->uid);
    record_add_time(&record, "StartTime", step->start_time, "Unknown");
    record_add_minutes(&record, "TimeLimit", step->time_limit ? step->time_limit : INFINITE32);
    record_next_line(&record);
    record_add(&record, "State=%s Partition=%s NodeList=%s",
               wire_enum_label(&job_state_enum, step->state), text_or_null(job->partition),
               text_or_null(step->placement ? step->placement->nodes : NULL));
    record_next_line(&record);
    record_add(&record, "Nodes=%u CPUs=%u Tasks=%u Name=%s Network=(null)", step->node_count,
               step->cpu_count, step->task_count, text_or_null(step->name));
    record_next_line(&record);
    struct tres tres = tres_placed(step->placement);
    tres.billing = 0;
    tres_format(&tres, TRES_BY_ID, record_key(&record, "TRES"));
    record_next_line(&record);
    if (step->port_count)
        step_ports_format(step, record_key(&record, "ResvPorts"));
    else
        record_add(&record, "ResvPorts=(null)");
    record_next_line(&record);
    record_add(&record, "CPUFreqReq=Default");
    if (step->id != STEP_BATCH)
        record_add(&record, "Dist=%s", distributions[step->distribution]);
    record_next_line(&record);
    record_add(&record, "SrunHost:Pid=%s:0", text_or_null(step->host));
    add_gres_request(&record, step->gres, "TresPerStep");
    record_end(&record);
}

struct step_showing {
    const struct scontrol *scontrol;
    struct step_query query;
    size_t shown;
    struct document document;
};

static void print_page(struct step_showing *showing, const struct job_page *page)
{
    struct job_view view = { .cluster = page->cluster, .now = page->now };
    size_t next = 0;
    for (const struct job *job = page->jobs; job < page->jobs + page->jobs_count; job++) {
        for (; next < page->steps_count && page->steps[next].job_serial == job->serial; next++) {
            struct job_row row = step_row_of(&view, job, &page->steps[next]);
            if (showing->document.notation)
                document_add(&showing->document, step_row_json(&row));
            else
                print_step(showing->scontrol, job, row.step);
        }
    }
}

static int print_steps_of(struct source *source, void *context, struct error *error)
{
    struct step_showing *showing = context;
    struct step_query query = showing->query;
    if (!(query.filter = source_filter(source, query.filter, error)))
        return -1;
    SCOPED_JOB_PAGES(pages, source->client, &query);
    FOR_EACH_JOB_PAGE (page, &pages, error) {
        print_page(showing, page);
        showing->shown += page->steps_count;
    }
    bool is_absent = pages.status < 0 && error->code == ERROR_CODE_JOB_ID;
    return is_absent && source->canvass->federation ? 0 : pages.status;
}

/* Slurm's words differ as the job or only the step is missing. */
static int explain_absence(const struct scontrol *self, const struct job_filter *filter,
                           const char *which, struct error *error)
{
    struct job_query query = { .filter = filter, .ended = true, .hidden = true };
    if (!client_call(self->client, &job_query_type, &query, self->arena, error))
        return fail_within(error, "slurm_get_job_steps error");
    return say_not_found(self, "Job step", which);
}

int show_steps(struct scontrol *self, const char *which, struct error *error)
{
    struct job_filter filter = { 0 };
    if (which && filter_choose_ids(&filter, which, self->arena, error) < 0)
        return -1;
    struct step_showing showing = { self,
                                    { .filter = &filter, .hidden = self->all || which },
                                    .document = { self->notation, .key = "steps" } };
    SCONTROL_CANVASS(canvass, self, .read = print_steps_of, .context = &showing);
    if (which)
        canvass_follow_jobs(&canvass, &filter);
    else
        canvass_widen(&canvass); /* as Slurm does, whatever its manual says */
    if (canvass_take(&canvass, error) < 0)
        return fail_within(error, "slurm_get_job_steps error");
    size_t shown = showing.shown;
    if (shown == 0 && which)
        return explain_absence(self, &filter, which, error);
    if (self->notation)
        document_end(&showing.document, clusters_ask_name(self->client, self->arena));
    else if (shown == 0 && !self->quiet)
        say("No job steps in the system");
    return 0;
}
