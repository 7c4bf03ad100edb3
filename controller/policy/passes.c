/* A sched plugin's call before each pass, and the queue that it is given. */
#include "broker/plugins/service.h"
#include "controller/policy/policy.h"

struct queue_view {
    struct sluice_queue api;
    struct job_cursor cursor;
    struct view view;
};

static struct sluice_job *next_job(struct sluice_queue *api)
{
    struct queue_view *queue = CONTAINER_OF(api, struct queue_view, api);
    const struct job *job = cursor_next(&queue->cursor);
    if (!job)
        return NULL;
    view_of_job(&queue->view, job, &queue->cursor.arena);
    queue->view.plugin = site_policy.sched;
    return &queue->view.api;
}

/* An array's id would mean the tasks that have started too. */
static struct job_ref reference_to(struct sluice_job *api)
{
    const struct job *job = &view_behind(api)->job;
    if (!job->array_job_id)
        return (struct job_ref){ .id = job->id };
    struct arena *arena = view_behind(api)->arena;
    return (struct job_ref){ .id = job->array_job_id,
                             .tasks = job->array_pending
                                          ? job->array_pending
                                          : arena_printf(arena, "%u", job->array_task_id) };
}

static int change(const struct wire_type *type, const void *request)
{
    SCOPED_ARENA(arena);
    struct error *error = &site_policy.sched->failure;
    const struct job_results *results = service_ask(type, request, false, &arena, error);
    if (results && results->failures_count)
        return fail(error, ERROR_CODE_PLUGIN, "job %s: %s", results->failures->job,
                    results->failures->message);
    return results ? 0 : -1;
}

static int set_priority(struct sluice_queue *api, struct sluice_job *job, uint32_t priority)
{
    struct job_ref ref = reference_to(job);
    return change(
        &job_update_type,
        &(struct job_update){ .filter = &(struct job_filter){ .jobs = &ref, .jobs_count = 1 },
                              .spec = &(struct job_spec){ .priority = priority },
                              .spec_fields = &(uint32_t){ WIRE_TAG(job_spec, priority) },
                              .spec_fields_count = 1 });
}

static int hold(struct sluice_queue *api, struct sluice_job *job, bool held)
{
    struct job_ref ref = reference_to(job);
    return change(
        &job_hold_type,
        &(struct job_hold){ .filter = &(struct job_filter){ .jobs = &ref, .jobs_count = 1 },
                            .hold = held ? HOLD_ADMIN : HOLD_NONE });
}

int policy_begin_pass(const void *request, void *reply, struct arena *arena, struct error *error)
{
    struct plugin *plugin = site_policy.sched;
    const struct sluice_sched_plugin *table = plugin ? plugin->table : NULL;
    if (!table || !table->before_pass)
        return 0;
    struct queue_view queue = { .api = { next_job, set_priority, hold },
                                .cursor.query.hidden = true };
    int result = plugin_outcome(plugin, table->before_pass(&plugin->host, &queue.api), error);
    cursor_release(&queue.cursor);
    return result;
}
