/* The cluster as it is now: its sums, its nodes and its queue. */
#include "cli/monitor/search.h"
#include "cli/monitor/web/site.h"
#include "cli/status/node_state.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

#include <sys/param.h>

enum { MAX_RANKED = 8, SHOWN_EVENTS = 30, JOBS_IN_A_PAGE = 50 };

static const char *const phase_names[PHASE_COUNT] = { "running", "pending", "ended" };

json_t *json_of_load(struct load load)
{
    return OBJECT(NUMBER("total", load.total), NUMBER("used", load.used),
                  NUMBER("unavailable", load.unavailable));
}

json_t *json_seen_job(const struct seen_job *job, int64_t now)
{
    SCOPED_ARENA(arena);
    /* The page moves a clock that runs, so that the row stays the same from one second to the next.
     */
    int64_t seconds = seen_job_seconds(job, now);
    bool clock_runs = seen_job_seconds(job, now + 1) > seconds;
    return OBJECT(
        TEXT("id", job->label), TEXT("ref", seen_job_reference(job, &arena)),
        TEXT("name", job->name), TEXT("user", job->user), TEXT("account", job->account),
        TEXT("partition", job->partition), TEXT("qos", job->qos),
        TEXT("state", wire_enum_label(&job_state_enum, job->state)),
        TEXT("phase", phase_names[seen_job_phase(job)]),
        TEXT("reason", job->reason ? wire_enum_label(&job_reason_enum, job->reason) : NULL),
        NUMBER("tasks", job->tasks), NUMBER("priority", job->priority), NUMBER("cpus", job->cpus),
        NUMBER("gpus", job->gpus), NUMBER("node_count", job->node_count), TEXT("nodes", job->nodes),
        NUMBER("submit", job->submit_time), NUMBER("start", job->start_time),
        NUMBER("end", job->end_time),
        NUMBER("limit", job->time_limit == INFINITE32 ? 0 : job->time_limit * INT64_C(60)),
        clock_runs ? NUMBER("clock", now - seconds) : NUMBER("seconds", seconds));
}

json_t *json_event(const struct event *event)
{
    SCOPED_BUFFER(job);
    if (event->job_id)
        job_id_format(&(struct job){ .id = event->job_id,
                                     .array_job_id = event->array_job_id,
                                     .array_task_id = event->array_task_id,
                                     .array_pending = event->array_pending },
                      &job);
    SCOPED_BUFFER(step);
    if (event->topic == TOPIC_STEP)
        step_id_format(event->step_id, &step);
    return OBJECT(NUMBER("time", event->time_us / 1000000),
                  TEXT("topic", wire_enum_label(&topic_enum, event->topic)),
                  TEXT("state", event->state), TEXT("job", buffer_text(&job)),
                  TEXT("step", buffer_text(&step)), TEXT("name", event->name),
                  TEXT("user", event->user), TEXT("actor", event->actor),
                  TEXT("nodes", event->nodes), TEXT("detail", event->detail));
}

static json_t *json_demand(struct demand demand)
{
    return OBJECT(NUMBER("jobs", demand.jobs), NUMBER("cpus", demand.cpus),
                  NUMBER("gpus", demand.gpus));
}

static json_t *json_job_sum(const struct sum *sum)
{
    return OBJECT(TEXT("name", sum->name),
                  VALUE("running", json_demand(sum->phases[PHASE_RUNNING])),
                  VALUE("pending", json_demand(sum->phases[PHASE_PENDING])),
                  NUMBER("waiting_since", sum->waiting_since));
}

static json_t *json_whole_sum(const struct sum *sum)
{
    json_t *object = json_job_sum(sum), *nodes = json_object();
    for (size_t look = 0; look < LOOK_COUNT; look++)
        json_object_set_new(nodes, node_look_names[look],
                            json_integer((json_int_t)sum->nodes[look]));
    json_object_update_new(object,
                           OBJECT(VALUE("nodes", nodes), VALUE("cpus", json_of_load(sum->cpus)),
                                  VALUE("memory", json_of_load(sum->memory)),
                                  VALUE("gpus", json_of_load(sum->gpus))));
    return object;
}

