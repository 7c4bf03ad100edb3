/* why_query, for nodes and for jobs that have not ended. */
#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/jobs/selection.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/rights.h"
#include "controller/core/why/inquest.h"
#include "schemas/values/job_name.h"
#include "schemas/wire/wire.h"

/* One that waits, or else one that runs. */
static struct run *choose_task(const struct array *array)
{
    struct run *running = NULL;
    for (const struct member *bundle = array->bundles; bundle; bundle = bundle->next)
        if (!run_has_ended(bundle->run))
            return bundle->run;
    for (const struct member *task = array->unfinished ? array->tasks : NULL; task;
         task = task->hh.next) {
        if (task->run->state == JOB_STATE_PENDING)
            return task->run;
        running = running || run_has_ended(task->run) ? running : task->run;
    }
    return running;
}

static struct run *find_live(struct core *core, const struct job_ref *ref)
{
    struct error error;
    const struct array *array = array_find(core, ref->id);
    SCOPED_RANGES(tasks);
    struct run *run = NULL;
    if (!array)
        run = select_one(core, ref, &error);
    else if (!ref->tasks || ranges_effort(ref->tasks) > MAX_PAGE)
        run = choose_task(array);
    else if (ranges_parse(ref->tasks, MAX_ARRAY_SIZE, &tasks, &error) == 0)
        while (tasks.count && (!run || run_has_ended(run)))
            run = array_find_task(core, array, ranges_take_first(&tasks));
    return run && !run_has_ended(run) ? run : NULL;
}

bool core_leaves_to_history(struct core *core, const struct why_query *query)
{
    SCRATCH_SCOPE(core);
    return query->job && !query->node && !find_live(core, query->job);
}

static int tell_of_job(struct core *core, const struct request *request, struct story *story,
                       struct error *error)
{
    const struct job_ref *ref = ((const struct why_query *)request->body)->job;
    struct run *run = find_live(core, ref);
    if (!run || !may_see(core, &request->sender, run)) {
        SCOPED_BUFFER(name);
        job_ref_format(ref, &name);
        return fail(error, ERROR_CODE_JOB_ID, "there is no job %s", buffer_text(&name));
    }
    const struct inquest inquest = inquest_into(core, request, story, run);
    story->subject = job_words(story, inquest.job);
    story->state = wire_enum_label(&job_state_enum, job_shown_state(inquest.job));
    story->reason =
        inquest.job->reason ? wire_enum_label(&job_reason_enum, inquest.job->reason) : NULL;
    (run->state == JOB_STATE_PENDING ? explain_waiting : explain_running)(&inquest);
    return 0;
}

static int tell_of_node(struct core *core, const struct request *request, struct story *story,
                        struct error *error)
{
    const char *name = ((const struct why_query *)request->body)->node;
    const struct live_node *node = node_find(core, name);
    if (request->sender.hidden & PRIVATE_NODES)
        return fail(error, ERROR_CODE_DENIED, "PrivateData keeps the state of nodes for operators");
    if (!node)
        return fail(error, ERROR_CODE_NODE_NAME, "there is no node %.200s; sinfo -N lists them",
                    name);
    explain_node(&(struct inquest){ core, request, .story = story }, node);
    return 0;
}

int handle_why_query(struct core *core, const struct request *request, struct error *error)
{
    const struct why_query *query = request->body;
    SCOPED_ARENA(arena);
    struct story story = { .arena = &arena, .now = wall_time(core) };
    if (!query->job == !query->node)
        return fail(error, ERROR_CODE_INVALID, "name either a job or a node");
    if ((query->job ? tell_of_job : tell_of_node)(core, request, &story, error) < 0)
        return -1;
    const struct why_answer reply = story_finish(&story);
    answer(core, &request->asker, &why_answer_type, &reply);
    return 0;
}
