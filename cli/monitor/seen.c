#include "cli/monitor/seen.h"

#include "cli/status/node_state.h"
#include "schemas/base/text.h"
#include "schemas/values/gres.h"
#include "schemas/values/job_name.h"
#include "schemas/values/ranges.h"
#include "schemas/wire/wire.h"

#include <inttypes.h>
#include <sys/param.h>

enum { MAX_LABEL = 64 };

const char *const node_look_names[LOOK_COUNT] = {
    [LOOK_ALLOCATED] = "allocated", [LOOK_MIXED] = "mixed",       [LOOK_IDLE] = "idle",
    [LOOK_RESERVED] = "reserved",   [LOOK_DRAINING] = "draining", [LOOK_DRAINED] = "drained",
    [LOOK_DOWN] = "down",
};

static const uint32_t *tags_at(const struct wire_type *type, const size_t *offsets, size_t count,
                               struct arena *arena)
{
    uint32_t *tags = ARENA_NEW(arena, uint32_t, count);
    for (size_t i = 0; i < count; i++)
        tags[i] = wire_field_at(type, offsets[i])->tag;
    return tags;
}

struct job_query seen_job_query(struct arena *arena)
{
#define JOB(field) offsetof(struct job, field)
#define SPEC(field) offsetof(struct job_spec, field)
    // clang-format off
    static const size_t of_job[] = {
        JOB(id), JOB(array_job_id), JOB(array_task_id), JOB(array_pending), JOB(array_throttle),
        JOB(het_job_id), JOB(het_offset), JOB(spec), JOB(user), JOB(partition),
        JOB(state), JOB(completing), JOB(site_stage), JOB(is_stopped), JOB(special_exit),
        JOB(reason), JOB(priority), JOB(node_count), JOB(cpu_count), JOB(request_gpus),
        JOB(placement), JOB(planned_nodes), JOB(planned_cpus), JOB(time_limit), JOB(submit_time),
        JOB(eligible_time), JOB(start_time), JOB(end_time), JOB(suspend_time),
        JOB(suspended_seconds),
    }, of_spec[] = { SPEC(name), SPEC(account), SPEC(qos) };
    // clang-format on
    return (struct job_query){
        .ended = true,
        .hidden = true,
        .fields = tags_at(&job_type, of_job, COUNT_OF(of_job), arena),
        .fields_count = COUNT_OF(of_job),
        .spec_fields = tags_at(&job_spec_type, of_spec, COUNT_OF(of_spec), arena),
        .spec_fields_count = COUNT_OF(of_spec),
    };
}

static uint32_t count_tasks(const struct job *job)
{
    SCOPED_RANGES(tasks);
    struct error ignored;
    if (!job->array_pending ||
        ranges_parse(job->array_pending, MAX_ARRAY_SIZE, &tasks, &ignored) < 0)
        return 1;
    return (uint32_t)ranges_size(&tasks);
}

static uint32_t count_gpus(const struct job *job)
{
    if (!job->placement)
        return job->request_gpus;
    uint64_t count = 0;
    for (size_t i = 0; i < job->placement->devices_count; i++)
        if (text_equal(job->placement->devices[i].name, "gpu"))
            count += job->placement->devices[i].count;
    return (uint32_t)MIN(count, UINT32_MAX);
}

struct seen_job *seen_job_new(const struct job *job)
{
    const struct job_spec *spec = job->spec ? job->spec : &(struct job_spec){ 0 };
    SCOPED_BUFFER(label);
    job_id_format(job, &label);
    if (label.size > MAX_LABEL) {
        label.size = MAX_LABEL;
        buffer_add_text(&label, "...]");
    }
    struct seen_job head = {
        .id = job->id,
        .array_job_id = job->array_job_id,
        .tasks = count_tasks(job),
        .is_bundle = job->array_pending != NULL,
        .state = job_shown_state(job),
        .reason = job->reason,
        .priority = job->priority,
        .time_limit = job->time_limit,
        .node_count = job->node_count,
        .cpus = job->planned_cpus ? job->planned_cpus : job->cpu_count,
        .gpus = count_gpus(job),
        .submit_time = job->submit_time,
        .eligible_time = job->eligible_time,
        .start_time = job->start_time,
        .end_time = job->end_time,
        .paused_seconds = job->suspended_seconds,
        .paused_at = job->state == JOB_STATE_SUSPENDED ? job->suspend_time : 0,
        .label = buffer_text(&label),
        .name = spec->name,
        .user = job->user,
        .account = spec->account,
        .partition = job->partition,
        .qos = spec->qos,
        .nodes = job->placement ? job->placement->nodes : job->planned_nodes,
    };
    const char **texts[] = { &head.label, &head.name,      &head.user, &head.account,
                             &head.qos,   &head.partition, &head.nodes };
    size_t size = sizeof head;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        *texts[i] = *texts[i] ? *texts[i] : "";
        size += strlen(*texts[i]) + 1;
    }
    struct seen_job *seen = xmalloc(size);
    char *next = seen->texts;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *copy = next;
        next = stpcpy(next, *texts[i]) + 1;
        *texts[i] = copy;
    }
    memcpy(seen, &head, offsetof(struct seen_job, texts));
    return seen;
}

