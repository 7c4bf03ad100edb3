#include "controller/core/timeline/backfill.h"

#include "controller/core/diagnostics.h"
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/components.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/limits/limits.h"
#include "controller/core/schedule/start.h"
#include "controller/core/schedule/together.h"
#include "controller/core/timeline/lineup.h"
#include "controller/core/timeline/planner.h"
#include "controller/core/workflow/licenses.h"

/* Passes, and the searches within them, each earn a unit of work a microsecond: about a twentieth
 * of the controller's time. A quiet cluster has saved enough for all that it needs at once. */
enum {
    WORK_IN_A_SLICE = 40000,
    MOST_SAVED = 1000000,
    WORK_FOR_A_JOB = 8,
    IDLE_PASS_PRICE = 8, /* one that can start nothing pays so many times over */
    /* Without savings, how old a plan must be before a better one is sought. */
    LEADER_RENEWAL_SECONDS = 1,
    RENEWAL_SECONDS = 30,
};

/* What a pass has done in one partition. */
struct progress {
    uint32_t booked;
    int64_t last_start;
    bool has_leader;
};

struct backfill {
    bool is_due, is_under_way;
    struct timer timer; /* on the monotonic clock */
    int64_t pass_credit, search_credit, credited_us;

    /* The pass. */
    uint64_t number, premises;
    int64_t began_us;
    uint32_t price, starts;
    struct pass_report report;
    struct lineup lineup;
    size_t next, traced_nodes;
    struct progress *progress;
    bool was_cut_short;
    /* What jobs without a booking keep from all behind them, or from those without a time limit. */
    hwloc_bitmap_t closed, closed_to_endless;
    bool are_licenses_closed;
    hwloc_bitmap_t barren; /* for jobs of so many minutes or more */
    uint32_t barren_minutes;
};

void backfill_init(struct core *core)
{
    timeline_init(core);
    core->backfill = xmalloc(sizeof *core->backfill);
    *core->backfill = (struct backfill){
        .pass_credit = MOST_SAVED,
        .search_credit = MOST_SAVED,
        .progress = xcalloc(core->settings->partition_count, sizeof(struct progress)),
        .closed = bitmap_new(),
        .closed_to_endless = bitmap_new(),
        .barren = bitmap_new(),
    };
}

void backfill_release(struct core *core)
{
    struct backfill *self = core->backfill;
    plans_drop_unkept(core, 0);
    timer_cancel(&core->timeouts, &self->timer);
    lineup_release(&self->lineup);
    bitmap_destroy(&self->closed);
    bitmap_destroy(&self->closed_to_endless);
    bitmap_destroy(&self->barren);
    free(self->progress);
    free(self);
    timeline_release(core);
}

bool backfill_is_under_way(const struct core *core)
{
    return core->backfill->is_under_way;
}

static struct shape_review *review_of(const struct backfill *self, struct shape *shape)
{
    if (shape->review.pass != self->number)
        shape->review = (struct shape_review){ .pass = self->number };
    return &shape->review;
}

static bool is_as_long(uint32_t minutes, uint32_t known)
{
    return known && minutes >= known;
}

static bool has_start_left(const struct core *core)
{
    uint32_t most = core->settings->backfill.max_starts;
    return !most || core->backfill->starts < most;
}

/* A job is not in its own way: what it has booked in other partitions does not count. */
static bool start_past_own_plans(struct core *core, struct ticket *ticket,
                                 const struct chance *chance)
{
    uint64_t serial = ticket->run->serial;
    FREED struct booking **lifted = NULL;
    size_t count = 0;
    for (struct plan *plan = plans_of(core, serial); plan; plan = plan->next)
        if (plan->booking.is_placed) {
            APPEND(lifted, count, &plan->booking);
            booking_lift(core, &plan->booking);
        }
    bool has_started = ticket_start(core, ticket, chance);
    for (struct plan *plan = plans_of(core, serial); plan; plan = plan->next)
        for (size_t i = 0; i < count; i++)
            if (lifted[i] == &plan->booking)
                booking_place(core, &plan->booking);
    return has_started;
}

