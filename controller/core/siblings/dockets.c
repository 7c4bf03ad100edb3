/* The table of rounds that this cluster has a part in. */
#include "controller/core/output.h"
#include "controller/core/siblings/parts.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

struct live_docket *docket_find(struct core *core, uint32_t job_id, uint64_t round)
{
    const struct docket_key key = { round, job_id };
    struct live_docket *docket;
    HASH_FIND(hh, core->siblings->dockets, &key, sizeof key, docket);
    return docket;
}

static uint32_t place_in(const struct docket *record, const char *cluster)
{
    for (uint32_t i = 0; i < record->parties_count; i++)
        if (text_equal_nocase(record->parties[i], cluster))
            return i + 1;
    return 0;
}

struct live_docket *docket_new(struct core *core, uint64_t row, const struct docket *record)
{
    const char *own_name = core->settings->cluster_name;
    uint32_t self = place_in(record, own_name);
    if (!self)
        return NULL;
    struct live_docket *docket =
        xcalloc(1, sizeof *docket + record->parties_count * sizeof(struct seat));
    const char **names = (const char **)xcalloc(record->parties_count, sizeof *names);
    docket->key = (struct docket_key){ record->round, record->job_id };
    docket->row = row ? row : take_serial(core);
    docket->self = self;
    docket->record = *record;
    docket->record.parties = names;
    docket->record.report = record->report ? wire_clone(&run_report_type, record->report) : NULL;
    for (uint32_t i = 0; i < record->parties_count; i++) {
        struct peer *peer = i + 1 == self ? NULL : peer_get(core, record->parties[i]);
        docket->seats[i] = (struct seat){ .docket = docket, .peer = peer };
        names[i] = peer ? peer_name(peer) : own_name;
    }
    HASH_ADD(hh, core->siblings->dockets, key, sizeof docket->key, docket);
    return docket;
}

void docket_store(struct core *core, const struct live_docket *docket)
{
    store(core, TABLE_DOCKETS, docket->row, &docket->record);
}

void docket_set_report(struct live_docket *docket, const struct run_report *report)
{
    struct run_report *copy = wire_clone(&run_report_type, report);
    free((void *)docket->record.report);
    docket->record.report = copy;
}

void docket_link(struct live_docket *docket, struct run *run)
{
    docket->record.serial = run->serial;
    docket->run = run;
    run_annex(run)->docket = docket;
}

struct run *docket_unlink(struct live_docket *docket)
{
    struct run *run = docket->run;
    if (run)
        run_annex(run)->docket = NULL;
    docket->run = NULL;
    docket->record.serial = 0;
    return run;
}

bool docket_is_open(const struct live_docket *docket)
{
    return !docket->record.holder && !docket->record.is_closed;
}

uint32_t docket_party_of(const struct live_docket *docket, const char *cluster)
{
    return place_in(&docket->record, cluster);
}

const char *docket_name_of(const struct live_docket *docket, uint32_t party)
{
    return party && party <= docket->record.parties_count ? docket->record.parties[party - 1]
                                                          : NULL;
}

static void docket_destroy(struct live_docket *docket)
{
    docket_unlink(docket);
    free((void *)docket->claim.nodes);
    free((void *)docket->record.parties);
    free((void *)docket->record.report);
    free(docket->refusal);
    FOR_EACH_PARTY(party, docket)
    free(docket->seats[party - 1].refusal);
    free(docket);
}

static void cancel_timers(struct core *core, struct live_docket *docket)
{
    timer_cancel(&core->timeouts, &docket->claim.timer);
    timer_cancel(&core->timeouts, &docket->reoffer);
    timer_cancel(&core->timeouts, &docket->wish);
}

void docket_drop(struct core *core, struct live_docket *docket)
{
    lock_abandon(core, docket);
    cancel_timers(core, docket);
    FOR_EACH_PARTY(party, docket)
    seat_clear(&docket->seats[party - 1]);
    core->effects.erase(core->effects.context, TABLE_DOCKETS, docket->row);
    HASH_DELETE(hh, core->siblings->dockets, docket);
    docket_destroy(docket);
}

static bool is_owed(struct core *core, const struct live_docket *docket, uint32_t party)
{
    const struct seat *seat = &docket->seats[party - 1];
    return (seat->due || seat->sent) && link_find(core, docket_name_of(docket, party));
}

/* A voter that forgot a round while the origin might still offer it would vote a second time. So
 * it waits for the verdict, and the holder for the receipt of its last report. */
static bool is_needed(struct core *core, const struct live_docket *docket)
{
    if (docket->run)
        return true;
    if (docket->self != ORIGIN)
        return docket->record.holder == docket->self
                   ? is_owed(core, docket, ORIGIN)
                   : link_find(core, docket_name_of(docket, ORIGIN)) != NULL;
    FOR_EACH_PARTY(party, docket)
    if (is_owed(core, docket, party))
        return true;
    return !docket->record.is_closed;
}

void docket_retire(struct core *core, struct live_docket *docket)
{
    if (!is_needed(core, docket))
        docket_drop(core, docket);
}

void dockets_release(struct core *core)
{
    for (struct live_docket *docket = core->siblings->dockets; docket; docket = docket->hh.next)
        cancel_timers(core, docket);
    HASH_DESTROY(core->siblings->dockets, docket_destroy);
}
