/* sstat: what running steps use, measured on their nodes as it asks. */
#include "broker/local/client.h"
#include "cli/command/commands.h"
#include "cli/command/report.h"
#include "cli/status/history.h"
#include "cli/status/job_pages.h"
#include "cli/status/listing.h"
#include "cli/status/ruled.h"
#include "schemas/base/text.h"
#include "schemas/values/hostlist.h"
#include "schemas/values/job_name.h"
#include "schemas/values/timestamp.h"

#define PID_FIELDS "JobID,Nodelist,Pids"
#define DEFAULT_FIELDS                                                                            \
    "JobID,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,MaxRSSTask,AveRSS,"  \
    "MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,"     \
    "AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ConsumedEnergy,MaxDiskRead,"            \
    "MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask," \
    "AveDiskWrite,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,"           \
    "TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutAve,"        \
    "TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutMin,"                    \
    "TRESUsageOutMinNode,TRESUsageOutMinTask,TRESUsageOutTot"

struct sstat {
    struct ref_list jobs;
    struct word_list fields;
    enum delimiting delimiting;
    struct units units;
    enum notation notation;
    bool all_steps, by_node, no_header, help_format;
    uint32_t verbose;

    struct client *client;
    struct layout layout;
    json_t *objects; /* in its place, for --json */
    bool wants_pids;
    int status;
};

struct live_row {
    struct job_row row;                     /* first, for sacct's columns */
    const struct node_processes *processes; /* those of this line */
    size_t node_count;
    const char *node; /* if the line is one node's */
};

DEFINE_FORMULA(pids, struct live_row, NULL)
{
    for (size_t node = 0; node < row->node_count; node++)
        for (size_t i = 0; i < row->processes[node].pids_count; i++)
            buffer_printf(scratch, "%s%u", scratch->size ? "," : "", row->processes[node].pids[i]);
    return text_cell(buffer_text(scratch));
}

DEFINE_FORMULA(nodes, struct live_row, NULL)
{
    return row->node ? text_cell(row->node) : row_nodes.get(&row->row, scratch);
}

// clang-format off
static const struct column
    nodes_column = { 0, "Nodelist", NULL, &cell_hosts, BY(nodes), NULL, NULL, "where it runs", 20 },
    pids_column = { 0, "Pids", NULL, &cell_text, BY(pids), NULL, NULL, "its processes", 20 };
// clang-format on

/* Those of sacct that tell of a step's use, in its order, and two more. */
static struct column_table live_columns(struct arena *arena)
{
    enum { MEAN_TRANSFER_WIDTH = 12 };
    struct column *columns = ARENA_NEW(arena, struct column, history_columns.count + 2);
    size_t count = 0;
    for (size_t i = 0; i < history_columns.count; i++) {
        const struct column *column = &history_columns.columns[i];
        if (!column->name ||
            !text_list_has(DEFAULT_FIELDS ",ConsumedEnergyRaw,ReqCPUFreq", column->name))
            continue;
        bool counts_tasks = text_equal(column->name, "NTasks");
        if (counts_tasks)
            columns[count++] = nodes_column;
        columns[count++] = *column;
        if (text_after(column->name, "AveDisk"))
            columns[count - 1].width = MEAN_TRANSFER_WIDTH;
        if (counts_tasks)
            columns[count++] = pids_column;
    }
    return (struct column_table){ columns, count, "step" };
}

static void print_fields(void)
{
    SCOPED_ARENA(arena);
    struct column_table table = live_columns(&arena);
    columns_print_help(&table);
}

#define INTO(reader, member) .read = (reader), .offset = offsetof(struct sstat, member)

