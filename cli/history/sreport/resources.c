/* The reports on what became of resources: the cluster's, and those of reservations. */
#include "cli/history/sreport/table.h"
#include "schemas/base/text.h"
#include "schemas/values/job_use.h"

static int gather_hours(struct report *report, struct error *error)
{
    if (report->query.tres_count == 1 && text_equal(report->query.tres[0], "node"))
        return fail(error, ERROR_CODE_INVALID,
                    "jobs may share a node, so its time does not add up; use -T cpu");
    report->query.grouping = USE_GROUPING_HOUR;
    return past_sum_use(report->client, &report->sums, &report->is_partial, error);
}

/* Returns whether any of the clusters has something to tell. */
static bool sum_utilization(struct report_set group, const char *tres, struct utilization *sum)
{
    bool has_any = false;
    for (size_t i = 0; i < group.count; i++) {
        const struct report *report = group.items[i];
        int place = report_tres_place(report, tres);
        if (place < 0 || !(report->periods->periods_count || report->sums.count))
            continue;
        struct utilization time = utilization_of(&report->sums, report->periods, (size_t)place);
        sum->allocated += time.allocated;
        sum->down += time.down;
        sum->planned_down += time.planned_down;
        sum->planned += time.planned;
        sum->idle += time.idle;
        sum->overcommitted += time.overcommitted;
        sum->reported += time.reported;
        sum->count += time.count;
        has_any = true;
    }
    return has_any;
}

static int print_utilization(struct report_set set, struct error *error)
{
    SCOPED_TABLE(table, .title = "Cluster Utilization", .omits_length = true,
                 .usual_format =
                     set.items[0]->style.tres.count
                         ? "Cluster,TresName,Allocated,Down,PlannedDown,Idle,Planned,Reported"
                         : "Cluster,Allocated,Down,PlannedDown,Idle,Planned,Reported");
    for (size_t first = 0; first < set.count; first += report_group(set, first).count) {
        const struct report *report = set.items[first];
        for (size_t i = 0; i < report->query.tres_count; i++) {
            const char *tres = report->query.tres[i];
            struct utilization time = { 0 };
            if (!text_equal(tres, "node") && sum_utilization(report_group(set, first), tres, &time))
                APPEND(table.lines, table.count,
                       (struct report_line){ report, set.federation, .tres = tres,
                                             .used = time.allocated, .count = time.count,
                                             .whole = time.reported, .time = time });
        }
    }
    return report_print(set, &table, error);
}

const struct report_maker report_utilization = { gather_hours, print_utilization };

static int gather_bookings(struct report *report, struct error *error)
{
    if (report->periods->hides_reservations)
        return fail(error, ERROR_CODE_DENIED, "PrivateData keeps reservations for operators");
    struct use_query whole_time = report->query;
    whole_time.since = 0;
    whole_time.until = INT64_MAX;
    return bookings_gather(report->client, report->periods, whole_time, report->arena,
                           &report->bookings, error);
}

static void add_booking(const struct report *report, const struct booking *booking,
                        struct report_table *table)
{
    const struct past_period *period = booking->period;
    if (!words_allow(&report->names, period->name) || !nodes_meet(report->nodes, period->nodes))
        return;
    for (size_t i = 0; i < report->query.tres_count; i++) {
        struct report_line line = {
            .report = report,
            .tres = report->query.tres[i],
            .used = booking->used[i],
            .count = amount_listed(period->amounts, report->query.tres[i]),
            .whole = booking->held[i],
            .time = { .allocated = booking->used[i],
                      .idle = booking_idle(booking, i),
                      .reported = booking->held[i] },
            .booking = booking,
        };
        if (line.count || line.whole || report->style.tres.count)
            APPEND(table->lines, table->count, line);
    }
}

/* A reservation is of one cluster, in a federation too. */
static int print_reservations(struct report_set set, struct error *error)
{
    SCOPED_TABLE(table, .title = "Reservation Utilization", .omits_length = true,
                 .usual_format = "Cluster,Name,Start,End,TresName,Allocated%20,Idle%20");
    for (size_t i = 0; i < set.count; i++)
        for (size_t k = 0; k < set.items[i]->bookings.count; k++)
            add_booking(set.items[i], &set.items[i]->bookings.items[k], &table);
    return report_print(set, &table, error);
}

const struct report_maker report_reservations = { gather_bookings, print_reservations };