static bool try_to_start(struct core *core, struct ticket *ticket, const struct wish *wish)
{
    struct backfill *self = core->backfill;
    struct shape *shape = ticket->shape;
    struct shape_review *review = review_of(self, shape);
    bool is_endless = wish->least_minutes == INFINITE32, is_alone = !ticket->run->het_count;
    if (is_as_long(wish->least_minutes, review->failed_minutes) || !has_start_left(core) ||
        !hwloc_bitmap_intersects(core->open, shape->eligible) ||
        ((is_endless || self->are_licenses_closed) && !licenses_suffice(core, shape)))
        return false;
    if (wish->least_minutes < self->barren_minutes)
        hwloc_bitmap_zero(self->barren);
    self->barren_minutes = wish->least_minutes;
    SCOPED_BITMAP(open);
    hwloc_bitmap_andnot(open, core->open, is_endless ? self->closed_to_endless : self->closed);
    bool has_own_plans = plans_of(core, ticket->run->serial) && ticket->run->tickets->next;
    if (is_alone && !has_own_plans)
        hwloc_bitmap_andnot(open, open, self->barren);
    if (bitmap_count(open) < shape->fewest_nodes)
        return false;
    self->report.tried++;
    const struct chance chance = { open, .passes_others = true,
                                   .barren = has_own_plans ? NULL : self->barren };
    const struct run *run = ticket->run;
    if (!start_past_own_plans(core, ticket, &chance)) {
        /* A limit that holds it may not hold others of its shape. */
        if (!ticket->lane->list)
            review->failed_minutes = wish->least_minutes;
        return false;
    }
    self->starts++;
    if (run->obstacle != JOB_REASON_START_LOCK)
        diagnostics_count_backfilled(core, run->het_count);
    return true;
}

bool backfill_leaves_open(struct core *core, const struct wish *wish, hwloc_bitmap_t open)
{
    const struct backfill *self = core->backfill;
    bool is_endless = wish->least_minutes == INFINITE32;
    hwloc_bitmap_andnot(open, core->open, is_endless ? self->closed_to_endless : self->closed);
    return !core->settings->strict_fifo && !core->settings->backfill.is_off &&
           !(wish->shape->licenses && (is_endless || self->are_licenses_closed));
}

static void close_nodes(struct backfill *self, hwloc_const_bitmap_t nodes, bool to_all)
{
    hwloc_bitmap_or(self->closed_to_endless, self->closed_to_endless, nodes);
    if (to_all)
        hwloc_bitmap_or(self->closed, self->closed, nodes);
}

/* One that waits for a job without a time limit can be delayed only by another such. One that there
 * was no time to plan might be delayed by any. */
static void guard_unbooked(struct core *core, const struct wish *wish, bool is_unforeseeable)
{
    struct backfill *self = core->backfill;
    const struct shape *shape = wish->shape;
    self->are_licenses_closed |= shape->licenses && !is_unforeseeable;
    const struct outlook now = chance_outlook(core, &(struct chance){ 0 }, wish, wish->minutes);
    if (!is_unforeseeable || outlook_licensed_from(&now) == now.start)
        close_nodes(self, shape_wanted_nodes(shape), !is_unforeseeable);
}

static struct planning planning_for(struct core *core, const struct progress *progress)
{
    const struct backfill *self = core->backfill;
    int64_t patience = progress->booked ? RENEWAL_SECONDS : LEADER_RENEWAL_SECONDS;
    bool has_savings = self->search_credit > MOST_SAVED / 2;
    return (struct planning){
        .pass = self->number,
        .premises = self->premises,
        .from = MAX(wall_time(core), core->settings->strict_fifo ? progress->last_start : 0),
        .may_seek = self->search_credit > 0,
        .renews_us = core->now.monotonic_us - (has_savings ? 0 : SECONDS(patience)),
    };
}

static size_t list_bookers(struct core *core, const struct ticket *ticket, struct booker *out)
{
    const struct run *run = ticket->run;
    size_t count = 0;
    for (uint32_t offset = 0; offset < MAX(run->het_count, 1); offset++) {
        const struct run *part = run->het_count ? component_of(core, run, offset) : run;
        if (part && part->tickets) {
            const struct shape *shape = part == run ? ticket->shape : part->tickets->shape;
            out[count++] = (struct booker){ part->serial, .wish = wish_of(part, shape) };
        }
    }
    return count;
}

