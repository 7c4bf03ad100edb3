#include "controller/core/schedule/queue.h"

#include "controller/core/accounts/charging.h"
#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/admission.h"
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/deadlines.h"
#include "controller/core/limits/gates.h"
#include "controller/core/limits/limits.h"
#include "controller/core/reservations/bounds.h"
#include "controller/core/reservations/tenants.h"
#include "controller/core/siblings/siblings.h"
#include "controller/core/workflow/dependencies.h"
#include "controller/core/workflow/licenses.h"
#include "schemas/base/text.h"

bool run_is_ahead(const struct run *a, const struct run *b)
{
    return a->priority != b->priority ? a->priority > b->priority : a->serial < b->serial;
}

static bool is_ahead_in_lane(const struct ticket *a, const struct ticket *b)
{
    return a->merit != b->merit ? a->merit > b->merit : a->run->serial < b->run->serial;
}

bool ticket_is_ahead(const struct ticket *a, const struct ticket *b)
{
    if (a->lane == b->lane)
        return is_ahead_in_lane(a, b);
    if (!a->shape->reservation != !b->shape->reservation)
        return a->shape->reservation;
    uint32_t tier_a = a->shape->partition->declared->priority_tier;
    uint32_t tier_b = b->shape->partition->declared->priority_tier;
    if (tier_a != tier_b)
        return tier_a > tier_b;
    double priority_a = a->lane->level + a->merit, priority_b = b->lane->level + b->merit;
    if (priority_a != priority_b)
        return priority_a > priority_b;
    return a->run != b->run ? a->run->serial < b->run->serial : a->choice < b->choice;
}

struct ticket *lane_first_ticket(const struct lane *lane)
{
    return CONTAINER_OF(heap_first(&lane->tickets), struct ticket, item);
}

struct ticket *queue_first_ticket(const struct shape *shape)
{
    return lane_first_ticket(CONTAINER_OF(heap_first(&shape->lanes), struct lane, item));
}

struct run *queue_first_of(const struct shape *shape)
{
    return queue_first_ticket(shape)->run;
}

bool queue_is_ahead(const struct shape *a, const struct shape *b)
{
    return ticket_is_ahead(queue_first_ticket(a), queue_first_ticket(b));
}

static bool ticket_is_before(const struct heap_item *a, const struct heap_item *b)
{
    return is_ahead_in_lane(CONTAINER_OF(a, struct ticket, item),
                            CONTAINER_OF(b, struct ticket, item));
}

static bool lane_is_before(const struct heap_item *a, const struct heap_item *b)
{
    const struct lane *left = CONTAINER_OF(a, struct lane, item),
                      *right = CONTAINER_OF(b, struct lane, item);
    double lead = (left->level + left->first_merit) - (right->level + right->first_merit);
    return lead != 0 ? lead > 0
                     : ticket_is_ahead(lane_first_ticket(left), lane_first_ticket(right));
}

static bool shape_is_before(const struct heap_item *a, const struct heap_item *b)
{
    return queue_is_ahead(CONTAINER_OF(a, struct shape, item), CONTAINER_OF(b, struct shape, item));
}

struct heap queue_heap_of_lanes(void)
{
    return (struct heap){ .before = lane_is_before };
}

struct heap queue_heap_of_shapes(void)
{
    return (struct heap){ .before = shape_is_before };
}

static void note_change(struct core *core)
{
    core->must_schedule = true;
    core->queue_version++;
}

/* After a change to its first lane. With only parked ones it is on no list and in no heap. */
static void reseat_shape(struct core *core, struct shape *shape)
{
    if (!shape->lanes.count) {
        shape->lacks_room = false;
        heap_remove(&shape->partition->shapes, &shape->item);
        shape_move(core, shape, shape->lane_count ? NULL : &core->unused_shapes);
        heap_release(&shape->lanes);
        return;
    }
    if (shape->list == &core->unused_shapes)
        shape_move(core, shape, NULL);
    if (!shape->list)
        heap_put(&shape->partition->shapes, &shape->item);
}

static void lane_move(struct lane *lane, struct lane **list)
{
    if (lane->list)
        DL_DELETE(*lane->list, lane);
    lane->list = list;
    if (list)
        DL_APPEND(*list, lane);
}

static uint32_t hash_key(const struct lane_key *key)
{
    unsigned hash;
    HASH_VALUE(key, sizeof *key, hash);
    return hash;
}

struct lane *lane_find(const struct core *core, const struct lane_key *key)
{
    uint32_t hash = hash_key(key);
    for (struct index_entry *entry = NULL; (entry = index_next(&core->lanes, hash, entry));) {
        struct lane *lane = CONTAINER_OF(entry, struct lane, by_key);
        if (memcmp(&lane->key, key, sizeof *key) == 0)
            return lane;
    }
    return NULL;
}