static json_t *json_ranking(struct sum_list list)
{
    json_t *first = json_array();
    for (size_t i = 0; i < MIN(list.count, MAX_RANKED); i++)
        json_array_append_new(first, json_job_sum(&list.items[i]));
    return first;
}

static json_t *json_partitions(const struct picture *picture)
{
    json_t *all = json_array();
    for (size_t i = 0; i < picture->sums.partitions.count; i++) {
        const struct sum *sum = &picture->sums.partitions.items[i];
        json_t *object = json_whole_sum(sum);
        enum partition_state state = picture->scenery.partitions[i]->state;
        json_object_set_new(object, "state",
                            json_shown(wire_enum_label(&partition_state_enum, state)));
        json_array_append_new(all, object);
    }
    return all;
}

static json_t *json_controller(const struct picture *picture)
{
    const struct controller_status *pair = picture->pair;
    return OBJECT(TEXT("host", pair->host), FLAG("paired", pair->paired),
                  FLAG("in_step", pair->in_step), NUMBER("lag_commits", pair->lag_commits),
                  NUMBER("running", picture->totals->running),
                  NUMBER("pending", picture->totals->pending));
}

json_t *view_summary(struct site *site, const struct parameters *given, struct error *error)
{
    const struct picture *picture = site->picture;
    if (!picture->read_at) {
        error_set(error, ERROR_CODE_BUSY, "the cluster has not been read yet");
        return NULL;
    }
    json_t *events = json_array();
    for (size_t i = 0; i < SHOWN_EVENTS && picture->recent[i]; i++)
        json_array_append_new(events, json_event(picture->recent[i]));
    return OBJECT(
        TEXT("name", picture->totals->cluster), VALUE("controller", json_controller(picture)),
        VALUE("private",
              OBJECT(FLAG("jobs", picture_hides(picture, PRIVATE_JOBS)),
                     FLAG("nodes", picture_hides(picture, PRIVATE_NODES)),
                     FLAG("usage", picture_hides(picture, PRIVATE_USAGE | PRIVATE_ACCOUNTS |
                                                              PRIVATE_USERS)))),
        VALUE("cluster", json_whole_sum(&picture->sums.cluster)),
        VALUE("partitions", json_partitions(picture)),
        VALUE("users", json_ranking(picture->sums.users)),
        VALUE("reasons", json_ranking(picture->sums.reasons)), VALUE("events", events));
}

/* Nodes that are in the same partitions are drawn together. `places` has each group's index. */
static size_t group_of(const struct node *node, json_t *groups, json_t *places)
{
    SCOPED_BUFFER(name);
    for (size_t i = 0; i < node->partitions_count; i++)
        buffer_printf(&name, "%s%s", i ? ", " : "", node->partitions[i]);
    const json_t *place = json_object_get(places, buffer_text(&name));
    if (place)
        return (size_t)json_integer_value(place);
    size_t index = json_array_size(groups);
    json_object_set_new_nocheck(places, buffer_text(&name), json_integer((json_int_t)index));
    json_array_append_new(groups, json_shown(buffer_text(&name)));
    return index;
}

/* A row is a list and not an object, since there can be a hundred thousand. */
json_t *view_nodes(struct site *site, const struct parameters *given, struct error *error)
{
    const struct scenery *scenery = &site->picture->scenery;
    json_t *rows = json_array(), *groups = json_array(), *looks = json_array();
    json_auto_t *places = json_object();
    for (size_t look = 0; look < LOOK_COUNT; look++)
        json_array_append_new(looks, json_string(node_look_names[look]));
    for (size_t i = 0; i < scenery->node_count; i++) {
        const struct seen_node *node = &scenery->nodes[i];
        const uint64_t numbers[] = {
            group_of(node->record, groups, places),
            node->look,
            node->cpus.used,
            node->cpus.total,
            node->memory.used,
            node->memory.total,
            node->gpus.used,
            node->gpus.total,
        };
        json_t *row = json_array();
        json_array_append_new(row, json_shown(node->record->name));
        for (size_t k = 0; k < COUNT_OF(numbers); k++)
            append_number(row, numbers[k]);
        if (!text_is_empty(node->record->reason))
            json_array_append_new(row, json_shown(node->record->reason));
        json_array_append_new(rows, row);
    }
    return OBJECT(VALUE("groups", groups), VALUE("looks", looks), VALUE("rows", rows));
}