static void note_plan(struct core *core, struct progress *progress, struct plan *plan)
{
    struct backfill *self = core->backfill;
    const uint64_t mixer = UINT64_C(0x9e3779b97f4a7c15);
    self->premises = (self->premises + plan->shape_serial) * mixer + (uint64_t)plan->booking.start;
    plan->leads = !progress->has_leader;
    progress->has_leader = true;
    progress->last_start = plan->booking.start;
    progress->booked++;
}

static bool is_beyond_window(const struct core *core, const struct plan *plan)
{
    int64_t window = (int64_t)core->settings->backfill.window * 60;
    return window && plan->booking.start > wall_time(core) + window;
}

/* Returns whether a further task of the same job is worth booking. */
static bool book(struct core *core, const struct ticket *ticket, struct progress *progress)
{
    struct backfill *self = core->backfill;
    struct booker bookers[MAX_COMPONENTS];
    size_t count = list_bookers(core, ticket, bookers);
    if (!count)
        return false;
    uint32_t minutes = bookers->wish.least_minutes;
    struct shape_review *review = review_of(self, ticket->shape);
    struct planning planning = planning_for(core, progress);
    if (is_as_long(minutes, review->sought_minutes))
        planning.from = MAX(planning.from, review->sought_start);
    planning.may_seek |= planning.from == NEVER; /* which costs nothing */

    uint64_t work = core->timeline->work;
    struct plan *plan = planner_book(core, &planning, bookers, count);
    self->was_cut_short |= planning.was_cut_short;
    if (planning.sought_start) {
        review->sought_minutes = minutes;
        review->sought_start = planning.sought_start;
        self->search_credit -= (int64_t)(core->timeline->work - work);
        self->pass_credit += (int64_t)(core->timeline->work - work) * self->price;
    }
    if (plan)
        note_plan(core, progress, plan);
    bool is_booked = plan && plan->booking.is_placed;
    for (size_t i = 0; i < count; i++) {
        if (plan && is_beyond_window(core, plan))
            booking_lift(core, &bookers[i].old->booking);
        else if (!is_booked)
            guard_unbooked(core, &bookers[i].wish, plan);
    }
    return plan && plan->booking.is_placed;
}

static bool has_plan_in_pass(const struct core *core, const struct run *run)
{
    for (const struct plan *plan = plans_of(core, run->serial); plan; plan = plan->next)
        if (plan->pass == core->backfill->number)
            return true;
    return false;
}

static bool deserves_booking(struct core *core, const struct ticket *ticket)
{
    const struct backfill_settings *settings = &core->settings->backfill;
    const struct run *run = ticket->run;
    if (!limits_may_reserve(core, ticket) ||
        (settings->one_booking_a_job && has_plan_in_pass(core, run)))
        return false;
    if (run->het_count && !together_can_wait(core, run))
        return false;
    if (!settings->least_age && !settings->least_priority)
        return true;
    const struct job *job = run_show(core, run);
    return job->priority >= settings->least_priority &&
           wall_time(core) - job->eligible_time >= settings->least_age;
}

static uint32_t tasks_to_book(const struct core *core, const struct run *run)
{
    if (!run->member || !run->member->is_bundle)
        return 1;
    const struct array *array = run->member->array;
    uint32_t tasks = MIN(run->job_count, core->settings->backfill.max_array_tasks);
    return array->throttle ? MIN(tasks, array->throttle - array->running) : tasks;
}

static void let_wait(struct core *core, const struct ticket *ticket)
{
    struct backfill *self = core->backfill;
    const struct live_partition *partition = ticket->shape->partition;
    struct progress *progress = &self->progress[partition - core->partitions];
    uint32_t most = core->settings->backfill.max_booked;
    if (core->settings->strict_fifo || core->settings->backfill.is_off)
        close_nodes(self, ticket->shape->reservation ? ticket->shape->eligible : partition->nodes,
                    true);
    if (self->next >= self->lineup.plannable || (most && progress->booked >= most) ||
        !deserves_booking(core, ticket))
        return;
    for (uint32_t left = tasks_to_book(core, ticket->run);
         left && (!most || progress->booked < most) && book(core, ticket, progress);)
        left--;
}

static bool is_candidate(struct core *core, struct ticket *ticket)
{
    const struct run *run = ticket->run;
    return !array_is_at_limit(run) && !limits_hold_back(core, ticket) &&
           shape_fits_alive(core, ticket->shape) &&
           !(run->het_count && (components_obstacle(core, run) || has_plan_in_pass(core, run)));
}

