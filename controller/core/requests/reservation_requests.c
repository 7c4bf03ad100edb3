/* reservation_change and reservation_query. */
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/reservations/access.h"
#include "controller/core/reservations/choice.h"
#include "controller/core/reservations/edits.h"
#include "controller/core/reservations/reservations.h"
#include "controller/core/reservations/tenants.h"
#include "controller/core/rights.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

#include <ctype.h>

enum { LONGEST_NAME = 256 };

/* One that has none is named for its first account or user, as in Slurm. */
static int settle_name(struct core *core, struct reservation *record, struct error *error)
{
    const char *list = record->accounts ? record->accounts
                       : record->users  ? record->users
                                        : record->groups;
    list += list[0] == '-';
    for (uint32_t number = record->id; !record->name || !*record->name; number++) {
        const char *name =
            arena_printf(&core->scratch, "%.*s_%u", (int)MIN(strcspn(list, ","), LONGEST_NAME / 2),
                         list, number);
        record->name = reservation_find(core, name) ? NULL : name;
    }
    for (const char *at = record->name; *at; at++)
        if (*at == ',' || isspace((unsigned char)*at) || iscntrl((unsigned char)*at) ||
            at - record->name >= LONGEST_NAME)
            return fail(error, ERROR_CODE_INVALID,
                        "a reservation's name has up to %d bytes, and no commas or spaces",
                        LONGEST_NAME);
    return 0;
}

/* A caller who is no operator reserves in a partition that allows them to. */
static int settle_owner(struct core *core, const struct request *request,
                        struct reservation *record, struct error *error)
{
    const struct reservation_change *change = request->body;
    const char *name = record->partition;
    for (size_t i = 0; i < change->edits_count; i++)
        if (change->edits[i].field == WIRE_TAG(reservation, partition))
            name = change->edits[i].values->partition ? change->edits[i].values->partition : "";
    const struct live_partition *partition = access_to_reserve(core, request, name, error);
    if (!partition)
        return -1;
    record->partition = partition->declared->name;
    record->owner = request->identity->name;
    return 0;
}

static int compose(struct core *core, const struct request *request,
                   const struct live_reservation *old, struct reservation *record,
                   struct error *error)
{
    bool is_owners = !is_operator(&request->sender), must_choose;
    if ((is_owners && settle_owner(core, request, record, error) < 0) ||
        edits_apply(core, request->body, old, record, &must_choose, error) < 0 ||
        settle_name(core, record, error) < 0)
        return -1;
    OWNED(reservation_empty) struct live_reservation draft = { 0 };
    reservation_fill(core, &draft, record);
    if (is_owners && access_check_owned(core, &draft, error) < 0)
        return -1;
    return must_choose ? choice_make(core, &draft, record, error) : 0;
}

static int create(struct core *core, const struct request *request, struct reservation *record,
                  struct error *error)
{
    if (compose(core, request, NULL, record, error) < 0)
        return -1;
    core->counters.last_reservation_id = record->id;
    store(core, TABLE_COUNTERS, 0, &core->counters);
    reservation_put(core, record);
    return 0;
}

static int check_unused(struct core *core, const struct live_reservation *live, struct error *error)
{
    const struct run *run = tenants_first(core, live);
    if (run && (run->allocation || !HAS_FLAG(live, NO_HOLD)))
        return fail(error, ERROR_CODE_RESERVATION_IN_USE,
                    "job %u is in it; cancel or move its jobs first (squeue -R %s)", run->id,
                    live->record->name);
    return 0;
}

static int skip(struct core *core, const struct reservation_change *change,
                struct live_reservation *live, struct error *error)
{
    if (change->edits_count)
        return fail(error, ERROR_CODE_INVALID, "Skip goes with no other key");
    if (!live->cycle)
        return fail(error, ERROR_CODE_INVALID,
                    "Reservation given is not skipable, try deleting instead");
    if (live->is_active && check_unused(core, live, error) < 0)
        return -1;
    reservation_pass(core, live);
    return 0;
}

static int change_old(struct core *core, const struct request *request,
                      struct live_reservation *live, struct error *error)
{
    const struct reservation_change *change = request->body;
    if (!is_operator(&request->sender)) {
        if (check_speaks_for_user(core, &request->sender, error) < 0)
            return -1;
        if (!live->record->owner || !request->identity ||
            !text_equal(live->record->owner, request->identity->name))
            return fail(error, ERROR_CODE_DENIED, "only an operator, or its maker, may change %s",
                        change->name);
    }
    if (change->kind == AMENDMENT_KIND_DELETE) {
        if (check_unused(core, live, error) < 0)
            return -1;
        reservation_remove(core, live);
        return 0;
    }
    if (change->skip)
        return skip(core, change, live, error);
    struct reservation record = *live->record;
    if (compose(core, request, live, &record, error) < 0)
        return -1;
    reservation_put(core, &record);
    return 0;
}

int handle_reservation_change(struct core *core, const struct request *request, struct error *error)
{
    const struct reservation_change *change = request->body;
    struct live_reservation *live = reservation_find(core, change->name);
    struct reservation record = { .id = core->counters.last_reservation_id + 1,
                                  .name = change->name };
    bool creates = change->kind == AMENDMENT_KIND_CREATE;
    if (!creates && !live)
        return fail(error, ERROR_CODE_RESERVATION,
                    "there is no reservation %s; sinfo -T lists them",
                    change->name ? change->name : "without a name");
    if (creates && live)
        return fail(error, ERROR_CODE_INVALID, "Duplicate reservation name: %s exists",
                    change->name);
    if (creates && core->reservations.all.count == MAX_RESERVATIONS)
        return fail(error, ERROR_CODE_INVALID, "there may be %d reservations at most; delete one",
                    MAX_RESERVATIONS);
    if (creates ? create(core, request, &record, error) : change_old(core, request, live, error))
        return -1;
    note(core, "reservation %s: %s by uid %u", record.name,
         wire_enum_label(&amendment_kind_enum, change->kind), request->sender.uid);
    answer(core, &request->asker, &reservation_page_type,
           &(struct reservation_page){ .reservations = &record, .reservations_count = creates });
    return 0;
}

int handle_reservation_query(struct core *core, const struct request *request, struct error *error)
{
    const struct reservation_query *query = request->body;
    struct reservation *shown = SCRATCH_NEW(core, struct reservation, core->reservations.all.count);
    struct reservation_page page = { .reservations = shown,
                                     .cluster = core->settings->cluster_name };
    SCOPED_BUFFER(encoded);
    FOR_EACH_RESERVATION (live, &core->reservations.all) {
        if (live->record->id <= query->after ||
            (query->name && !text_equal(query->name, live->record->name)) ||
            !reservation_is_shown(core, request, live))
            continue;
        shown[page.reservations_count++] = reservation_show(core, live);
        wire_encode(&reservation_type, live->record, &encoded);
        if (encoded.size > PAGE_BYTES) {
            page.next = live->record->id;
            break;
        }
    }
    answer(core, &request->asker, &reservation_page_type, &page);
    return 0;
}
