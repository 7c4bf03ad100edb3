#include "controller/core/events/audit.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/events/triggers.h"
#include "controller/core/output.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

enum { LONGEST_VALUE = 1024, LONGEST_DETAIL = 8192 };

/* Says what was done; or nothing, if nothing was. */
typedef void describer(const void *body, struct buffer *out);

static void add_pair(struct buffer *out, const char *key, const char *value)
{
    if (value)
        buffer_printf(out, " %s=%.*s", key, LONGEST_VALUE, value);
}

static void describe_nodes(const void *body, struct buffer *out)
{
    const struct node_update *update = body;
    buffer_add_text(out, update->reboot ? "reboot" : "update");
    add_pair(out, "NodeName", update->nodes);
    add_pair(out, "State",
             update->action ? wire_enum_label(&node_action_enum, update->action) : NULL);
    add_pair(out, "Reason", update->reason);
    add_pair(out, "Comment", update->comment);
    add_pair(out, "Extra", update->extra);
    if (update->resume_after)
        buffer_printf(out, " ResumeAfter=%d", (int32_t)update->resume_after);
}

static void describe_reservation(const void *body, struct buffer *out)
{
    const struct reservation_change *change = body;
    buffer_add_text(out,
                    change->skip ? "skip" : wire_enum_label(&amendment_kind_enum, change->kind));
    add_pair(out, "ReservationName", change->name);
    for (size_t i = 0; i < change->edits_count; i++) {
        const struct wire_field *field =
            wire_field_by_tag(&reservation_type, change->edits[i].field);
        buffer_printf(out, "%s%s", i ? "," : " ", field ? field->name : "?");
    }
}

static void describe_accounts(const void *body, struct buffer *out)
{
    const struct accounts_change *change = body;
    if (!change->dry_run)
        buffer_add_text(out, text_is_empty(change->command) ? "change" : change->command);
}

static void describe_shutdown(const void *body, struct buffer *out)
{
    bool is_alone = ((const struct cluster_shutdown *)body)->controller_only;
    buffer_add_text(out, is_alone ? "shutdown controller" : "shutdown");
}

static void describe_import(const void *body, struct buffer *out)
{
    const struct history_import *import = body;
    if (!import->dry_run)
        buffer_printf(out, "import %zu jobs", import->jobs_count);
}

static void describe_amendment(const void *body, struct buffer *out)
{
    const struct history_amend *amend = body;
    if (!amend->dry_run && amend->jobs_count)
        buffer_printf(out, "modify %zu jobs", amend->jobs_count);
}

static void describe_new_trigger(const void *body, struct buffer *out)
{
    buffer_add_text(out, "set");
    add_pair(out, "Program", ((const struct trigger_set *)body)->trigger->program);
}

static void describe_clearing(const void *body, struct buffer *out)
{
    const struct trigger_filter *filter = ((const struct trigger_clear *)body)->filter;
    buffer_add_text(out, "clear");
    if (filter->id)
        buffer_printf(out, " Id=%u", filter->id);
    if (filter->job_id)
        buffer_printf(out, " JobId=%u", filter->job_id);
    if (filter->has_uid)
        buffer_printf(out, " UserId=%u", filter->uid);
}

static void describe_link(const void *body, struct buffer *out)
{
    const struct link_change *change = body;
    buffer_add_text(out, wire_enum_label(&link_action_enum, change->action));
    add_pair(out, "Cluster", change->link->name);
    add_pair(out, "Trusted",
             change->action == LINK_ACTION_REMOVE ? NULL
             : change->link->trusted              ? "yes"
                                                  : "no");
}

static void describe_federation(const void *body, struct buffer *out)
{
    const struct federation_change *change = body;
    if (!change->dry_run)
        buffer_add_text(out, text_is_empty(change->command) ? "change" : change->command);
}

static void describe_lost_member(const void *body, struct buffer *out)
{
    buffer_add_text(out, "gone");
    add_pair(out, "Cluster", ((const struct member_gone *)body)->cluster);
}

