#include "controller/core/reservations/edits.h"

#include "controller/core/accounts/accounts.h"
#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/admission.h"
#include "controller/core/workflow/licenses.h"
#include "schemas/base/text.h"
#include "schemas/values/hostlist.h"
#include "schemas/wire/wire.h"

enum {
    HOUR = 60 * 60,
    DAY = 24 * HOUR,
    UNLIMITED_SECONDS = 365 * DAY,
    USUAL_PURGE_MINUTES = 5,
    /* "now" is read on the client, a moment ago and by another clock. */
    PAST_SECONDS_ALLOWED = 600,
    SECONDS_IN_TRANSIT = 5,
};

static const uint32_t computed_flags = RESERVATION_BIT(SPEC_NODES) | RESERVATION_BIT(ALL_NODES);
static const uint32_t lasting_flags = RESERVATION_BIT(OVERLAP) | RESERVATION_BIT(FIRST_CORES) |
                                      RESERVATION_BIT(TIME_FLOAT) | RESERVATION_BIT(REPLACE) |
                                      RESERVATION_BIT(REPLACE_DOWN) | RESERVATION_BIT(NO_HOLD);

struct editor {
    struct core *core;
    const struct live_reservation *old;
    struct reservation *record;
    int64_t length; /* in seconds, unless it has a fixed end */
    bool sets_start, sets_nodes, sets_count, wants_all;
};

typedef int applier(struct editor *self, const struct reservation_edit *edit,
                    const struct wire_field *field, struct error *error);
#define APPLIER(name)                                                         \
    static int name(struct editor *self, const struct reservation_edit *edit, \
                    const struct wire_field *field, struct error *error)

static const char **text_in(const struct reservation *record, const struct wire_field *field)
{
    return (const char **)(const void *)((const char *)record + field->offset);
}

APPLIER(set_plainly)
{
    wire_copy_field(field, self->record, edit->values);
    return 0;
}

APPLIER(set_text)
{
    const char *text = *text_in(edit->values, field);
    *text_in(self->record, field) = text_is_empty(text) ? NULL : text;
    return 0;
}

APPLIER(set_start)
{
    if (self->old && self->old->is_active && !HAS_FLAG(self->old, TIME_FLOAT))
        return fail(error, ERROR_CODE_RESERVATION_STARTED, "its StartTime cannot be changed");
    int64_t now = wall_time(self->core), start = edit->values->start;
    if (start < now - PAST_SECONDS_ALLOWED || start > END_OF_YEAR_9999)
        return fail(error, ERROR_CODE_TIME, "StartTime must be from now to the year 9999");
    self->record->start = MAX(start, now);
    self->sets_start = true;
    return 0;
}

APPLIER(set_end)
{
    self->record->end = edit->values->end;
    self->record->has_fixed_end = true;
    return 0;
}

APPLIER(set_duration)
{
    uint32_t minutes = edit->values->minutes;
    int64_t seconds = minutes == INFINITE32 ? UNLIMITED_SECONDS : (int64_t)minutes * 60;
    self->length = edit->sign ? self->length + (edit->sign > 0 ? seconds : -seconds) : seconds;
    self->record->has_fixed_end = false;
    return 0;
}

/* As in Slurm, Flags= adds to those that it has. */
APPLIER(set_flags)
{
    uint32_t flags = edit->values->flags;
    SCOPED_BUFFER(names);
    uint32_t refused = flags & (computed_flags | ~((RESERVATION_BIT(MAGNETIC) << 1) - 1));
    if (self->old)
        refused |= edit->sign < 0 ? flags & lasting_flags
                                  : flags & ~self->record->flags & RESERVATION_BIT(TIME_FLOAT);
    reservation_flags_format(refused, 0, &names);
    if (refused)
        return fail(error, ERROR_CODE_INVALID, "the flag %s cannot be %s", buffer_text(&names),
                    self->old ? "changed; delete the reservation and create it anew" : "set");
    self->record->flags =
        edit->sign < 0 ? self->record->flags & ~flags : self->record->flags | flags;
    if (RESERVATION_IS(edit->values, PURGE_COMP))
        self->record->purge_minutes =
            edit->values->purge_minutes ? edit->values->purge_minutes : USUAL_PURGE_MINUTES;
    return 0;
}

