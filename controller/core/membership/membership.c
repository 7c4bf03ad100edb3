#include "controller/core/membership/membership.h"

#include "controller/core/membership/gossip.h"
#include "controller/core/membership/parts.h"
#include "controller/core/output.h"
#include "controller/core/siblings/siblings.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

const struct federation *federation_of(const struct core *core)
{
    return &core->membership->federation;
}

uint32_t federation_id_of(const struct federation *federation, const char *cluster)
{
    for (uint32_t id = 1; id <= MAX_MEMBERS; id++)
        if (federation->members[id].name && text_equal(federation->members[id].name, cluster))
            return id;
    return 0;
}

bool federation_is_displayed(const struct core *core)
{
    return core->settings->federation.display && federation_of(core)->name;
}

void federation_debug(struct core *core, const char *format, ...)
{
    if (!core->settings->federation.debug)
        return;
    SCOPED_BUFFER(line);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    note(core, "federation: %s", buffer_text(&line));
}

static struct federation derive(const struct chart *chart, const char *cluster, struct arena *arena)
{
    const struct charted_cluster *own = chart_cluster(chart, cluster);
    if (!chart_is_member(chart, own))
        return (struct federation){ 0 };
    struct federation federation = {
        .name = chart_federation_name(chart, chart_federation_of(chart, own), arena),
        .own_id = own->id,
    };
    for (size_t i = 0; i < chart->clusters_count; i++) {
        const struct charted_cluster *row = &chart->clusters[i];
        if (row->federation != own->federation || !chart_is_member(chart, row))
            continue;
        federation.ids |= 1ULL << row->id;
        federation.members[row->id] =
            (struct federation_member){ row->name, row->features, row->state };
    }
    return federation;
}

static struct hash digest_of(const struct chart *chart)
{
    SCOPED_BUFFER(encoded);
    wire_encode(&chart_type, chart, &encoded);
    return hash_of(buffer_bytes(&encoded));
}

/* The former chart and names are the caller's to release. */
static void install(struct core *core, const struct chart *chart)
{
    struct membership *self = core->membership;
    self->chart = wire_clone(&chart_type, chart);
    self->digest = digest_of(chart);
    self->names = (struct arena){ 0 };
    self->federation = derive(self->chart, core->settings->cluster_name, &self->names);
}

static void release_parts(struct membership *membership)
{
    free(membership->chart);
    arena_release(&membership->names);
}

void membership_init(struct core *core)
{
    core->membership = xcalloc(1, sizeof *core->membership);
    install(core, &(struct chart){ 0 });
}

void membership_restore(struct core *core, const struct chart *chart)
{
    release_parts(core->membership);
    install(core, chart);
}

void membership_release(struct core *core)
{
    timer_cancel(&core->timeouts, &core->membership->departure);
    gossip_release(core);
    release_parts(core->membership);
    free(core->membership);
}

static void describe(const struct federation *federation, struct buffer *out)
{
    if (!federation->name) {
        buffer_add_text(out, "in no federation");
        return;
    }
    buffer_printf(out, "in the federation %s:", federation->name);
    for (uint32_t id = 1; id <= MAX_MEMBERS; id++) {
        const struct federation_member *member = &federation->members[id];
        if (member->name)
            buffer_printf(out, " %s (id %u, %s%s%s)", member->name, id,
                          wire_enum_label(&fed_state_enum, member->state),
                          member->features ? ", " : "", member->features ? member->features : "");
    }
}

/* Whatever must follow a change of members, states or features is called from here. */
static void tell_of_change(struct core *core, const struct federation *before)
{
    SCOPED_BUFFER(was);
    SCOPED_BUFFER(is);
    describe(before, &was);
    describe(federation_of(core), &is);
    if (text_equal(buffer_text(&was), buffer_text(&is)) &&
        before->own_id == federation_of(core)->own_id)
        return;
    note(core, "this cluster is now %s", buffer_text(&is));
    announce(core, (struct event){ .topic = TOPIC_CLUSTER,
                                   .state = "UPDATED",
                                   .name = core->settings->cluster_name,
                                   .detail = "federation" });
    siblings_follow_membership(core);
}

bool membership_adopt(struct core *core, struct chart *draft)
{
    chart_settle(draft, core->settings->cluster_name, gossip_knows_of_claim, core);
    struct hash digest = digest_of(draft);
    if (bytes_equal(hash_bytes(&digest), hash_bytes(&core->membership->digest)))
        return false;
    OWNED(release_parts) struct membership before = *core->membership;
    install(core, draft);
    store(core, TABLE_CHART, 0, core->membership->chart);
    gossip_spread(core);
    tell_of_change(core, &before.federation);
    return true;
}

static bool is_to_be_removed(const struct federation *federation)
{
    return federation->members[federation->own_id].state == FED_STATE_DRAIN_REMOVE;
}

static void depart(struct core *core, struct timer *timer)
{
    if (!is_to_be_removed(federation_of(core)))
        return;
    struct chart draft = chart_draft(core->membership->chart, &core->scratch);
    chart_leave(chart_cluster(&draft, core->settings->cluster_name));
    membership_adopt(core, &draft);
}

void membership_drained(struct core *core)
{
    if (is_to_be_removed(federation_of(core)))
        timer_set(&core->timeouts, &core->membership->departure, core->now.monotonic_us, depart);
}
