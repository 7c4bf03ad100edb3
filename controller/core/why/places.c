/* What keeps a pending job from starting in one partition, short of other jobs. */
#include "controller/core/cluster/health.h"
#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/arrays.h"
#include "controller/core/jobs/deadlines.h"
#include "controller/core/limits/limits.h"
#include "controller/core/reservations/bounds.h"
#include "controller/core/reservations/reservations.h"
#include "controller/core/reservations/tenants.h"
#include "controller/core/rights.h"
#include "controller/core/why/inquest.h"
#include "controller/core/workflow/licenses.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

enum { PLACES_EXPLAINED = 4 };

/* Without the words that are there for scripts. */
static const char *cause_of(const struct inquest *inquest, const struct error *error)
{
    const struct wire_value *code = wire_enum_value(&error_code_enum, error->code);
    const char *rest = code && code->label ? text_after(error->message, code->label) : NULL;
    rest = rest ? text_after(rest, ": ") : NULL;
    return opening_words(inquest->story, rest ? rest : error->message);
}

static void explain_obstacle(const struct inquest *inquest, const char *name,
                             const struct ticket_draft *draft, enum job_reason obstacle)
{
    struct story *story = inquest->story;
    const struct job *job = inquest->job;
    const struct shape *shape = draft->ticket.shape;
    if (draft->error.code && !shape)
        narrate(story, WHY_KIND_CAUSE, "%s.", cause_of(inquest, &draft->error));
    else if (!shape && partition_find(inquest->core, name))
        narrate(story, WHY_KIND_CAUSE, "Partition %s is no longer open to account %s with QOS %s.",
                name, job->spec->account ? job->spec->account : "(none)", job->spec->qos);
    else if (!shape)
        narrate(story, WHY_KIND_CAUSE, "There is no partition %s any more.", name);
    else if (shape->obstacle)
        narrate(story, WHY_KIND_CAUSE, "%s.", cause_of(inquest, shape->refusal));
    else if (obstacle == JOB_REASON_PARTITION_TIME_LIMIT)
        narrate(story, WHY_KIND_CAUSE, "It asks for %s, and partition %s has MaxTime=%s.",
                limit_words(story, job_least_time(job)), name,
                limit_words(story, shape->partition->declared->max_time));
    else
        narrate(story, WHY_KIND_CAUSE,
                "Partition %s is %s, and starts no jobs until an admin sets it UP.", name,
                wire_enum_label(&partition_state_enum, shape->partition->declared->state));
}

static bool may_see_use(const struct inquest *inquest, const struct limit_report *report)
{
    const struct sender *sender = &inquest->request->sender;
    if (report->association)
        return may_see_usage(inquest->core, sender, report->association);
    return !is_hidden(inquest, PRIVATE_USAGE | PRIVATE_ACCOUNTS | PRIVATE_USERS) ||
           (!report->is_shared && sender->uid == inquest->run->uid);
}

static void explain_limit(const struct inquest *inquest, struct limit_report report)
{
    struct story *story = inquest->story;
    if (report.reason == JOB_REASON_USAGE_THRESHOLD) {
        narrate(story, WHY_KIND_CAUSE, "%s has %s=%s, and its owner's fair share is %s.",
                report.owner, report.name, report.value,
                may_see_use(inquest, &report) ? report.need : "less");
        return;
    }
    if (!may_see_use(inquest, &report))
        report.used = NULL;
    narrate(story, WHY_KIND_CAUSE, "%s.",
            opening_words(story, limit_report_text(inquest->core, &report)));
    narrate(story, WHY_KIND_OUTLOOK, "%s",
            report.is_hopeless ? "Waiting will not help: the job or the limit has to change."
            : report.is_quota
                ? "It can start when that use has decayed or is reset, or when the limit is raised."
                : "It can start when enough of the jobs that count against that limit have ended.");
}

static void explain_absent_nodes(const struct inquest *inquest, const struct shape *shape)
{
    struct core *core = inquest->core;
    struct story *story = inquest->story;
    SCOPED_BITMAP(absent);
    hwloc_bitmap_andnot(absent, shape->required, core->alive);
    bool are_named = !hwloc_bitmap_iszero(absent);
    if (!are_named)
        hwloc_bitmap_andnot(absent, shape->eligible, core->alive);
    int first = hwloc_bitmap_first(absent);
    if (first < 0 || is_hidden(inquest, PRIVATE_NODES)) {
        narrate(story, WHY_KIND_CAUSE,
                "Too many of the nodes that could run it are out of service.");
        return;
    }
    const char *names = clipped(story, nodes_fold(core, absent));
    if (are_named)
        narrate(story, WHY_KIND_CAUSE, "It asks for %s by name.", names);
    else
        narrate(story, WHY_KIND_CAUSE,
                "It needs %s, and of the %u that could run it, %u %s out of service: %s.",
                count_words(story, shape->fewest_nodes, "node"), bitmap_count(shape->eligible),
                bitmap_count(absent), bitmap_count(absent) == 1 ? "is" : "are", names);
    const struct live_node *node = core->ranked_nodes[first];
    narrate(story, WHY_KIND_CAUSE, "Node %s is %s%s%s.", node->declared->name,
            node_state_label(core, node), node->memory->reason ? ": " : "",
            clipped(story, node->memory->reason));
}