static json_t *json_node(const struct seen_node *node)
{
    const struct node *record = node->record;
    SCOPED_BUFFER(state);
    node_state_format(record, NODE_STATE_COMPLETE, &state);
    json_t *partitions = json_array();
    for (size_t i = 0; i < record->partitions_count; i++)
        json_array_append_new(partitions, json_shown(record->partitions[i]));
    return OBJECT(TEXT("name", record->name), TEXT("look", node_look_names[node->look]),
                  TEXT("state", buffer_text(&state)), VALUE("partitions", partitions),
                  VALUE("cpus", json_of_load(node->cpus)),
                  VALUE("memory", json_of_load(node->memory)),
                  VALUE("gpus", json_of_load(node->gpus)), REAL("load", record->load / 100.0),
                  TEXT("features", record->features), TEXT("gres", record->gres),
                  TEXT("reservation", record->reservation), TEXT("reason", record->reason),
                  TEXT("comment", record->comment), NUMBER("boot", record->boot_time));
}

json_t *view_node(struct site *site, const struct parameters *given, struct error *error)
{
    const struct scenery *scenery = &site->picture->scenery;
    for (size_t i = 0; i < scenery->node_count; i++)
        if (text_equal(scenery->nodes[i].record->name, given->values[0]))
            return json_node(&scenery->nodes[i]);
    error_set(error, ERROR_CODE_NODE_NAME, "there is no node \"%s\" to be seen", given->values[0]);
    return NULL;
}

static int read_phases(const char *text, unsigned *phases, struct error *error)
{
    SCOPED_ARENA(arena);
    *phases = *text ? 0 : 1U << PHASE_RUNNING | 1U << PHASE_PENDING;
    for (const char **word = text_split(&arena, text, ',', &(size_t){ 0 }); *word; word++) {
        size_t phase = 0;
        while (phase < PHASE_COUNT && !text_equal(*word, phase_names[phase]))
            phase++;
        if (phase == PHASE_COUNT)
            return fail(error, ERROR_CODE_INVALID, "\"%s\" is not running, pending or ended",
                        *word);
        *phases |= 1U << phase;
    }
    return 0;
}

json_t *view_jobs(struct site *site, const struct parameters *given, struct error *error)
{
    enum { WORDS, PHASES, ORDER, PAGE };
    SCOPED_ARENA(arena);
    struct job_search search = { .words = given->values[WORDS],
                                 .order = given->values[ORDER],
                                 .most = JOBS_IN_A_PAGE };
    struct job_findings found;
    uint32_t page = 1;
    if (read_phases(given->values[PHASES], &search.phases, error) < 0 ||
        (*given->values[PAGE] && text_to_u32(given->values[PAGE], 1, UINT32_MAX, &page, error) < 0))
        return NULL;
    search.first = (page - 1) * search.most;
    if (search_jobs(site->picture, &search, &arena, &found, error) < 0)
        return NULL;
    json_t *rows = json_array(), *counts = json_object();
    for (size_t i = 0; i < found.count; i++)
        json_array_append_new(rows, json_seen_job(found.jobs[i], picture_now(site->picture)));
    for (size_t phase = 0; phase < PHASE_COUNT; phase++)
        json_object_set_new(counts, phase_names[phase],
                            json_integer((json_int_t)found.tasks[phase]));
    return OBJECT(VALUE("rows", rows), VALUE("counts", counts), NUMBER("total", found.total),
                  NUMBER("first", search.first), NUMBER("page_size", search.most));
}