static struct lane *lane_get(struct core *core, const struct lane_key *key)
{
    struct lane *lane = lane_find(core, key);
    if (lane)
        return lane;
    lane = xmalloc(sizeof *lane);
    *lane = (struct lane){ .key = *key,
                           .level = priority_level(core, key->cohort, key->drift),
                           .tickets.before = ticket_is_before };
    index_add(&core->lanes, &lane->by_key, hash_key(key));
    key->shape->lane_count++;
    return lane;
}

/* After a change to its tickets or its list. An empty one is freed. */
static void reseat(struct core *core, struct lane *lane)
{
    struct shape *shape = lane->key.shape;
    bool was_first = heap_first(&shape->lanes) == &lane->item;
    if (lane->tickets.count)
        lane->first_merit = lane_first_ticket(lane)->merit;
    if (lane->tickets.count && !lane->list)
        heap_put(&shape->lanes, &lane->item);
    else
        heap_remove(&shape->lanes, &lane->item);
    bool moves_shape = was_first || !shape->lanes.count || heap_first(&shape->lanes) == &lane->item;
    if (!lane->tickets.count)
        lane_move(lane, NULL);
    gates_review_lane(lane);
    if (!lane->tickets.count) {
        index_remove(&core->lanes, &lane->by_key);
        heap_release(&lane->tickets);
        free(lane);
        shape->lane_count--;
    }
    if (moves_shape)
        reseat_shape(core, shape);
    note_change(core);
}

void lane_park(struct core *core, struct lane *lane, enum job_reason reason, struct lane **list)
{
    lane->reason = reason;
    lane_move(lane, list);
    reseat(core, lane);
}

void lane_unpark(struct core *core, struct lane *lane)
{
    lane_park(core, lane, JOB_REASON_NONE, NULL);
}

void lanes_unpark(struct core *core, struct lane **list)
{
    struct lane *lane, *next;
    DL_FOREACH_SAFE (*list, lane, next)
        lane_unpark(core, lane);
}

void queue_reorder(struct core *core)
{
    bool has_changed = false;
    FOR_EACH_INDEXED (entry, &core->lanes) {
        struct lane *lane = CONTAINER_OF(entry, struct lane, by_key);
        double level = priority_level(core, lane->key.cohort, lane->key.drift);
        has_changed |= level != lane->level;
        lane->level = level;
    }
    if (!has_changed)
        return;
    for (struct shape *shape = core->shapes_by_key; shape; shape = shape->hh.next)
        heap_reorder(&shape->lanes);
    for (size_t i = 0; i < core->partition_count; i++)
        heap_reorder(&core->partitions[i].shapes);
    gates_reorder(core);
    note_change(core);
}

void queue_take_back(struct core *core, struct shape **list)
{
    while (*list) {
        struct shape *shape = *list;
        shape_move(core, shape, NULL);
        heap_put(&shape->partition->shapes, &shape->item);
    }
}

enum job_reason shape_obstacle(const struct shape *shape, const struct job *job)
{
    const struct partition *partition = shape->partition->declared;
    if (shape->obstacle)
        return shape->obstacle;
    if (job_least_time(job) > partition->max_time && !job->time_waived &&
        !(shape->demand.waivers & WAIVES_MAX_TIME))
        return JOB_REASON_PARTITION_TIME_LIMIT;
    if (partition->state == PARTITION_STATE_DOWN)
        return JOB_REASON_PARTITION_DOWN;
    if (partition->state == PARTITION_STATE_INACTIVE)
        return JOB_REASON_PARTITION_INACTIVE;
    return JOB_REASON_NONE;
}

enum job_reason queue_draft(struct core *core, struct run *run, const struct job *job,
                            const char *partition_name, struct live_reservation *reservation,
                            struct ticket_draft *out)
{
    out->ticket = (struct ticket){ .run = run, .lane = &out->lane };
    out->error.code = ERROR_CODE_NONE;
    if (!tenants_may_enter(reservation))
        return JOB_REASON_RESERVATION;
    struct live_partition *partition = partition_find(core, partition_name);
    if (!partition || !partition_is_open_to(partition->declared, job->spec))
        return JOB_REASON_PARTITION_CONFIG;
    struct shape *shape = shape_get_in(core, job, partition, reservation, &out->error);
    out->ticket.shape = shape;
    if (!shape && out->error.code == ERROR_CODE_LICENSES)
        return JOB_REASON_LICENSES;
    enum job_reason obstacle = shape ? shape_obstacle(shape, job) : JOB_REASON_BAD_CONSTRAINTS;
    if (obstacle)
        return obstacle;
    struct lane_key key = { .shape = shape, .cohort = run->cohort, .qos = run->qos };
    out->ticket.merit = priority_merit(core, run, job, partition, &key.drift);
    limits_key_lane(core, run, job, shape, &key);
    /* Only a lane's first job may preempt, and a reservation can be in the way of the long alone.
     */
    if (core->settings->preempt.type)
        key.minutes = job_shortest_limit(partition->declared, job);
    out->lane = (struct lane){ .key = key, .level = priority_level(core, key.cohort, key.drift) };
    return JOB_REASON_NONE;
}