APPLIER(set_nodes)
{
    struct core *core = self->core;
    const char *given = edit->values->nodes;
    self->sets_nodes = true;
    self->wants_all = !edit->sign && text_equal_nocase(given, "ALL");
    SCOPED_BITMAP(named);
    SCOPED_BITMAP(nodes);
    if (!self->wants_all && nodes_parse(core, given, named, error) < 0)
        return -1;
    struct hostlist present = { 0 };
    if (edit->sign && hostlist_expand(self->record->nodes, &core->scratch, &present, error) < 0)
        return -1;
    for (size_t i = 0; i < present.count; i++)
        if (node_find(core, present.names[i]))
            hwloc_bitmap_set(nodes, node_find(core, present.names[i])->rank);
    if (edit->sign < 0)
        hwloc_bitmap_andnot(nodes, nodes, named);
    else
        hwloc_bitmap_or(nodes, nodes, named);
    if (edit->sign && hwloc_bitmap_iszero(nodes))
        return fail(error, ERROR_CODE_INVALID, "that would leave it no nodes; delete it instead");
    SCOPED_BUFFER(list);
    const char **names = SCRATCH_NEW(core, const char *, bitmap_count(nodes));
    size_t count = 0;
    FOR_EACH_BIT (rank, nodes)
        names[count++] = core->ranked_nodes[rank]->declared->name;
    hostlist_fold(names, count, &list);
    self->record->nodes = count ? arena_strdup(&core->scratch, buffer_text(&list)) : NULL;
    return 0;
}

APPLIER(set_node_count)
{
    self->sets_count = true;
    return set_plainly(self, edit, field, error);
}

APPLIER(set_cores)
{
    for (size_t i = 0; i < edit->values->asked_cores_count; i++)
        if (!edit->values->asked_cores[i])
            return fail(error, ERROR_CODE_INVALID, "each number of CoreCnt must be 1 or more");
    self->record->counts_cpus = edit->values->counts_cpus;
    return set_plainly(self, edit, field, error);
}

static const char *without(struct core *core, const char *list, const char *item)
{
    size_t count;
    const char **items = text_split(&core->scratch, list, ',', &count);
    SCOPED_BUFFER(kept);
    for (size_t i = 0; i < count; i++)
        if (!text_equal(items[i], item))
            buffer_printf(&kept, "%s%s", kept.size ? "," : "", items[i]);
    return arena_strdup(&core->scratch, buffer_text(&kept));
}

/* To allow a name lifts its denial, and to deny one withdraws its leave. */
APPLIER(set_names)
{
    enum { MAX_NAMES = 2000 };
    struct core *core = self->core;
    const char *given = *text_in(edit->values, field), *present = *text_in(self->record, field);
    FREED char *list = xstrdup(edit->sign && present ? present : "");
    bool was_denial = list[0] == '-', was_leave = list[0] && !was_denial;
    size_t count;
    const char **items = text_split(&core->scratch, given ? given : "", ',', &count);
    for (size_t i = 0; i < count && count <= MAX_NAMES; i++) {
        SCRATCH_SCOPE(core);
        bool denies = items[i][0] == '-' || edit->sign < 0;
        const char *name = items[i] + (items[i][0] == '-');
        const char *denial = arena_printf(&core->scratch, "-%s", name);
        bool withdraws = denies ? was_leave : was_denial;
        if (withdraws && !text_list_has(list, denies ? name : denial))
            return fail(error, ERROR_CODE_INVALID, "%s is not among its %s, which are %s", name,
                        field->name, present);
        if (!*name || (!withdraws && list[0] && denies != (list[0] == '-')))
            return fail(error, ERROR_CODE_INVALID, "its %s must be all allowed, or all denied",
                        field->name);
        const char *others = without(core, without(core, list, name), denial);
        free(list);
        list = withdraws ? xstrdup(others)
                         : xasprintf("%s%s%s", others, *others ? "," : "", denies ? denial : name);
    }
    if (count > MAX_NAMES || strlen(list) > MAX_TEXT)
        return fail(error, ERROR_CODE_INVALID,
                    "it takes %d %s at a time, and %d bytes in all; name a group or an account",
                    MAX_NAMES, field->name, MAX_TEXT);
    *text_in(self->record, field) = list[0] ? arena_strdup(&core->scratch, list) : NULL;
    return 0;
}