static void explain_licenses(const struct inquest *inquest, const struct shape *shape)
{
    struct core *core = inquest->core;
    size_t told = 0;
    for (int only_short = 1; only_short >= 0 && !told; only_short--) {
        FOR_EACH_NEED (need, shape->licenses) {
            const struct license *license = &core->settings->workflow.licenses[need->index];
            uint32_t used = core->licenses_used[need->index];
            uint32_t reserved = reservations_count_license(core, need->index);
            bool is_short = (uint64_t)used + need->count > license->count;
            if ((is_short || !only_short) && told++ < NAMED_IN_A_STORY)
                narrate(inquest->story, WHY_KIND_CAUSE,
                        "It needs %u of license %s, and %u of the %u %s in use.%s", need->count,
                        license->name, used, license->count, used == 1 ? "is" : "are",
                        is_short ? ""
                        : reserved
                            ? " Reservations keep others."
                            : " The rest are kept for jobs ahead of it, or for a reservation.");
        }
    }
}

static void explain_reserved(const struct inquest *inquest, const struct ticket *ticket)
{
    struct story *story = inquest->story;
    const struct wish wish = wish_of(inquest->run, ticket->shape);
    int64_t end = wish_end(&wish, story->now, wish.least_minutes);
    size_t told = 0;
    FOR_EACH_RESERVATION (live, &inquest->core->reservations.all) {
        if (live == ticket->shape->reservation ||
            !hwloc_bitmap_intersects(live->nodes, ticket->shape->eligible) ||
            !reservation_meets(live, story->now, end, &(int64_t){ 0 }) ||
            told++ >= NAMED_IN_A_STORY)
            continue;
        const struct span span = reservation_span(live, story->now);
        const char *name = opening_words(story, reservation_words(inquest, live));
        const char *purpose = HAS_FLAG(live, MAINT) ? " for maintenance" : "";
        if (span.start <= story->now)
            narrate(story, WHY_KIND_CAUSE, "%s keeps nodes that it could use%s, and ends %s.", name,
                    purpose, moment_words(story, span.end))
                ->time = span.end;
        else
            narrate(story, WHY_KIND_CAUSE,
                    "%s begins %s%s, on nodes that the job could use. With %s it would still be "
                    "running then.",
                    name, moment_words(story, span.start), purpose,
                    time_limit_words(story, wish.least_minutes))
                ->time = span.start;
    }
}

/* In the order of queue_reason. */
static void explain_ticket(const struct inquest *inquest, const struct ticket *ticket)
{
    struct core *core = inquest->core;
    struct limit_report report;
    if (limits_explain(core, ticket, &report)) {
        explain_limit(inquest, report);
    } else if (!shape_fits_alive(core, ticket->shape)) {
        explain_absent_nodes(inquest, ticket->shape);
    } else if (core->settings->external_scheduler) {
        narrate(inquest->story, WHY_KIND_CAUSE,
                "With SchedulerType=sched/external, a program of the site decides which job starts "
                "when.");
    } else {
        enum job_reason bar = bounds_reason(core, inquest->run, ticket->shape);
        if (bar == JOB_REASON_LICENSES ||
            (!ticket->lane->list && !licenses_suffice(core, ticket->shape)))
            explain_licenses(inquest, ticket->shape);
        explain_reserved(inquest, ticket);
        if (bar)
            return;
        explain_shortages(inquest, ticket, explain_rivals(inquest, ticket));
    }
}

static const struct ticket *ticket_in(const struct run *run, const struct shape *shape)
{
    const struct ticket *ticket = run->tickets;
    while (ticket && ticket->shape != shape)
        ticket = ticket->next;
    return ticket;
}

/* A job that is out of the queue is told only of what would hold it up for good. */
static void explain_place(const struct inquest *inquest, const char *name,
                          struct live_reservation *reservation)
{
    struct core *core = inquest->core;
    struct ticket_draft draft;
    struct limit_report report;
    enum job_reason obstacle =
        queue_draft(core, inquest->run, inquest->job, name, reservation, &draft);
    const struct ticket *ticket = obstacle ? NULL : ticket_in(inquest->run, draft.ticket.shape);
    if (obstacle == JOB_REASON_RESERVATION)
        narrate(inquest->story, WHY_KIND_CAUSE, "%s begins %s.",
                opening_words(inquest->story, reservation_words(inquest, reservation)),
                moment_words(inquest->story, reservation->record->start))
            ->time = reservation->record->start;
    else if (obstacle)
        explain_obstacle(inquest, name, &draft, obstacle);
    else if (ticket && !array_is_at_limit(inquest->run))
        explain_ticket(inquest, ticket);
    else if (!inquest->run->het_count && limits_explain(core, &draft.ticket, &report) &&
             report.is_hopeless)
        explain_limit(inquest, report);
}

void explain_places(const struct inquest *inquest)
{
    struct story *story = inquest->story;
    const char *outer = story->prefix;
    size_t count, told = 0;
    const char **names = text_split(story->arena, inquest->job->partition, ',', &count);
    const struct reservation_list choices = tenants_choices(inquest->core, inquest->job);
    if (!choices.count)
        narrate(story, WHY_KIND_CAUSE, "Reservation %s is no longer for its user and account.",
                clipped(story, inquest->job->spec->reservation));
    for (size_t choice = 0; choice < choices.count; choice++) {
        for (size_t i = 0; i < count && told++ < PLACES_EXPLAINED; i++) {
            if (count > 1)
                story->prefix = arena_printf(story->arena, "%s%sn partition %s", outer ? outer : "",
                                             outer ? ", i" : "I", names[i]);
            explain_place(inquest, names[i], choices.items[choice]);
        }
    }
    story->prefix = outer;
}
