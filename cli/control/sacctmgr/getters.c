/* The text of each attribute. */
#include "cli/control/sacctmgr/attributes.h"
#include "schemas/base/text.h"
#include "schemas/values/duration.h"
#include "schemas/values/size.h"
#include "schemas/values/timestamp.h"
#include "schemas/wire/layout.h"
#include "schemas/wire/wire.h"

#define GETTER(name) \
    void name(const struct subject *subject, const struct attribute *attribute, struct buffer *out)
#define ENTRY (subject->of[attribute->shelf])
#define BOOK (&subject->edit->book)

static void add_text(const char *text, struct buffer *out)
{
    buffer_add_text(out, text ? text : "");
}

static bool shows_own(const struct subject *subject)
{
    return subject->options & (WITHOUT_PARENT_LIMITS | WITHOUT_PARENT);
}

GETTER(get_text)
{
    add_text(wire_pointer_at((const char *)ENTRY->record + attribute->offset), out);
}

GETTER(get_fixed)
{
    add_text(attribute->fixed, out);
}

GETTER(get_id)
{
    buffer_add_number(out, ENTRY->id);
}

GETTER(get_account)
{
    if ((subject->options & AS_TREE) && subject->of[SHELF_ASSOCIATIONS])
        buffer_add_repeated(out, ' ', subject->of[SHELF_ASSOCIATIONS]->depth);
    add_text(ENTRY->account->name, out);
}

GETTER(get_admin_level)
{
    add_text(wire_enum_label(&admin_level_enum, ENTRY->user->admin_level), out);
}

GETTER(get_shares)
{
    if (ENTRY->association->shares == SHARES_PARENT)
        add_text("parent", out);
    else
        buffer_add_number(out, ENTRY->association->shares);
}

static int by_tres(const void *a, const void *b)
{
    return strcmp(((const struct limit *)a)->tres, ((const struct limit *)b)->tres);
}

static void add_tres_limits(struct limit_list limits, enum limit_kind kind, struct buffer *out)
{
    FREED struct limit *found = xcalloc(limits.count + 1, sizeof *found);
    size_t count = 0;
    for (size_t i = 0; i < limits.count; i++)
        if (limits.items[i].kind == kind)
            found[count++] = limits.items[i];
    qsort(found, count, sizeof *found, by_tres);
    for (size_t i = 0; i < count; i++) {
        buffer_printf(out, "%s%s=", i ? "," : "", found[i].tres);
        if (text_equal(found[i].tres, "mem"))
            size_format(found[i].value, out);
        else
            buffer_add_number(out, found[i].value);
    }
}

struct limit_list limits_shown(const struct subject *subject, const struct attribute *attribute)
{
    return attribute->shelf == SHELF_QOS ? LIMITS_OF(ENTRY->qos)
           : shows_own(subject)          ? LIMITS_OF(ENTRY->association)
                                         : ENTRY->limits;
}

GETTER(get_limit)
{
    enum limit_kind kind = attribute->limit;
    struct limit_list limits = limits_shown(subject, attribute);
    const struct limit *limit = limit_find(limits, kind, attribute->tres);
    if (limit_is_on_tres(kind) && !attribute->tres)
        add_tres_limits(limits, kind, out);
    else if (limit && (kind == LIMIT_KIND_GRP_WALL || kind == LIMIT_KIND_MAX_WALL))
        duration_format_minutes((uint32_t)limit->value, DURATION_FULL, out);
    else if (limit)
        buffer_add_number(out, limit->value);
    else if (kind == LIMIT_KIND_PRIORITY && attribute->shelf == SHELF_QOS)
        add_text("0", out);
}

static struct name_list qos_list(const struct subject *subject)
{
    const struct entry *entry = subject->of[SHELF_ASSOCIATIONS];
    if (shows_own(subject))
        return NAMES_OF(entry->association, qos);
    if (!(subject->options & WITH_RAW_QOS))
        return entry->allowed_qos;
    struct name_list raw = { 0 };
    for (bool is_whole = false; entry && !is_whole; entry = entry->parent)
        for (size_t i = 0; i < entry->association->qos_count; i++) {
            raw = names_with(raw, entry->association->qos[i], &BOOK->arena);
            is_whole |= !strchr("+-", entry->association->qos[i][0]);
        }
    return raw;
}

