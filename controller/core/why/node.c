/* Why a node takes no work, or has none. */
#include "controller/core/cluster/health.h"
#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/reservations/reservations.h"
#include "controller/core/rights.h"
#include "controller/core/timeline/plans.h"
#include "controller/core/why/inquest.h"
#include "schemas/base/quote.h"
#include "schemas/wire/wire.h"

enum { SHAPES_SEARCHED = 4096 };

static void explain_silence(const struct inquest *inquest, const struct live_node *node)
{
    struct story *story = inquest->story;
    if (!node->memory->incarnation)
        narrate(story, WHY_KIND_CAUSE, "Its daemon has never registered.");
    else
        narrate(story, WHY_KIND_CAUSE, "Its daemon has been silent for %s or more.",
                span_words(story, (inquest->core->now.monotonic_us - node->heard_us) / SECONDS(1)));
    narrate(
        story, WHY_KIND_ADVICE,
        "Check that sluiced runs there and reaches the controller. Its log says what it lacks.");
}

static void explain_outage(const struct inquest *inquest, const struct live_node *node)
{
    struct story *story = inquest->story;
    const struct node_memory *memory = node->memory;
    if (memory->reason)
        narrate(story, WHY_KIND_CAUSE, "The reason is \"%s\", given by %s %s.",
                clipped(story, memory->reason), memory->reason_user ? memory->reason_user : "root",
                moment_words(story, memory->reason_time))
            ->time = memory->reason_time;
    else if (!memory->down && !memory->drain && !memory->reboot)
        narrate(story, WHY_KIND_CAUSE, "Its line in slurm.conf says so%s%s.",
                node->declared->reason ? ": " : "", clipped(story, node->declared->reason));
    if (memory->resume_time)
        narrate(story, WHY_KIND_OUTLOOK, "It returns to service by itself %s.",
                moment_words(story, memory->resume_time))
            ->time = memory->resume_time;
    else if (is_admin(&inquest->request->sender) && !memory->reboot)
        narrate(story, WHY_KIND_ADVICE, "When that is settled, return it to service:")->command =
            arena_printf(story->arena, "scontrol update NodeName=%s State=RESUME",
                         shell_quote(story->arena, node->declared->name));
}

static void explain_reboot(const struct inquest *inquest, const struct reboot_order *reboot)
{
    narrate(inquest->story, WHY_KIND_CAUSE, "%s",
            reboot->stage == REBOOT_STAGE_REQUESTED ? "It is to be rebooted as soon as it is idle."
            : reboot->stage == REBOOT_STAGE_ISSUED
                ? "It has been told to reboot, and is not back yet."
                : "It did not come back from a reboot within ResumeTimeout.");
}

static void explain_work(const struct inquest *inquest, const struct live_node *node)
{
    struct core *core = inquest->core;
    struct story *story = inquest->story;
    const struct room *room = &core->rooms[node->rank], *empty = &core->empty_rooms[node->rank];
    size_t jobs = 0;
    int64_t last_end = 0;
    for (const struct share *share = node->shares; share; share = share->next) {
        const struct run *run = share->allocation->run;
        last_end = MAX(last_end, timeline_end_of(core, share->allocation));
        if (jobs++ < NAMED_IN_A_STORY)
            narrate(story, WHY_KIND_CAUSE, "%s %s.",
                    opening_words(story, other_job_words(inquest, run)),
                    run_has_ended(run) ? "has ended, and has yet to leave it" : "is on it");
    }
    narrate(story, WHY_KIND_CAUSE,
            "With %s there, %u of its %u CPUs and %s of its %s of memory are free.",
            count_words(story, jobs, "job"), room->cores * node->threads,
            empty->cores * node->threads, size_words(story, room->memory),
            size_words(story, empty->memory));
    if (last_end == NEVER)
        narrate(story, WHY_KIND_OUTLOOK,
                "When it will be empty cannot be told, since a job there has no end in sight.");
    else if (last_end > story->now)
        narrate(story, WHY_KIND_OUTLOOK, "The last of its jobs reaches its time limit %s.",
                moment_words(story, last_end))
            ->time = last_end;
}

/* Returns whether it has told anything, as do the next two. */
static bool explain_reservations(const struct inquest *inquest, const struct live_node *node)
{
    struct story *story = inquest->story;
    const struct live_reservation *first = NULL;
    struct span span = { NEVER, NEVER };
    FOR_EACH_RESERVATION (live, &inquest->core->timeline->tracks[node->rank].reservations) {
        const struct span own = reservation_span(live, story->now);
        first = own.start < span.start ? live : first;
        span = own.start < span.start ? own : span;
    }
    if (!first)
        return false;
    const char *name = opening_words(story, reservation_words(inquest, first));
    const char *part = first->cores ? "some of its cores" : "it";
    if (span.start <= story->now)
        narrate(story, WHY_KIND_CAUSE, "%s keeps %s for its own jobs, and ends %s.", name, part,
                moment_words(story, span.end))
            ->time = span.end;
    else
        narrate(story, WHY_KIND_CAUSE, "%s takes %s %s, so other jobs must end before that.", name,
                part, moment_words(story, span.start))
            ->time = span.start;
    return span.start <= story->now;
}

