/* scontrol show reservations. */
#include "cli/control/dialogue.h"
#include "cli/control/scontrol/record.h"
#include "cli/control/scontrol/scontrol.h"
#include "cli/status/reservations.h"
#include "schemas/values/duration.h"
#include "schemas/values/reservation.h"

static void print_reservation(const struct scontrol *self, const struct reservation *reservation)
{
    struct record record = record_begin(self->one_line);
    record_add(&record, "ReservationName=%s", reservation->name);
    record_add_time(&record, "StartTime", reservation->start, "Unknown");
    record_add_time(&record, "EndTime", reservation->end, "Unknown");
    duration_format((uint64_t)(reservation->end - reservation->start), DURATION_FULL,
                    record_key(&record, "Duration"));
    record_next_line(&record);
    record_add(&record, "Nodes=%s NodeCnt=%u CoreCnt=%u Features=%s PartitionName=%s",
               text_or_null(reservation->nodes), reservation->node_count, reservation->core_count,
               text_or_null(reservation->features), text_or_null(reservation->partition));
    reservation_flags_format(reservation->flags, reservation->purge_minutes,
                             record_key(&record, "Flags"));
    record_next_line(&record);
    if (reservation->cpu_count)
        record_add(&record, "TRES=cpu=%u", reservation->cpu_count);
    else
        record_add(&record, "TRES=(null)");
    record_next_line(&record);
    record_add(&record,
               "Users=%s Groups=%s Accounts=%s Licenses=%s State=%s BurstBuffer=(null) Watts=n/a",
               text_or_null(reservation->users), text_or_null(reservation->groups),
               text_or_null(reservation->accounts), text_or_null(reservation->licenses),
               reservation_state(reservation));
    record_next_line(&record);
    if (reservation->max_start_delay)
        record_add_minutes(&record, "MaxStartDelay", reservation->max_start_delay);
    else
        record_add(&record, "MaxStartDelay=(null)");
    record_add_optional_line(&record, "Owner", reservation->owner);
    record_end(&record);
}

int show_reservations(struct scontrol *self, const char *which, struct error *error)
{
    const struct reservation_page *page =
        reservations_fetch(self->client, which, self->arena, error);
    if (!page)
        return -1;
    if (which && !page->reservations_count)
        return say_not_found(self, "Reservation", which);
    if (self->notation != NOTATION_TEXT) {
        reservations_print_document(page, self->notation);
        return 0;
    }
    if (!page->reservations_count && !self->quiet)
        say("No reservations in the system");
    for (size_t i = 0; i < page->reservations_count; i++)
        print_reservation(self, &page->reservations[i]);
    return 0;
}