GETTER(get_qos_list)
{
    names_add_text(qos_list(subject), out);
}

GETTER(get_qos_ids)
{
    struct name_list names = qos_list(subject);
    for (size_t i = 0; i < names.count; i++) {
        int signs = strchr("+-", names.items[i][0]) != NULL;
        const struct entry *qos = book_qos(BOOK, names.items[i] + signs);
        buffer_printf(out, "%s%.*s%u", i ? "," : "", signs, names.items[i], qos ? qos->id : 0);
    }
}

GETTER(get_default_qos)
{
    add_text(shows_own(subject) ? ENTRY->association->default_qos : ENTRY->default_qos, out);
}

GETTER(get_parent)
{
    if (!(subject->options & WITHOUT_PARENT))
        add_text(ENTRY->association->parent, out);
}

GETTER(get_parent_id)
{
    if (!(subject->options & WITHOUT_PARENT))
        buffer_add_number(out, ENTRY->parent ? ENTRY->parent->id : 0);
}

GETTER(get_left)
{
    buffer_add_number(out, entry_left(ENTRY));
}

GETTER(get_right)
{
    uint64_t size = 0;
    for (const struct entry *at = ENTRY; at; at = entry_next(at, ENTRY))
        size++;
    buffer_add_number(out, entry_left(ENTRY) + 2 * size - 1);
}

GETTER(get_coordinated)
{
    struct name_list names = NAMES_OF(ENTRY->user, coordinates);
    for (size_t i = 0; !shows_own(subject) && i < ENTRY->user->coordinates_count; i++) {
        const struct entry *top = book_association(BOOK, ENTRY->user->coordinates[i], NULL, NULL);
        for (const struct entry *at = top; at; at = entry_next(at, top))
            names = names_with(names, at->association->account, &BOOK->arena);
    }
    names_add_text(names, out);
}

GETTER(get_coordinators)
{
    struct name_list names = { 0 };
    FOR_EACH_ENTRY (user, BOOK, SHELF_USERS)
        if (book_coordinates(BOOK, user->user, ENTRY->account->name))
            names = names_with(names, user->user->name, &BOOK->arena);
    names_add_text(names, out);
}

GETTER(get_wckeys)
{
    struct name_list names = { 0 };
    FOR_EACH_ENTRY (key, BOOK, SHELF_WCKEYS)
        if (text_equal(key->wckey->user, ENTRY->user->name))
            names = names_with(names, key->wckey->name, &BOOK->arena);
    names_add_text(names, out);
}

GETTER(get_flags)
{
    struct name_list names = { 0 };
    for (size_t i = 0; i < qos_flag_enum.value_count; i++)
        if (ENTRY->qos->flags >> qos_flag_enum.values[i].number & 1)
            names = names_with(names, qos_flag_enum.values[i].label, &BOOK->arena);
    names_add_text(names, out);
}

GETTER(get_preempt)
{
    names_add_text(NAMES_OF(ENTRY->qos, preempt), out);
}

GETTER(get_preempt_mode)
{
    const struct qos *qos = ENTRY->qos;
    buffer_printf(out, "%s%s", qos->preempt_gang ? "gang," : "",
                  qos->preempt_within ? "within," : "");
    if (qos->preempt_mode || !out->size)
        add_text(wire_enum_label(&qos_preempt_mode_enum, qos->preempt_mode), out);
    else
        out->size--;
}

GETTER(get_grace_time)
{
    duration_format(ENTRY->qos->grace_time, DURATION_FULL, out);
}

GETTER(get_exempt_time)
{
    if (ENTRY->qos->has_exempt_time)
        duration_format(ENTRY->qos->exempt_time, DURATION_FULL, out);
}