#define AT(field) offsetof(struct reservation, field)

static const struct rule {
    size_t offset;
    applier *apply;
    bool takes_sign, moves;
} rules[] = {
    { AT(start), set_start, .moves = true },
    { AT(end), set_end, .moves = true },
    { AT(minutes), set_duration, .takes_sign = true, .moves = true },
    { AT(flags), set_flags, .takes_sign = true },
    { AT(nodes), set_nodes, .takes_sign = true, .moves = true },
    { AT(asked_nodes), set_node_count, .moves = true },
    { AT(asked_cores), set_cores, .moves = true },
    { AT(features), set_text, .moves = true },
    { AT(partition), set_text, .moves = true },
    { AT(licenses), set_text, .moves = true },
    { AT(users), set_names, .takes_sign = true },
    { AT(groups), set_names, .takes_sign = true },
    { AT(accounts), set_names, .takes_sign = true },
    { AT(max_start_delay), .apply = set_plainly },
};

static int settle_times(struct editor *self, struct error *error)
{
    struct reservation *record = self->record;
    int64_t now = wall_time(self->core);
    if (!record->start)
        return fail(error, ERROR_CODE_INVALID, "A start time must be given, such as StartTime=now");
    if (!record->has_fixed_end && !self->length && !self->old)
        return fail(error, ERROR_CODE_INVALID, "An end time or duration must be given");
    if (!record->has_fixed_end)
        record->end = record->start + self->length;
    if (record->end <= record->start || record->end > END_OF_YEAR_9999)
        return fail(error, ERROR_CODE_TIME, "it must end after it starts, and by the year 9999");
    if (record->end <= now)
        return fail(error, ERROR_CODE_TIME, "it would end in the past; delete it instead");
    if (RESERVATION_IS(record, TIME_FLOAT) && self->sets_start) {
        int64_t lead = record->start - now, rounded = (lead + SECONDS_IN_TRANSIT) / 60 * 60;
        record->lead = (uint32_t)MIN(MAX(lead, rounded), INT32_MAX);
    }
    int64_t every = RESERVATION_IS(record, HOURLY)   ? HOUR
                    : RESERVATION_IS(record, WEEKLY) ? 7 * DAY
                                                     : DAY;
    if (record->flags & RECURRENCE_BITS && record->end - record->start > every)
        return fail(error, ERROR_CODE_TIME, "it would still last when it recurs; make it shorter");
    return 0;
}

static void settle_nodes(struct editor *self)
{
    struct reservation *record = self->record;
    if (self->sets_nodes || self->sets_count)
        record->flags &= ~RESERVATION_BIT(ALL_NODES);
    if (self->sets_nodes && !self->sets_count)
        record->asked_nodes =
            self->old && !record->nodes && !self->wants_all ? bitmap_count(self->old->nodes) : 0;
    bool is_named = self->sets_nodes ? record->nodes || (self->wants_all && !record->asked_nodes)
                                     : RESERVATION_IS(record, SPEC_NODES) && !self->sets_count;
    record->flags &= ~RESERVATION_BIT(SPEC_NODES);
    record->flags |= is_named ? RESERVATION_BIT(SPEC_NODES) : 0;
    if (self->wants_all && is_named && !record->partition)
        record->flags |= RESERVATION_BIT(ALL_NODES);
    const struct live_partition *usual = partition_default(self->core);
    if (!record->partition && usual && !record->nodes && !self->wants_all && !record->features &&
        (record->asked_nodes || record->asked_cores_count))
        record->partition = usual->declared->name;
    record->cores_count = 0;
}

