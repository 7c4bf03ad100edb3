/* The reports on what became of resources: the cluster's, and those of reservations. */
#include "cli/history/sreport/table.h"
#include "schemas/base/text.h"
#include "schemas/values/job_use.h"

int report_utilization(struct report *report, struct error *error)
{
    SCOPED_TABLE(table, .title = "Cluster Utilization", .omits_length = true,
                 .usual_format =
                     report->style.tres.count
                         ? "Cluster,TresName,Allocated,Down,PlannedDown,Idle,Planned,Reported"
                         : "Cluster,Allocated,Down,PlannedDown,Idle,Planned,Reported");
    report->query.grouping = USE_GROUPING_HOUR;
    SCOPED_SHEET(sheet, &report->query);
    if (past_sum_use(report->client, &sheet, &report->is_partial, error) < 0)
        return -1;
    for (size_t i = 0; i < report->query.tres_count; i++) {
        const char *tres = report->query.tres[i];
        if (text_equal(tres, "node") && report->query.tres_count == 1)
            return fail(error, ERROR_CODE_INVALID,
                        "jobs may share a node, so its time does not add up; use -T cpu");
        struct utilization time = utilization_of(&sheet, report->periods, i);
        if (!text_equal(tres, "node") && (report->periods->periods_count || sheet.count))
            APPEND(table.lines, table.count,
                   (struct report_line){ .tres = tres,
                                         .used = time.allocated,
                                         .count = time.count,
                                         .whole = time.reported,
                                         .time = time });
    }
    return report_print(report, &table, error);
}

int report_reservations(struct report *report, struct error *error)
{
    SCOPED_TABLE(table, .title = "Reservation Utilization", .omits_length = true,
                 .usual_format = "Cluster,Name,Start,End,TresName,Allocated%20,Idle%20");
    if (report->periods->hides_reservations)
        return fail(error, ERROR_CODE_DENIED, "PrivateData keeps reservations for operators");
    struct use_query whole_time = report->query;
    whole_time.since = 0;
    whole_time.until = INT64_MAX;
    struct bookings bookings;
    if (bookings_gather(report->client, report->periods, whole_time, report->arena, &bookings,
                        error) < 0)
        return -1;
    for (const struct booking *booking = bookings.items; booking < bookings.items + bookings.count;
         booking++) {
        const struct past_period *period = booking->period;
        if (!words_allow(&report->names, period->name) || !nodes_meet(report->nodes, period->nodes))
            continue;
        for (size_t i = 0; i < whole_time.tres_count; i++) {
            struct report_line line = {
                .tres = whole_time.tres[i],
                .used = booking->used[i],
                .count = amount_listed(period->amounts, whole_time.tres[i]),
                .whole = booking->held[i],
                .time = { .allocated = booking->used[i],
                          .idle = booking_idle(booking, i),
                          .reported = booking->held[i] },
                .booking = booking,
            };
            if (line.count || line.whole || report->style.tres.count)
                APPEND(table.lines, table.count, line);
        }
    }
    return report_print(report, &table, error);
}