/* A change to a job is told by the job's own event. */
static const struct audited {
    const struct wire_type *type;
    const char *part;
    describer *describe;
} audited[] = {
    { &node_update_type, "nodes", describe_nodes },
    { &reservation_change_type, "reservations", describe_reservation },
    { &accounts_change_type, "accounts", describe_accounts },
    { &cluster_shutdown_type, "controller", describe_shutdown },
    { &history_import_type, "history", describe_import },
    { &history_amend_type, "history", describe_amendment },
    { &trigger_set_type, "triggers", describe_new_trigger },
    { &trigger_clear_type, "triggers", describe_clearing },
    { &link_change_type, "links", describe_link },
    { &federation_change_type, "federation", describe_federation },
    { &member_gone_type, "federation", describe_lost_member },
};

static const struct audited *row_for(const struct wire_type *type)
{
    for (size_t i = 0; i < COUNT_OF(audited); i++)
        if (audited[i].type == type)
            return &audited[i];
    return NULL;
}

bool audit_takes(const struct wire_type *type)
{
    return row_for(type);
}

static void announce_change(struct core *core, const char *part, struct buffer *detail)
{
    detail->size = MIN(detail->size, LONGEST_DETAIL);
    if (detail->size)
        announce(core, (struct event){ .topic = TOPIC_ADMIN,
                                       .state = "UPDATED",
                                       .name = part,
                                       .detail = buffer_text(detail) });
}

void audit_request(struct core *core, const struct request *request)
{
    const struct audited *row = row_for(request->type);
    SCOPED_BUFFER(detail);
    row->describe(request->body, &detail);
    announce_change(core, row->part, &detail);
    if (request->type == &node_update_type)
        triggers_trip(core, TRIGGER_ON(RECONFIG));
}

static bool are_alike(const struct partition *a, const struct partition *b)
{
    SCOPED_BUFFER(first);
    SCOPED_BUFFER(second);
    wire_encode(&partition_type, a, &first);
    wire_encode(&partition_type, b, &second);
    return bytes_equal(buffer_bytes(&first), buffer_bytes(&second));
}

static void announce_partition(struct core *core, const struct partition *partition,
                               const char *state)
{
    announce(core, (struct event){ .topic = TOPIC_PARTITION,
                                   .state = state,
                                   .name = partition->name,
                                   .nodes = partition->nodes });
}

static void announce_partitions(struct core *core, struct core *old)
{
    for (size_t i = 0; i < core->partition_count; i++) {
        const struct partition *now = core->partitions[i].declared;
        const struct live_partition *before = partition_find(old, now->name);
        if (!before)
            announce_partition(core, now, "CREATED");
        else if (before->declared->state != now->state)
            announce_partition(core, now, wire_enum_label(&partition_state_enum, now->state));
        else if (!are_alike(before->declared, now))
            announce_partition(core, now, "UPDATED");
    }
    for (size_t i = 0; i < old->partition_count; i++)
        if (!partition_find(core, old->partitions[i].declared->name))
            announce_partition(core, old->partitions[i].declared, "DELETED");
}

void core_tell_settings(struct core *core, struct core *old, const struct sender *actor,
                        const struct amendment *amendment)
{
    SCOPED_BUFFER(detail);
    buffer_add_text(&detail, amendment ? wire_enum_label(&amendment_kind_enum, amendment->kind)
                                       : "reconfigure");
    for (size_t i = 0; amendment && i < amendment->pairs_count; i++)
        buffer_printf(&detail, " %.*s", LONGEST_VALUE, amendment->pairs[i]);
    core->actor = actor;
    announce_partitions(core, old);
    announce_change(core, "settings", &detail);
    core->actor = NULL;
    triggers_trip(core, TRIGGER_ON(RECONFIG));
}

void core_tell_change(struct core *core, struct instant now, const struct sender *actor,
                      const char *part, const char *format, ...)
{
    SCOPED_BUFFER(detail);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&detail, format, arguments);
    va_end(arguments);
    core->now = now;
    core->actor = actor;
    announce_change(core, part, &detail);
    core->actor = NULL;
}

void core_tell(struct core *core, struct instant now, const struct cluster_news *news)
{
    SCRATCH_SCOPE(core);
    core->now = now;
    core->actor = news->actor;
    if (news->state)
        announce(core, (struct event){ .topic = TOPIC_CLUSTER,
                                       .state = news->state,
                                       .name = core->settings->cluster_name,
                                       .detail = news->detail });
    core->actor = NULL;
    triggers_trip(core, news->trigger_kinds);
}