static int check_flags(const struct editor *self, struct error *error)
{
    const struct reservation *record = self->record;
    uint32_t recurrence = record->flags & RECURRENCE_BITS;
    bool replaces = RESERVATION_IS(record, REPLACE) || RESERVATION_IS(record, REPLACE_DOWN);
    bool was_part = self->old && HAS_FLAG(self->old, PART_NODES);
    const struct {
        bool is_broken;
        const char *rule;
    } checks[] = {
        { recurrence & (recurrence - 1), "it can recur in only one way; remove one with Flags-=" },
        { recurrence && RESERVATION_IS(record, TIME_FLOAT), "one with TIME_FLOAT cannot recur" },
        { replaces && (RESERVATION_IS(record, SPEC_NODES) || RESERVATION_IS(record, STATIC_ALLOC) ||
                       RESERVATION_IS(record, MAINT)),
          "REPLACE and REPLACE_DOWN go with NodeCnt, and not with Nodes, STATIC_ALLOC or MAINT" },
        { RESERVATION_IS(record, PART_NODES) &&
              (!record->partition || record->asked_nodes ||
               ((self->sets_nodes || !was_part) && !self->wants_all)),
          "PART_NODES goes with PartitionName and Nodes=ALL" },
        { RESERVATION_IS(record, FIRST_CORES) && !record->asked_cores_count,
          "FIRST_CORES goes with CoreCnt" },
        { !record->users && !record->groups && !record->accounts,
          "Either Users/Groups and/or Accounts must be specified" },
        { record->users && record->groups, "Users and Groups are mutually exclusive" },
        { record->groups && record->groups[0] == '-', "groups cannot be denied" },
        { !RESERVATION_IS(record, SPEC_NODES) && !record->asked_nodes && !record->features &&
              !record->asked_cores_count && !record->partition && !record->licenses,
          "CoreCnt, Nodes, NodeCnt, PartitionName or Licenses must be specified" },
    };
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        if (checks[i].is_broken)
            return fail(error, ERROR_CODE_INVALID, "%s", checks[i].rule);
    return 0;
}

static bool is_new(const struct editor *self, size_t offset)
{
    const struct wire_field *field = wire_field_at(&reservation_type, offset);
    const char *text = *text_in(self->record, field);
    return text && (!self->old || !text_equal(text, *text_in(self->old->record, field)));
}

static int check_names(const struct editor *self, struct error *error)
{
    struct core *core = self->core;
    const struct reservation *record = self->record;
    if (record->partition && !partition_find(core, record->partition))
        return fail(error, ERROR_CODE_PARTITION, "there is no partition %s; sinfo lists them",
                    record->partition);
    error->code = ERROR_CODE_NONE;
    OWNED(licenses_destroy)
    struct licenses *licenses =
        is_new(self, AT(licenses)) ? licenses_new(core, record->licenses, error) : NULL;
    if (error->code)
        return -1;
    size_t count = 0;
    const char **accounts =
        is_new(self, AT(accounts)) && core->settings->accounting.enforce & ENFORCE_ASSOCIATIONS
            ? text_split(&core->scratch, record->accounts, ',', &count)
            : NULL;
    for (size_t i = 0; i < count; i++) {
        const char *name = accounts[i] + (accounts[i][0] == '-');
        if (!association_find(core, name, NULL, NULL))
            return fail(error, ERROR_CODE_ACCOUNT, "there is no account %s", name);
    }
    return 0;
}

int edits_apply(struct core *core, const struct reservation_change *change,
                const struct live_reservation *old, struct reservation *record, bool *must_choose,
                struct error *error)
{
    struct editor self = { core, old, record, .length = record->end - record->start };
    if (old && HAS_FLAG(old, TIME_FLOAT))
        record->start = wall_time(core) + record->lead;
    *must_choose = !old;
    for (size_t i = 0; i < change->edits_count; i++) {
        const struct reservation_edit *edit = &change->edits[i];
        const struct wire_field *field = wire_field_by_tag(&reservation_type, edit->field);
        const struct rule *rule = rules;
        while (field && rule < rules + COUNT_OF(rules) && rule->offset != field->offset)
            rule++;
        if (!field || rule == rules + COUNT_OF(rules) || (edit->sign && !rule->takes_sign))
            return fail(error, ERROR_CODE_INVALID, "a reservation's %s cannot be changed so",
                        field ? field->name : "field that this release does not know");
        if (rule->apply(&self, edit, field, error) < 0)
            return -1;
        *must_choose |= rule->moves;
    }
    /* To recur, or to stop being for maintenance, may bring it into conflict. */
    *must_choose |=
        old && (old->record->flags ^ record->flags) & (RECURRENCE_BITS | RESERVATION_BIT(MAINT));
    if (*must_choose)
        settle_nodes(&self);
    if (settle_times(&self, error) < 0 || check_flags(&self, error) < 0)
        return -1;
    return check_names(&self, error);
}