static enum job_reason issue_ticket(struct core *core, struct run *run, const struct job *job,
                                    const char *partition_name,
                                    struct live_reservation *reservation, uint32_t choice)
{
    struct ticket_draft draft;
    enum job_reason obstacle = queue_draft(core, run, job, partition_name, reservation, &draft);
    if (obstacle)
        return obstacle;
    struct lane *lane = lane_get(core, &draft.lane.key);
    struct ticket *ticket = xmalloc(sizeof *ticket);
    *ticket = (struct ticket){ .merit = draft.ticket.merit,
                               .run = run,
                               .shape = draft.ticket.shape,
                               .lane = lane,
                               .next = run->tickets,
                               .choice = choice,
                               .releases = lane->releases };
    run->tickets = ticket;
    core->ticket_count++;
    heap_put(&lane->tickets, &ticket->item);
    if (lane_first_ticket(lane) == ticket)
        reseat(core, lane);
    else
        note_change(core);
    return JOB_REASON_NONE;
}

enum job_reason queue_obstacle(struct core *core, const struct run *run, const struct job *job)
{
    const struct job_spec *spec = job->spec;
    if (spec->hold)
        return spec->hold == HOLD_USER ? JOB_REASON_HELD_USER : JOB_REASON_HELD_ADMIN;
    if (run->annex->wait)
        return run->annex->wait->is_hopeless ? JOB_REASON_DEPENDENCY_NEVER : JOB_REASON_DEPENDENCY;
    enum job_reason federal =
        job->origin_cluster ? siblings_obstacle(core, run, job) : JOB_REASON_NONE;
    if (federal)
        return federal;
    if (spec->begin > wall_time(core) || run->follows_run)
        return JOB_REASON_BEGIN_TIME;
    return charging_obstacle(core, run, job->has_granted_qos);
}

void queue_add(struct core *core, struct run *run, const struct job *job)
{
    run->obstacle = queue_obstacle(core, run, job);
    if (run->obstacle)
        return;
    size_t count;
    const char **names = text_split(&core->scratch, job->partition, ',', &count);
    const struct reservation_list choices = tenants_choices(core, job);
    if (!choices.count)
        run->obstacle = JOB_REASON_RESERVATION;
    for (uint32_t choice = 0; choice < choices.count; choice++)
        for (size_t i = count; i-- > 0;)
            run->obstacle = issue_ticket(core, run, job, names[i], choices.items[choice], choice);
}

void queue_remove(struct core *core, struct run *run)
{
    while (run->tickets) {
        struct ticket *ticket = run->tickets;
        run->tickets = ticket->next;
        heap_remove(&ticket->lane->tickets, &ticket->item);
        reseat(core, ticket->lane);
        core->ticket_count--;
        free(ticket);
    }
    run->obstacle = JOB_REASON_NONE;
}

void queue_note_obstacle(const struct run *run, struct job *job)
{
    if (run->obstacle && !run->tickets && !run->annex->promise && !job->spec->hold &&
        run->obstacle != JOB_REASON_START_LOCK)
        job->last_obstacle = run->obstacle;
    for (const struct ticket *ticket = run->tickets; ticket; ticket = ticket->next)
        if (ticket->lane->gate || ticket->releases != ticket->lane->releases)
            job->last_obstacle = ticket->lane->last_limit;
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
        enum job_reason limit = limits_reason(core, ticket);
        if ((limit || ticket->lane->list) && reason != JOB_REASON_PRIORITY)
            reason = limit ? limit : ticket->lane->reason;
        if (limit || ticket->lane->list || !shape_fits_alive(core, shape))
            continue;
        if (!licenses_suffice(core, shape))
            return JOB_REASON_LICENSES;
        enum job_reason bar = bounds_reason(core, run, shape);
        if (bar) {
            reason = reason == JOB_REASON_PRIORITY ? reason : bar;
            continue;
        }
        if (core->settings->external_scheduler)
            return JOB_REASON_EXTERNAL_SCHEDULER;
        bool leads = shape->lacks_room || heap_first(&shape->partition->shapes) == &shape->item;
        if (leads && queue_first_of(shape) == run)
            return JOB_REASON_RESOURCES;
        reason = JOB_REASON_PRIORITY;
    }
    return reason;
}