// clang-format off
static const struct option_row rows[] = {
    { "allsteps", 'a', INTO(read_flag, all_steps), "every running step of a job, not only its lowest" },
    { "fields", .argument = "LIST", INTO(read_more_words, fields) },
    { "format", 'o', .argument = "LIST", INTO(read_more_words, fields), "fields, each as NAME[%[-]WIDTH]; or all" },
    { "helpformat", 'e', INTO(read_flag, help_format), "list the names of the fields" },
    { "jobs", 'j', .argument = "IDS", INTO(read_job_refs, jobs), "these jobs or steps, such as 17, 17.0 or 17.batch" },
    NOTATION_OPTIONS(offsetof(struct sstat, notation)),
    { "noconvert", INTO(read_flag, units.no_convert), "write sizes in bytes" },
    { "noheader", 'n', INTO(read_flag, no_header), "no headings" },
    { "parsable", 'p', INTO(read_parsable, delimiting), "no padding, and a | after each field" },
    { "parsable2", 'P', INTO(read_parsable2, delimiting), "no padding, and a | between fields" },
    { "pidformat", 'i', INTO(read_flag, by_node), "a line for each node, with the fields " PID_FIELDS },
    { "verbose", 'v', INTO(read_counter, verbose), "tell which nodes are asked" },
};
// clang-format on

static const struct option_table option_table = {
    .rows = rows,
    .count = COUNT_OF(rows),
    .usage = "[OPTION]... -j IDS\nShow what running steps use.",
    .print_more = print_fields,
};

static void sstat_release(struct sstat *self)
{
    client_destroy(&self->client);
    layout_release(&self->layout);
    json_decref(self->objects);
}

static int compare_places(const void *left, const void *right)
{
    const struct node_processes *a = left, *b = right;
    return (a->node > b->node) - (a->node < b->node);
}

/* As sacct has a step. */
static json_t *live_json(const struct live_row *line, const struct hostlist *names,
                         const struct usage_now *now)
{
    json_t *object = history_step_json(&line->row), *processes = json_array();
    for (size_t i = 0; i < now->processes_count && line->processes[i].node < names->count; i++) {
        const struct node_processes *each = &line->processes[i];
        json_t *ids = json_array();
        for (size_t k = 0; k < each->pids_count; k++)
            json_array_append_new(ids, json_integer(each->pids[k]));
        json_array_append_new(
            processes,
            json_pack("{so so}", "node", json_text(names->names[each->node]), "pids", ids));
    }
    json_object_set_new(object, "processes", processes);
    json_object_set_new(object, "silent_nodes", json_text_or_null(now->silent));
    return object;
}

static void print_usage(struct sstat *self, struct live_row line, const struct usage_now *now)
{
    SCOPED_ARENA(arena);
    struct node_processes *sorted =
        ARENA_NEW(&arena, struct node_processes, now->processes_count + 1);
    for (size_t i = 0; i < now->processes_count; i++)
        sorted[i] = now->processes[i];
    qsort(sorted, now->processes_count, sizeof *sorted, compare_places);
    line.row.usage = now->usage;
    line.processes = sorted;
    line.node_count = self->by_node ? 1 : now->processes_count;
    if (!self->by_node && !self->notation) {
        ruled_print_row(&self->layout, &line);
        return;
    }
    struct hostlist names = { 0 };
    struct error ignored;
    hostlist_expand(line.row.placement->nodes, &arena, &names, &ignored);
    if (self->notation) {
        json_array_append_new(self->objects, live_json(&line, &names, now));
        return;
    }
    for (size_t i = 0; i < now->processes_count && sorted[i].node < names.count; i++) {
        line.processes = &sorted[i];
        line.node = names.names[sorted[i].node];
        ruled_print_row(&self->layout, &line);
    }
}

/* A step that has ended since it was listed is passed over. */
static void show_step(struct sstat *self, const struct job *job, const struct step *step)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(scratch);
    struct error error;
    struct job_view view = { .now = timestamp_now(), .units = self->units, .is_live = true };
    struct live_row line = { .row = step_row_of(&view, job, step) };
    const char *id = row_id.get(&line.row, &scratch).text;
    if (self->verbose)
        report_note("asking %s about StepId=%s", step->placement->nodes, id);
    struct job_ref ref = { .id = job->id, .has_step = true, .step_id = step->id };
    const struct usage_now *now =
        client_call(self->client, &usage_query_type,
                    &(struct usage_query){ .job = &ref, .pids = self->wants_pids || self->by_node },
                    &arena, &error);
    if (!now && error.code != ERROR_CODE_JOB_ID) {
        error_prefix(&error, "StepId=%s", id);
        self->status = report_failure(&error);
    }
    if (now && now->silent)
        report_warning("StepId=%s: the figures leave out %s, which did not answer", id,
                       now->silent);
    if (now)
        print_usage(self, line, now);
}