/* An array stays next until a task of it does not start. */
static void take_next(struct core *core)
{
    SCRATCH_SCOPE(core);
    struct backfill *self = core->backfill;
    struct ticket *ticket = lineup_ticket(core, self->lineup.places[self->next]);
    core->timeline->work += WORK_FOR_A_JOB;
    if (ticket && is_candidate(core, ticket)) {
        const struct wish wish = wish_of(ticket->run, ticket->shape);
        if (try_to_start(core, ticket, &wish))
            return;
        if (!ticket->lane->list)
            let_wait(core, ticket);
    }
    self->next++;
    self->report.depth++;
}

static void begin_pass(struct core *core)
{
    struct backfill *self = core->backfill;
    while (core->timeline->placed)
        booking_lift(core, core->timeline->placed);
    lineup_make(core, &self->lineup);
    memset(self->progress, 0, core->partition_count * sizeof *self->progress);
    hwloc_bitmap_zero(self->closed);
    hwloc_bitmap_zero(self->closed_to_endless);
    hwloc_bitmap_zero(self->barren);
    self->is_due = self->was_cut_short = self->are_licenses_closed = false;
    self->is_under_way = true;
    self->number++;
    self->premises = core->timeline->version;
    self->began_us = core->now.monotonic_us;
    self->price = hwloc_bitmap_iszero(core->open) ? IDLE_PASS_PRICE : 1;
    self->next = self->starts = 0;
    self->traced_nodes = self->lineup.count ? 0 : core->node_count;
    self->report = (struct pass_report){ 0 };
}

static void end_pass(struct core *core)
{
    struct backfill *self = core->backfill;
    self->is_under_way = false;
    plans_drop_unkept(core, self->number);
    self->report.table_size = HASH_COUNT(core->plans);
    if (self->lineup.count)
        diagnostics_count_backfill(core, self->report);
}

static void run_slice(struct core *core)
{
    struct backfill *self = core->backfill;
    int64_t began_us = diagnostics_stopwatch(core);
    uint64_t until = core->timeline->work + WORK_IN_A_SLICE;
    uint32_t last_start = self->starts + STARTS_IN_A_SLICE;
    /* Profiles are made ahead, because a search cannot yield. */
    while (self->traced_nodes < core->node_count && core->timeline->work < until)
        timeline_of_node(core, core->ranked_nodes[self->traced_nodes++]);
    while (self->next < self->lineup.count && core->timeline->work < until &&
           self->starts < last_start)
        take_next(core);
    self->report.duration_us += diagnostics_stopwatch(core) - began_us;
    if (self->next == self->lineup.count ||
        core->now.monotonic_us - self->began_us > SECONDS(core->settings->backfill.max_time))
        end_pass(core);
}

static void earn_credit(struct core *core)
{
    struct backfill *self = core->backfill;
    int64_t earned = MAX(core->now.monotonic_us - self->credited_us, 0);
    if (core->is_simulated) /* where work takes no time */
        self->pass_credit = self->search_credit = MOST_SAVED;
    self->pass_credit = MIN(self->pass_credit + earned, MOST_SAVED);
    self->search_credit = MIN(self->search_credit + earned, MOST_SAVED);
    self->credited_us = core->now.monotonic_us;
}

static void wake(struct core *core, struct timer *timer)
{
    core->backfill->is_due |= !core->backfill->is_under_way;
}

static void wake_after(struct core *core, int64_t microseconds)
{
    timer_set(&core->timeouts, &core->backfill->timer,
              core->now.monotonic_us + MAX(microseconds, 0), wake);
}

void backfill_advance(struct core *core, bool has_changed)
{
    struct backfill *self = core->backfill;
    self->is_due |= has_changed;
    if (!self->is_due && !self->is_under_way)
        return;
    earn_credit(core);
    uint64_t work = core->timeline->work;
    if (!self->is_under_way && self->pass_credit > 0 && !core->must_schedule)
        begin_pass(core);
    if (self->is_under_way)
        run_slice(core);
    self->pass_credit -= (int64_t)(core->timeline->work - work) * self->price;
    if (self->is_under_way)
        wake_after(core, 0);
    else if (self->is_due)
        wake_after(core, 1 - self->pass_credit);
    else if (self->was_cut_short)
        wake_after(core, MOST_SAVED - self->search_credit);
    else
        timer_cancel(&core->timeouts, &self->timer);
}
