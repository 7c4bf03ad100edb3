#include "controller/core/steps/census.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/allocation.h"
#include "controller/core/jobs/selection.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/rights.h"
#include "controller/core/steps/steps.h"
#include "controller/core/waiters.h"
#include "schemas/values/hostlist.h"

enum { PATIENCE_SECONDS = 10 };

struct census {
    struct waiter *waiters;
    struct live_step *step;
    struct usage_sum sum;
    struct node_processes *processes;
    size_t process_lists, pid_count;
    struct arena arena;
    uint32_t missing;
    bool awaited[]; /* by part */
};

void census_drop(struct core *core, struct live_step *step)
{
    struct census *census = step->census;
    if (!census)
        return;
    waiters_drop(core, &census->waiters);
    arena_release(&census->arena);
    free(census->processes);
    free(census);
    step->census = NULL;
}

static void add_silent(struct core *core, const struct census *census, struct buffer *out)
{
    const char **names = SCRATCH_NEW(core, const char *, census->step->count);
    size_t count = 0;
    for (uint32_t i = 0; i < census->step->count; i++)
        if (census->awaited[i])
            names[count++] = census->step->parts[i].share->node->declared->name;
    hostlist_fold(names, count, out);
}

static void conclude(struct core *core, struct census *census)
{
    SCOPED_BUFFER(silent);
    add_silent(core, census, &silent);
    struct usage usage = usage_of_sum(&census->sum);
    struct usage_now reply = { .usage = &usage,
                               .processes = census->processes,
                               .silent = silent.size ? buffer_text(&silent) : NULL };
    for (const struct waiter *waiter = census->waiters; waiter; waiter = waiter->next) {
        const struct usage_query *query = waiter->body;
        reply.processes_count = query->pids ? census->process_lists : 0;
        answer(core, &waiter->asker, &usage_now_type, &reply);
    }
    census_drop(core, census->step);
}

static void give_up(struct core *core, struct timer *timer)
{
    struct waiter *waiter = CONTAINER_OF(timer, struct waiter, timer);
    conclude(core, CONTAINER_OF(waiter->list, struct census, waiters));
}

void census_count(struct core *core, const struct part *part, const struct usage *usage,
                  const uint32_t *pids, size_t pid_count)
{
    struct census *census = part->step->census;
    uint32_t index = (uint32_t)(part - part->step->parts);
    if (!census || !census->awaited[index])
        return;
    census->awaited[index] = false;
    usage_add(&census->sum, usage);
    census->pid_count += pid_count;
    if (pid_count && census->pid_count <= MAX_TASKS) {
        uint32_t *kept = ARENA_NEW(&census->arena, uint32_t, pid_count);
        memcpy(kept, pids, pid_count * sizeof *pids);
        APPEND(census->processes, census->process_lists,
               (struct node_processes){ .node = index, .pids = kept, .pids_count = pid_count });
    }
    if (--census->missing == 0)
        conclude(core, census);
}

static void ask_nodes(struct core *core, struct census *census)
{
    const struct live_step *step = census->step;
    for (uint32_t i = 0; i < step->count; i++) {
        struct live_node *node = step->parts[i].share ? step->parts[i].share->node : NULL;
        if (!node)
            continue;
        census->awaited[i] = true;
        census->missing++;
        command_node(core, node, &step_measure_type,
                     &(struct step_measure){ .incarnation = node->memory->incarnation,
                                             .job_serial = step->record->job_serial,
                                             .step = step->record->serial });
    }
}

int handle_usage_query(struct core *core, const struct request *request, struct error *error)
{
    const struct usage_query *query = request->body;
    if (waiter_repeated(core, request))
        return 0;
    const struct run *run = select_one(core, query->job, error);
    if (!run || check_may_manage(core, &request->sender, run, error) < 0)
        return -1;
    struct live_step *step = step_by_id(run, query->job->step_id);
    if (!step)
        return fail(error, ERROR_CODE_JOB_ID, "job %u has no such step running", run->id);
    bool is_first = !step->census;
    if (is_first) {
        step->census = xcalloc(1, sizeof *step->census + step->count * sizeof(bool));
        step->census->step = step;
        step->census->sum = step->usage;
    }
    int result = waiter_park(core, &step->census->waiters, request, SECONDS(PATIENCE_SECONDS),
                             give_up, error);
    if (is_first && result < 0)
        census_drop(core, step);
    else if (is_first)
        ask_nodes(core, step->census);
    return result;
}

int handle_step_measured(struct core *core, const struct request *request, struct error *error)
{
    const struct step_measured *report = request->body;
    const struct live_node *node = node_find(core, request->sender.host->name);
    const struct part *part = part_find(share_find(node, report->job_serial), report->step);
    if (part)
        census_count(core, part, report->usage, report->pids, report->pids_count);
    acknowledge(core, &request->asker);
    return 0;
}