static bool explain_plans(const struct inquest *inquest, const struct live_node *node)
{
    struct core *core = inquest->core;
    const struct booking *first = NULL;
    if (node->pledges)
        narrate(inquest->story, WHY_KIND_CAUSE, "It is kept for a job that has preempted others.");
    for (const struct claim *claim = core->timeline->tracks[node->rank].claims; claim;
         claim = claim->next)
        first = !first || claim->booking->start < first->start ? claim->booking : first;
    for (const struct plans *plans = first ? core->plans : NULL; plans; plans = plans->hh.next) {
        for (const struct plan *plan = plans->first; plan; plan = plan->next) {
            const struct run *run =
                &plan->booking == first ? run_by_serial(core, plans->serial) : NULL;
            if (run)
                narrate(inquest->story, WHY_KIND_CAUSE,
                        "It is planned for %s %s, and takes only jobs that do not delay that one.",
                        other_job_words(inquest, run),
                        moment_words(inquest->story, MAX(first->start, inquest->story->now + 1)))
                    ->time = first->start;
        }
    }
    return first || node->pledges;
}

static bool explain_partitions(const struct inquest *inquest, const struct live_node *node)
{
    const struct core *core = inquest->core;
    size_t count = 0, open = 0;
    for (const struct live_partition *each = core->partitions;
         each < core->partitions + core->partition_count; each++) {
        enum partition_state state = each->declared->state;
        bool has_it = hwloc_bitmap_isset(each->nodes, node->rank);
        count += has_it;
        open += has_it && (state == PARTITION_STATE_UP || state == PARTITION_STATE_DRAIN);
    }
    if (!open)
        narrate(inquest->story, WHY_KIND_CAUSE, "%s",
                count ? "None of its partitions is up." : "It is in no partition.");
    return !open;
}

static void explain_demand(const struct inquest *inquest, const struct live_node *node)
{
    const struct core *core = inquest->core;
    const struct shape *best = NULL;
    for (const struct live_partition *each = core->partitions;
         each < core->partitions + core->partition_count; each++) {
        uint32_t count = hwloc_bitmap_isset(each->nodes, node->rank)
                             ? MIN(each->shapes.count, SHAPES_SEARCHED)
                             : 0;
        for (uint32_t i = 0; i < count; i++) {
            const struct shape *shape = CONTAINER_OF(heap_at(&each->shapes, i), struct shape, item);
            if (hwloc_bitmap_isset(shape_wanted_nodes(shape), node->rank) &&
                (!best || queue_is_ahead(shape, best)))
                best = shape;
        }
    }
    if (best)
        narrate(inquest->story, WHY_KIND_CAUSE,
                "The first in line for it is %s, which waits for more than is free here.",
                other_job_words(inquest, queue_first_of(best)));
    else
        narrate(inquest->story, WHY_KIND_CAUSE, "No job that is ready to start can use it.");
}

static const char *standing_words(const struct core *core, const struct live_node *node)
{
    if (node_is_down(node))
        return "is down, and takes no jobs";
    if (node_is_drained(node))
        return node->shares ? "is draining: its jobs run on, and it takes no new ones"
                            : "is drained, and takes no jobs";
    if (!node->responding)
        return "does not respond, and gets no jobs";
    if (!hwloc_bitmap_isset(core->ready, node->rank))
        return "is not ready for jobs yet";
    return !node->shares                   ? "is idle"
           : core->rooms[node->rank].cores ? "is partly in use"
                                           : "is full";
}

void explain_node(const struct inquest *inquest, const struct live_node *node)
{
    struct core *core = inquest->core;
    struct story *story = inquest->story;
    story->subject = node->declared->name;
    story->state = node_state_label(core, node);
    story->reason = node->memory->reason;
    narrate(story, WHY_KIND_SUMMARY, "Node %s %s.", story->subject, standing_words(core, node));
    if (!node->responding)
        explain_silence(inquest, node);
    if (node_is_down(node) || node_is_drained(node))
        explain_outage(inquest, node);
    if (node->memory->reboot)
        explain_reboot(inquest, node->memory->reboot);
    if (node->shares)
        explain_work(inquest, node);
    if (!hwloc_bitmap_isset(core->alive, node->rank))
        return;
    if (!hwloc_bitmap_isset(core->ready, node->rank)) {
        narrate(
            story, WHY_KIND_CAUSE, "%s",
            node->stray_count ? "It has yet to confirm that what was left of earlier jobs is gone."
            : node->lacks_hardware ? "It has yet to report its hardware."
                                   : "Its daemon has yet to register with the present settings.");
        return;
    }
    bool is_explained = explain_partitions(inquest, node);
    is_explained |= explain_reservations(inquest, node);
    is_explained |= explain_plans(inquest, node);
    if (!is_explained && core->rooms[node->rank].cores)
        explain_demand(inquest, node);
}