enum job_phase seen_job_phase(const struct seen_job *job)
{
    switch (job->state) {
    case JOB_STATE_PENDING:
    case JOB_STATE_REQUEUE_HOLD:
    case JOB_STATE_RESV_DEL_HOLD:
    case JOB_STATE_SPECIAL_EXIT:
        return PHASE_PENDING;
    case JOB_STATE_COMPLETING:
        return PHASE_RUNNING;
    default:
        return job_state_has_ended(job->state) ? PHASE_ENDED : PHASE_RUNNING;
    }
}

int64_t seen_job_seconds(const struct seen_job *job, int64_t now)
{
    if (seen_job_phase(job) == PHASE_PENDING)
        return MAX(now - job->submit_time, 0);
    if (!job->start_time)
        return 0;
    bool is_over = seen_job_phase(job) == PHASE_ENDED || job->state == JOB_STATE_COMPLETING;
    int64_t until = is_over ? job->end_time : job->paused_at ? job->paused_at : now;
    return MAX(until - job->start_time - job->paused_seconds, 0);
}

const char *seen_job_reference(const struct seen_job *job, struct arena *arena)
{
    return job->is_bundle ? arena_printf(arena, "%" PRIu32, job->array_job_id) : job->label;
}

static enum node_look look_of(const struct node *node)
{
    if (node->down || !node->responding)
        return LOOK_DOWN;
    if (node->drain || node->failing || node->reboot)
        return node_is_busy(node) ? LOOK_DRAINING : LOOK_DRAINED;
    if (node->used_cpus)
        return node->used_cpus < node_usable_cpus(node) ? LOOK_MIXED : LOOK_ALLOCATED;
    return node->is_reserved || node->in_maintenance ? LOOK_RESERVED : LOOK_IDLE;
}

static struct load load_on(enum node_look look, uint64_t total, uint64_t used)
{
    used = MIN(used, total);
    return (struct load){ total, used, look >= LOOK_DRAINING ? total - used : 0 };
}

void load_add(struct load *sum, struct load more)
{
    sum->total += more.total;
    sum->used += more.used;
    sum->unavailable += more.unavailable;
}

/* From gpu:a100:2(IDX:0,3),bandwidth:2G. */
static struct gres_list devices_in(const char *text, struct arena *arena)
{
    SCOPED_BUFFER(bare);
    struct gres_list list = { 0 };
    struct error ignored;
    for (const char *at = text; at && *at; at += *at == ')') {
        size_t length = strcspn(at, "(");
        buffer_add(&bare, at, length);
        at += length + strcspn(at + length, ")");
    }
    if (!bare.size ||
        gres_list_parse(arena_strdup(arena, buffer_text(&bare)), NULL, arena, &list, &ignored) < 0)
        return (struct gres_list){ 0 };
    return list;
}

static void count_node_gpus(struct seen_node *node, struct arena *arena)
{
    struct gres_list all = devices_in(node->record->gres, arena);
    if (!all.count)
        return;
    struct gres_list busy = devices_in(node->record->gres_used, arena);
    node->gpu_types = ARENA_NEW(arena, struct gpu_load, all.count);
    for (const struct gres_item *kind = all.items; kind < all.items + all.count; kind++) {
        if (!text_equal(kind->name, "gpu"))
            continue;
        uint64_t used = 0;
        for (size_t i = 0; i < busy.count; i++)
            if (text_equal(busy.items[i].name, "gpu") && text_equal(busy.items[i].type, kind->type))
                used += busy.items[i].count;
        struct load load = load_on(node->look, kind->count, used);
        node->gpu_types[node->gpu_type_count++] =
            (struct gpu_load){ kind->type ? kind->type : "", load };
        load_add(&node->gpus, load);
    }
}

struct seen_node seen_node_of(const struct node *record, struct arena *arena)
{
    struct seen_node node = { .record = record, .look = look_of(record) };
    uint64_t memory = record->hardware ? record->hardware->memory : 0;
    node.cpus = load_on(node.look, node_usable_cpus(record), record->used_cpus);
    node.memory =
        load_on(node.look, memory - MIN(memory, record->reserved_memory), record->used_memory);
    count_node_gpus(&node, arena);
    return node;
}