/* Returns how many it chose. Without a step named, that is the lowest numbered one. */
static size_t show_job(struct sstat *self, const struct job_ref *ref, const struct job *job,
                       const struct job_page *page)
{
    const struct step *lowest = NULL;
    size_t count = 0;
    for (const struct step *step = page->steps; step < page->steps + page->steps_count; step++) {
        if (step->job_serial != job->serial || (ref->has_step && step->id != ref->step_id))
            continue;
        if (ref->has_step || self->all_steps) {
            show_step(self, job, step);
            count++;
        } else if (step->id < STEP_INTERACTIVE && (!lowest || step->id < lowest->id)) {
            lowest = step;
        }
    }
    if (lowest)
        show_step(self, job, lowest);
    return count + (lowest != NULL);
}

/* As in Slurm, that nothing runs is told, and is no failure. */
static void report_none(const struct job_ref *ref, bool has_steps)
{
    SCOPED_BUFFER(id);
    job_ref_format(ref, &id);
    if (ref->has_step)
        report_error("StepId=%s not found running.", buffer_text(&id));
    else if (has_steps)
        report_error("no steps running for job %s; name its script as %s.batch, or use -a",
                     buffer_text(&id), buffer_text(&id));
    else
        report_error("couldn't get steps for job %s: it has none running; see sacct",
                     buffer_text(&id));
}

static int show_ref(struct sstat *self, const struct job_ref *ref, struct error *error)
{
    struct job_ref whole_job = *ref;
    whole_job.has_step = false;
    struct step_query query = { .filter =
                                    &(struct job_filter){ .jobs = &whole_job, .jobs_count = 1 } };
    size_t shown = 0, steps = 0;
    SCOPED_JOB_PAGES(pages, self->client, &query);
    FOR_EACH_JOB_PAGE (page, &pages, error) {
        for (size_t i = 0; i < page->jobs_count; i++)
            shown += show_job(self, ref, &page->jobs[i], page);
        steps += page->steps_count;
    }
    if (pages.status < 0)
        return -1;
    if (!shown)
        report_none(ref, steps > 0);
    return 0;
}

static int prepare_layout(struct sstat *self, const struct column_table *table, struct arena *arena,
                          struct error *error)
{
    const char *first = self->by_node ? PID_FIELDS : self->fields.count ? "" : DEFAULT_FIELDS;
    if (layout_parse_report(&self->layout, table, first, arena, error) < 0)
        return -1;
    for (size_t i = 0; i < self->fields.count; i++)
        if (layout_parse_report(&self->layout, table, self->fields.words[i], arena, error) < 0)
            return -1;
    for (size_t i = 0; i < self->layout.count; i++)
        self->wants_pids |= self->layout.slots[i].column->formula == &pids;
    ruled_delimit(&self->layout, self->delimiting, "|");
    return 0;
}

int sstat_main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    OWNED(sstat_release) struct sstat self = { 0 };
    struct error error;
    struct option_parser parser = { .table = &option_table, .target = &self, .arena = &arena };
    struct column_table table = live_columns(&arena);
    int first = options_read(&parser, argc, argv, &error);
    for (; first >= 0 && first < argc; first++)
        if (read_job_refs(argv[first], &self.jobs, &parser, &error) < 0)
            return report_failure(&error);
    if (first < 0 || prepare_layout(&self, &table, &arena, &error) < 0)
        return report_failure(&error);
    if (self.help_format) {
        columns_print_names(&table);
        return 0;
    }
    if (!self.jobs.count) {
        report_error("You didn't give me any jobs to stat. Name them with -j.");
        return 1;
    }
    self.objects = json_array();
    self.wants_pids |= self.notation != NOTATION_TEXT;
    if (!self.no_header && !self.notation)
        ruled_print_headings(&self.layout, self.delimiting);
    self.client = client_new(NULL);
    for (size_t i = 0; i < self.jobs.count; i++)
        if (show_ref(&self, &self.jobs.refs[i], &error) < 0)
            return report_failure(&error);
    if (self.notation)
        document_print(self.notation, "steps", json_incref(self.objects),
                       clusters_ask_name(self.client, &arena));
    return self.status;
}