GETTER(get_factor)
{
    double factor;
    memcpy(&factor, (const char *)ENTRY->record + attribute->offset, sizeof factor);
    if (factor > 0 || attribute->offset == offsetof(struct qos, usage_factor))
        buffer_printf(out, "%f", factor);
}

GETTER(get_cluster)
{
    if (subject->member)
        add_text(subject->member->name, out);
    else if (subject->of[SHELF_ASSOCIATIONS] ||
             (!subject->of[SHELF_USERS] && !subject->of[SHELF_ACCOUNTS]) ||
             subject->of[SHELF_WCKEYS])
        add_text(subject->edit->state->cluster, out);
}

GETTER(get_federation)
{
    if (!subject->federation)
        add_text(subject->member ? subject->member->federation : NULL, out);
    else if (!subject->member || !(subject->options & AS_TREE))
        add_text(subject->federation->name, out);
}

GETTER(get_member)
{
    add_text(subject->member ? subject->member->name : NULL, out);
}

GETTER(get_member_id)
{
    if (subject->member)
        buffer_add_number(out, subject->member->federation ? subject->member->id : 0);
}

GETTER(get_features)
{
    add_text(subject->member ? subject->member->features : NULL, out);
}

GETTER(get_fed_state)
{
    const struct member_info *member = subject->member;
    if (member)
        add_text(member->federation ? wire_enum_label(&fed_state_enum, member->state) : "NA", out);
}

GETTER(get_fed_state_number)
{
    static const uint32_t as_in_slurm[] = { [FED_STATE_ACTIVE] = 0x1,
                                            [FED_STATE_INACTIVE] = 0x2,
                                            [FED_STATE_DRAIN] = 0x11,
                                            [FED_STATE_DRAIN_REMOVE] = 0x31 };
    const struct member_info *member = subject->member;
    if (member)
        buffer_add_number(out, member->federation ? as_in_slurm[member->state] : 0);
}

GETTER(get_host)
{
    const char *port = subject->address ? strrchr(subject->address, ':') : NULL;
    if (port)
        buffer_add(out, subject->address, (size_t)(port - subject->address));
}

GETTER(get_port)
{
    const char *port = subject->address ? strrchr(subject->address, ':') : NULL;
    add_text(port ? port + 1 : "0", out);
}

GETTER(get_size)
{
    if (subject->member && !subject->of[SHELF_ASSOCIATIONS])
        return;
    const struct tres_catalog *catalog = &subject->edit->tres;
    struct tres_item *items;
    size_t count;
    if (tres_parse_list(catalog, subject->edit->state->size ? subject->edit->state->size : "",
                        &BOOK->arena, &items, &count, &(struct error){ 0 }) < 0)
        count = 0;
    struct limit *amounts = ARENA_NEW(&BOOK->arena, struct limit, catalog->count);
    for (size_t i = 0; i < catalog->count; i++)
        amounts[i].tres = catalog->names[i];
    for (size_t i = 0; i < count; i++)
        amounts[items[i].index].value = items[i].amount;
    if (attribute->tres)
        buffer_add_number(out, amounts[tres_index(catalog, attribute->tres)].value);
    else
        add_tres_limits((struct limit_list){ amounts, catalog->count }, amounts->kind, out);
}

GETTER(get_tres_type)
{
    buffer_add(out, subject->tres, strcspn(subject->tres, "/"));
}

GETTER(get_tres_name)
{
    const char *slash = strchr(subject->tres, '/');
    add_text(slash ? slash + 1 : NULL, out);
}

GETTER(get_tres_id)
{
    buffer_add_number(out, tres_id((size_t)tres_index(&subject->edit->tres, subject->tres)));
}

GETTER(get_problem)
{
    add_text(subject->problem, out);
}

GETTER(get_transaction)
{
    add_text(wire_pointer_at((const char *)subject->transaction + attribute->offset), out);
}

GETTER(get_transaction_time)
{
    timestamp_format(subject->transaction->time, out);
}
