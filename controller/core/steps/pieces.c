#include "controller/core/steps/pieces.h"

#include "controller/core/jobs/allocation.h"
#include "controller/core/jobs/components.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/steps/steps.h"
#include "schemas/values/hostlist.h"

struct piece {
    struct run *run;
    struct step_request request;
    struct layout layout;
    const struct step *record;
};

static int choose_run(struct core *core, struct run *run, const struct step_piece *asked,
                      struct piece *pieces, uint32_t place, struct error *error)
{
    uint32_t group = asked->has_group ? asked->group : run->het_count ? place : 0;
    uint32_t last = MAX(run->het_count, 1) - 1U;
    if (group > last)
        return fail(error, ERROR_CODE_INVALID,
                    "Attempt to run a job step with het-group value of %u, but the job allocation "
                    "has maximum value of %u",
                    group, last);
    pieces[place].run = run->het_count ? component_of(core, run, group) : run;
    if (!pieces[place].run)
        return fail(error, ERROR_CODE_JOB_DONE, "its component %u has ended", group);
    for (uint32_t i = 0; run->het_count && i < place; i++)
        if (pieces[i].run == pieces[place].run)
            return fail(error, ERROR_CODE_INVALID,
                        "het-group %u is named twice, and one srun runs one program in each",
                        group);
    return check_running(pieces[place].run, error);
}

/* Keeps a piece of a plain job off the nodes that the earlier have, and that the later name. */
static void keep_apart(struct core *core, struct piece *pieces, size_t count, size_t place)
{
    SCOPED_BUFFER(names);
    for (size_t i = 0; i < count; i++) {
        const struct step_request *request = &pieces[i].request;
        const char *named = i == place ? request->excluded_nodes : request->required_nodes;
        if (named)
            buffer_printf(&names, ",%s", named);
        for (uint32_t site = 0; i < place && site < pieces[i].layout.site_count; site++)
            buffer_printf(&names, ",%s", pieces[i].layout.sites[site].share->node->declared->name);
    }
    if (names.size)
        pieces[place].request.excluded_nodes =
            arena_strdup(&core->scratch, buffer_text(&names) + 1);
}

static int lay_out(struct core *core, struct run **run, const struct step_create *create,
                   struct piece *pieces, struct error *error)
{
    size_t count = create->pieces_count;
    for (uint32_t i = 0; i < count; i++) {
        pieces[i].request = *create->pieces[i].step;
        if (choose_run(core, *run, &create->pieces[i], pieces, i, error) < 0)
            return -1;
    }
    uint64_t nodes = 0, tasks = 0;
    for (size_t i = 0; i < count; i++) {
        struct piece *piece = &pieces[i];
        if (count > 1 && (piece->request.interactive || piece->request.ports))
            return fail(error, ERROR_CODE_INVALID,
                        "--interactive and --resv-ports cannot span components");
        if (!piece->run->het_count)
            keep_apart(core, pieces, count, i);
        *run = piece->run;
        if (step_plan(core, piece->run, run_load(core, piece->run), &piece->request, &piece->layout,
                      error) < 0)
            return piece->run->het_count || count == 1 || error->code == ERROR_CODE_BUSY
                       ? -1
                       : fail_within(error, "component %zu needs nodes of its own (see --nodes)",
                                     i);
        nodes += piece->layout.site_count;
        tasks += piece->layout.task_count;
    }
    if (nodes > MAX_NODES || tasks > MAX_TASKS)
        return fail(error, ERROR_CODE_CPU_COUNT, "a step may have %d tasks on %d nodes at most",
                    MAX_TASKS, MAX_NODES);
    return 0;
}

/* The first step id that no component has used. */
static uint32_t common_id(struct core *core, const struct run *run)
{
    uint32_t id = 0;
    for (uint32_t offset = 0; offset < run->het_count; offset++) {
        const struct run *component = component_of(core, run, offset);
        uint32_t next = component ? run_load(core, component)->next_step_id : 0;
        id = MAX(id, next);
    }
    return id;
}

static struct step *describe_whole(struct core *core, const struct piece *pieces, size_t count)
{
    const struct step *first = pieces[0].record, *last = pieces[count - 1].record;
    uint32_t task_count = last->first_task + last->task_count;
    uint32_t *task_nodes = SCRATCH_NEW(core, uint32_t, task_count);
    struct placer placer = placer_new(core, last->first_node + last->node_count);
    bool no_kill = true;
    for (const struct piece *piece = pieces; piece < pieces + count; piece++) {
        const struct step *step = piece->record;
        no_kill &= step->no_kill;
        for (uint32_t task = 0; task < step->task_count; task++)
            task_nodes[step->first_task + task] = step->first_node + step->task_nodes[task];
        for (uint32_t i = 0; i < step->node_count; i++) {
            const struct site *site = &piece->layout.sites[i];
            placer_add(core, &placer, site->share->node, site->cpus, site->tasks, site->memory,
                       NULL);
        }
    }
    struct step *whole = SCRATCH_NEW(core, struct step, 1);
    *whole = (struct step){ .serial = first->serial,
                            .job_serial = first->job_serial,
                            .job_id = first->job_id,
                            .id = first->id,
                            .node_count = placer.count,
                            .cpu_count = placer.total_cpus,
                            .task_count = task_count,
                            .placement = placer_finish(core, &placer),
                            .task_nodes = task_nodes,
                            .task_nodes_count = task_count,
                            .no_kill = no_kill };
    return whole;
}

int pieces_try_create(struct core *core, struct run **run, const struct step_create *create,
                      const char *host, struct step_grant *out, struct error *error)
{
    size_t count = create->pieces_count;
    struct piece *pieces = SCRATCH_NEW(core, struct piece, count);
    if (lay_out(core, run, create, pieces, error) < 0)
        return -1;
    uint32_t id = common_id(core, *run);
    struct step place = { .whole_serial = count > 1 ? core->next_serial : 0, .host = host };
    for (struct piece *piece = pieces; piece < pieces + count; piece++) {
        struct job *job = run_load(core, piece->run);
        job->next_step_id = MAX(job->next_step_id, id);
        piece->record = step_make(core, piece->run, job, &piece->request, &piece->layout, place);
        place.first_task += piece->record->task_count;
        place.first_node += piece->record->node_count;
    }
    struct credential of_whole = { 0 };
    if (count > 1)
        of_whole = (struct credential){ .whole = describe_whole(core, pieces, count),
                                        .first_command_hash = pieces->request.command_hash };
    for (size_t i = 0; i < count; i++)
        out[i] = step_sign(core, run_load(core, pieces[i].run), pieces[i].record,
                           &pieces[i].request, of_whole);
    return 0;
}

static void abandon_in(struct core *core, struct run *run, uint64_t whole_serial, uint32_t uid)
{
    for (struct live_step *step = run && run->allocation ? run->allocation->steps : NULL; step;
         step = step->next) {
        if (step->record->whole_serial != whole_serial || step->abandoned)
            continue;
        step->abandoned = true;
        step_stop(core, step, END_CAUSE_CANCELLED, uid);
    }
}

void pieces_abandon(struct core *core, struct run *run, uint64_t whole_serial, uint32_t uid)
{
    abandon_in(core, run, whole_serial, uid);
    for (uint32_t offset = 0; offset < run->het_count; offset++)
        abandon_in(core, component_of(core, run, offset), whole_serial, uid);
}
