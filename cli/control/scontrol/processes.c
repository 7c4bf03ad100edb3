/* listpids and pidinfo: the processes of jobs on one node, as its supervisors know them. */
#include "cli/columns/cell.h"
#include "cli/command/report.h"
#include "cli/control/dialogue.h"
#include "cli/control/scontrol/record.h"
#include "cli/control/scontrol/scontrol.h"
#include "cli/status/job_pages.h"
#include "cli/status/node_pages.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"
#include "schemas/values/hostlist.h"
#include "schemas/values/job_name.h"
#include "schemas/values/timestamp.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <time.h>

#define PID_LINE "%-8s %-8s %-8s %-7s %-8s"

struct search {
    struct scontrol *self;
    struct job_filter filter;
    struct hostlist nodes; /* sorted; several if they share this host */
    void (*found)(struct search *search, const struct job *job, const struct step *step,
                  uint32_t pid);
    uint32_t wanted_pid;
    size_t count;
    struct document document;
};

/* Inside a job its variable tells apart the nodes that share a host. */
static int choose_node(struct search *search, const char *name, struct error *error)
{
    const struct scontrol *self = search->self;
    name = name ? name : text_or(getenv("SLURMD_NODENAME"), "localhost");
    search->filter.nodes = node_names_resolve(self->client, name, self->arena, error);
    if (!search->filter.nodes ||
        hostlist_expand(search->filter.nodes, self->arena, &search->nodes, error) < 0)
        return fail_within(error, "this works on a compute node");
    hostlist_sort(&search->nodes);
    return 0;
}

/* Steps that have just ended, and those of other users, are passed over. */
static int search_step(struct search *search, const struct job *job, const struct step *step,
                       struct error *error)
{
    SCOPED_ARENA(arena);
    struct hostlist names;
    struct job_ref ref = { .id = job->id, .has_step = true, .step_id = step->id };
    const struct usage_now *now =
        client_call(search->self->client, &usage_query_type,
                    &(struct usage_query){ .job = &ref, .pids = true }, &arena, error);
    if (!now)
        return error->code == ERROR_CODE_JOB_ID || error->code == ERROR_CODE_DENIED ? 0 : -1;
    if (now->silent)
        report_warning("%s did not answer for job %u", now->silent, job->id);
    if (hostlist_expand(step->placement->nodes, &arena, &names, error) < 0)
        return -1;
    for (size_t i = 0; i < now->processes_count; i++) {
        const struct node_processes *each = &now->processes[i];
        if (each->node >= names.count ||
            !hostlist_sorted_has(&search->nodes, names.names[each->node]))
            continue;
        for (size_t j = 0; j < each->pids_count; j++)
            search->found(search, job, step, each->pids[j]);
    }
    return 0;
}

static int search_steps(struct search *search, struct error *error)
{
    struct step_query query = { .filter = &search->filter, .hidden = true };
    SCOPED_JOB_PAGES(pages, search->self->client, &query);
    FOR_EACH_JOB_PAGE (page, &pages, error) {
        const struct job *job = page->jobs;
        for (size_t i = 0; i < page->steps_count; i++) {
            while (job->serial != page->steps[i].job_serial)
                job++;
            if (search_step(search, job, &page->steps[i], error) < 0)
                return -1;
        }
    }
    return pages.status;
}

static const char *variable_in(struct buffer *variables, const char *name_and_sign)
{
    const char *at = buffer_text(variables), *end = at + variables->size;
    while (at < end && !text_after(at, name_and_sign))
        at += strlen(at) + 1;
    return at < end ? text_after(at, name_and_sign) : "-";
}

static json_t *rank_json(const char *text)
{
    uint64_t rank;
    return text_scan_u64(&text, &rank) ? json_count(rank) : json_null();
}

static void end_document(struct search *search)
{
    const struct scontrol *self = search->self;
    if (self->notation)
        document_end(&search->document, clusters_ask_name(self->client, self->arena));
}

/* Only a task itself has ranks, although its children inherit the variables. */
static void print_pid(struct search *search, const struct job *job, const struct step *step,
                      uint32_t pid)
{
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(variables);
    SCOPED_BUFFER(step_id);
    struct error ignored;
    const char *digits = arena_printf(&arena, "%u", pid);
    file_read(arena_printf(&arena, "/proc/%u/environ", pid), MAX_COMMAND, &variables, &ignored);
    bool is_task = text_equal(variable_in(&variables, "SLURM_TASK_PID="), digits);
    step_id_format(step->id, &step_id);
    const char *local = is_task ? variable_in(&variables, "SLURM_LOCALID=") : "-";
    const char *global = is_task ? variable_in(&variables, "SLURM_PROCID=") : "-";
    if (search->document.notation)
        document_add(&search->document,
                     json_pack("{sI sI ss so so}", "pid", (json_int_t)pid, "job_id",
                               (json_int_t)job->id, "step_id", buffer_text(&step_id),
                               "local_task_id", rank_json(local), "global_task_id",
                               rank_json(global)));
    else
        say(PID_LINE, digits, arena_printf(&arena, "%u", job->id), buffer_text(&step_id), local,
            global);
    search->count++;
}

int verb_list_pids(struct scontrol *self, struct words words, struct error *error)
{
    struct search search = { self, .found = print_pid,
                             .document = { self->notation, .key = "listpids" } };
    const char *id = words_take(&words), *node = words_take(&words);
    id = text_equal(id, "*") ? NULL : id;
    if (words_expect_end(&words, "listpids", error) < 0 ||
        (id && filter_choose_ids(&search.filter, id, self->arena, error) < 0) ||
        choose_node(&search, node, error) < 0)
        return -1;
    if (!self->notation)
        say(PID_LINE, "PID", "JOBID", "STEPID", "LOCALID", "GLOBALID");
    if (search_steps(&search, error) < 0)
        return -1;
    if (id && !search.count)
        return fail(error, ERROR_CODE_INVALID,
                    "There are no steps for job %s on node %s that you may see", id,
                    search.filter.nodes);
    end_document(&search);
    return 0;
}

static void print_owner(struct search *search, const struct job *job, const struct step *step,
                        uint32_t pid)
{
    if (pid != search->wanted_pid)
        return;
    search->count++;
    int64_t seconds_left = MAX(job->end_time - (int64_t)timestamp_now(), 0);
    if (search->document.notation) {
        document_add(&search->document,
                     json_pack("{sI so so}", "job_id", (json_int_t)job->id, "end_time",
                               json_number_or_null(job->end_time), "time_left",
                               job->end_time ? json_integer(seconds_left) : json_null()));
        return;
    }
    char date[64] = "Unknown";
    struct tm local;
    if (localtime_r(&(time_t){ job->end_time }, &local))
        strftime(date, sizeof date, "%a %b %d %T %Y", &local);
    say("Slurm JobId=%u ends at %s", job->id, date);
    say("Job remaining time is %" PRId64 " seconds", seconds_left);
}

int verb_pid_info(struct scontrol *self, struct words words, struct error *error)
{
    struct search search = { self, .found = print_owner,
                             .document = { self->notation, .key = "jobs" } };
    if (text_to_u32(words_take(&words), 1, INT32_MAX, &search.wanted_pid, error) < 0)
        return fail_within(error, "Invalid process id");
    if (words_expect_end(&words, "pidinfo", error) < 0 || choose_node(&search, NULL, error) < 0 ||
        search_steps(&search, error) < 0)
        return -1;
    if (!search.count)
        return fail(
            error, ERROR_CODE_INVALID,
            "Failed to locate job for requested pid; scontrol listpids lists those of jobs");
    end_document(&search);
    return 0;
}
