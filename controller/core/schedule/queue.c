#include "controller/core/schedule/queue.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/deadlines.h"
#include "controller/core/workflow/dependencies.h"
#include "controller/core/workflow/licenses.h"
#include "schemas/base/text.h"

/* In the middle, so that every --nice has its effect. */
static const int64_t base_priority = INT64_C(1) << 31;

bool run_is_ahead(const struct run *a, const struct run *b)
{
    return a->priority != b->priority ? a->priority > b->priority : a->serial < b->serial;
}

static bool ticket_is_ahead(const struct heap_item *a, const struct heap_item *b)
{
    return run_is_ahead(CONTAINER_OF(a, struct ticket, item)->run,
                        CONTAINER_OF(b, struct ticket, item)->run);
}

struct run *queue_first_of(const struct shape *shape)
{
    return CONTAINER_OF(heap_first(&shape->tickets), struct ticket, item)->run;
}

bool queue_is_ahead(const struct shape *a, const struct shape *b)
{
    uint32_t tier_a = a->partition->declared->priority_tier;
    uint32_t tier_b = b->partition->declared->priority_tier;
    return tier_a != tier_b ? tier_a > tier_b : run_is_ahead(queue_first_of(a), queue_first_of(b));
}

static bool shape_is_ahead(const struct heap_item *a, const struct heap_item *b)
{
    return queue_is_ahead(CONTAINER_OF(a, struct shape, item), CONTAINER_OF(b, struct shape, item));
}

struct heap queue_heap_of_tickets(void)
{
    return (struct heap){ .before = ticket_is_ahead };
}

struct heap queue_heap_of_shapes(void)
{
    return (struct heap){ .before = shape_is_ahead };
}

/* After a change to its tickets. */
static void reseat(struct core *core, struct shape *shape)
{
    core->must_schedule = true;
    if (!shape->tickets.count) {
        shape->lacks_room = false;
        shape_move(core, shape, &core->unused_shapes);
        heap_release(&shape->tickets);
        return;
    }
    if (shape->list == &core->unused_shapes)
        shape_move(core, shape, NULL);
    if (!shape->list)
        heap_put(&shape->partition->shapes, &shape->item);
}

void queue_take_back(struct core *core, struct shape **list)
{
    while (*list) {
        struct shape *shape = *list;
        shape_move(core, shape, NULL);
        heap_put(&shape->partition->shapes, &shape->item);
    }
}

uint32_t job_priority(const struct job *job)
{
    if (job->spec->hold)
        return 0;
    if (job->spec->priority)
        return job->spec->priority;
    return (uint32_t)MIN(base_priority - job->spec->nice, INFINITE32);
}

enum job_reason shape_obstacle(const struct shape *shape, const struct job *job)
{
    const struct partition *partition = shape->partition->declared;
    if (shape->obstacle)
        return shape->obstacle;
    if (job_least_time(job) > partition->max_time && !job->time_waived)
        return JOB_REASON_PARTITION_TIME_LIMIT;
    if (partition->state == PARTITION_STATE_DOWN)
        return JOB_REASON_PARTITION_DOWN;
    if (partition->state == PARTITION_STATE_INACTIVE)
        return JOB_REASON_PARTITION_INACTIVE;
    return JOB_REASON_NONE;
}

static enum job_reason issue_ticket(struct core *core, struct run *run, const struct job *job,
                                    const char *partition_name)
{
    struct live_partition *partition = partition_find(core, partition_name);
    if (!partition)
        return JOB_REASON_PARTITION_CONFIG;
    struct error error;
    struct shape *shape = shape_get(core, job, partition, &error);
    if (!shape && error.code == ERROR_CODE_LICENSES)
        return JOB_REASON_LICENSES;
    enum job_reason obstacle = shape ? shape_obstacle(shape, job) : JOB_REASON_BAD_CONSTRAINTS;
    if (obstacle)
        return obstacle;
    struct ticket *ticket = xmalloc(sizeof *ticket);
    *ticket = (struct ticket){ .run = run, .shape = shape, .next = run->tickets };
    run->tickets = ticket;
    heap_put(&shape->tickets, &ticket->item);
    reseat(core, shape);
    return JOB_REASON_NONE;
}

void queue_add(struct core *core, struct run *run, const struct job *job)
{
    const struct job_spec *spec = job->spec;
    if (spec->hold) {
        run->obstacle = spec->hold == HOLD_USER ? JOB_REASON_HELD_USER : JOB_REASON_HELD_ADMIN;
        return;
    }
    if (run->wait) {
        run->obstacle =
            run->wait->is_hopeless ? JOB_REASON_DEPENDENCY_NEVER : JOB_REASON_DEPENDENCY;
        return;
    }
    if (spec->begin > wall_time(core) || run->follows_run) {
        run->obstacle = JOB_REASON_BEGIN_TIME;
        return;
    }
    size_t count;
    const char **names = text_split(&core->scratch, job->partition, ',', &count);
    for (size_t i = count; i-- > 0;)
        run->obstacle = issue_ticket(core, run, job, names[i]);
}

void queue_remove(struct core *core, struct run *run)
{
    while (run->tickets) {
        struct ticket *ticket = run->tickets;
        run->tickets = ticket->next;
        heap_remove(&ticket->shape->tickets, &ticket->item);
        reseat(core, ticket->shape);
        free(ticket);
    }
    run->obstacle = JOB_REASON_NONE;
}

enum job_reason queue_reason(struct core *core, const struct run *run)
{
    if (!run->tickets)
        return run->obstacle;
    if (array_is_at_limit(run))
        return JOB_REASON_ARRAY_TASK_LIMIT;
    enum job_reason reason = JOB_REASON_NODE_NOT_AVAILABLE;
    for (const struct ticket *ticket = run->tickets; ticket; ticket = ticket->next) {
        struct shape *shape = ticket->shape;
        if (!shape_fits_alive(core, shape))
            continue;
        if (!licenses_suffice(core, shape))
            return JOB_REASON_LICENSES;
        bool leads = shape->lacks_room || heap_first(&shape->partition->shapes) == &shape->item;
        if (leads && queue_first_of(shape) == run)
            return JOB_REASON_RESOURCES;
        reason = JOB_REASON_PRIORITY;
    }
    return reason;
}
