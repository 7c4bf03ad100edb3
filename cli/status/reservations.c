#include "cli/status/reservations.h"

#include "cli/columns/cell.h"
#include "schemas/base/text.h"
#include "schemas/values/duration.h"
#include "schemas/values/reservation.h"
#include "schemas/values/timestamp.h"
#include "schemas/wire/wire.h"

#include <stdio.h>
#include <sys/param.h>

const struct reservation_page *reservations_fetch(struct client *client, const char *name,
                                                  struct arena *arena, struct error *error)
{
    struct reservation *items = ARENA_NEW(arena, struct reservation, MAX_RESERVATIONS);
    struct reservation_page *all = ARENA_NEW(arena, struct reservation_page, 1);
    all->reservations = items;
    struct reservation_query query = { .name = name };
    do {
        const struct reservation_page *page =
            client_call(client, &reservation_query_type, &query, arena, error);
        if (!page)
            return NULL;
        for (size_t i = 0;
             i < page->reservations_count && all->reservations_count < MAX_RESERVATIONS; i++)
            items[all->reservations_count++] = page->reservations[i];
        all->cluster = page->cluster;
        query.after = page->next;
    } while (query.after);
    return all;
}

const char *reservation_state(const struct reservation *reservation)
{
    return reservation->is_active ? "ACTIVE" : "INACTIVE";
}

#define ROW "%-*s  %8s  %19s  %19s  %11s  %s\n"

static void print_row(const struct reservation *reservation, int width)
{
    SCOPED_BUFFER(name);
    SCOPED_BUFFER(start);
    SCOPED_BUFFER(end);
    SCOPED_BUFFER(duration);
    text_add_printable(&name, reservation->name);
    timestamp_format(reservation->start, &start);
    timestamp_format(reservation->end, &end);
    duration_format((uint64_t)(reservation->end - reservation->start), DURATION_FULL, &duration);
    printf(ROW, width, buffer_text(&name), reservation_state(reservation), buffer_text(&start),
           buffer_text(&end), buffer_text(&duration),
           reservation->nodes ? reservation->nodes : "(null)");
}

void reservations_print_table(const struct reservation_page *page, bool with_header)
{
    static const char heading[] = "RESV_NAME";
    size_t width = strlen(heading);
    for (size_t i = 0; i < page->reservations_count; i++)
        width = MAX(width, strlen(page->reservations[i].name));
    if (with_header && !page->reservations_count)
        puts("No reservations in the system");
    else if (with_header)
        printf(ROW, (int)width, heading, "STATE", "START_TIME", "END_TIME", "DURATION", "NODELIST");
    for (size_t i = 0; i < page->reservations_count; i++)
        print_row(&page->reservations[i], (int)width);
}

static json_t *time_json(int64_t time, bool is_set)
{
    return json_pack("{s:b, s:b, s:I}", "set", is_set, "infinite", 0, "number", (json_int_t)time);
}

static json_t *reservation_json(const struct reservation *reservation)
{
    json_t *flags = json_array();
    for (uint32_t flag = 0; flag < 32; flag++)
        if (reservation->flags >> flag & 1)
            json_array_append_new(flags,
                                  json_string(wire_enum_label(&reservation_flag_enum, flag)));
    FREED char *tres = xasprintf("cpu=%u", reservation->cpu_count);
    return json_pack(
        "{s:o, s:o, s:I, s:I, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:s, s:I, "
        "s:{s:o}}",
        "name", json_text(reservation->name), "node_list", json_text(reservation->nodes),
        "node_count", (json_int_t)reservation->node_count, "core_count",
        (json_int_t)reservation->core_count, "start_time", time_json(reservation->start, true),
        "end_time", time_json(reservation->end, true), "flags", flags, "features",
        json_text(reservation->features), "partition", json_text(reservation->partition),
        "licenses", json_text(reservation->licenses), "users", json_text(reservation->users),
        "groups", json_text(reservation->groups), "accounts", json_text(reservation->accounts),
        "tres", reservation->cpu_count ? tres : "", "max_start_delay",
        (json_int_t)reservation->max_start_delay * 60, "purge_completed", "time",
        time_json((int64_t)reservation->purge_minutes * 60,
                  RESERVATION_IS(reservation, PURGE_COMP)));
}

void reservations_print_document(const struct reservation_page *page, enum notation notation)
{
    struct document document = { .notation = notation, .key = "reservations" };
    for (size_t i = 0; i < page->reservations_count; i++)
        document_add(&document, reservation_json(&page->reservations[i]));
    document_end(&document, page->cluster);
}
