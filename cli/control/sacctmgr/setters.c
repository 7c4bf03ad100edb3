/* The values that attributes take. -1 clears any. */
#include "cli/control/lookup.h"
#include "cli/control/sacctmgr/attributes.h"
#include "schemas/base/text.h"
#include "schemas/values/duration.h"
#include "schemas/wire/layout.h"
#include "schemas/wire/wire.h"

#define SETTER(name) \
    int name(const struct subject *subject, const struct clause *clause, struct error *error)
#define ENTRY (subject->of[clause->attribute->shelf])
#define FIELD ((char *)ENTRY->record + clause->attribute->offset)
#define BOOK (&subject->edit->book)
#define ARENA (&subject->edit->book.arena)
#define STORE_LIST(record, field, names) \
    ((record)->field = (names).items, (record)->field##_count = (names).count)

static bool clears(const struct clause *clause)
{
    return !*clause->value || text_equal(clause->value, "-1");
}

SETTER(set_text)
{
    wire_set_pointer(FIELD, clears(clause) ? NULL : clause->value);
    return 0;
}

SETTER(set_lower_text)
{
    if (!text_equal_nocase(wire_pointer_at(FIELD), clause->value))
        wire_set_pointer(FIELD, clears(clause) ? NULL : lower_case(clause->value, ARENA));
    return 0;
}

SETTER(set_admin_level)
{
    static const struct {
        struct keyword keyword;
        enum admin_level level;
    } levels[] = {
        { { "None", 1 }, ADMIN_LEVEL_NONE },
        { { "Operator", 1 }, ADMIN_LEVEL_OPERATOR },
        { { "Administrator", 1 }, ADMIN_LEVEL_ADMIN },
        { { "SuperUser", 1 }, ADMIN_LEVEL_ADMIN },
    };
    __typeof__(&*levels) found = KEYWORD_FIND(levels, clause->value);
    if (!found)
        return fail(error, ERROR_CODE_INVALID, "\"%s\" is not None, Operator or Admin",
                    clause->value);
    ENTRY->user->admin_level = found->level;
    return 0;
}

SETTER(set_shares)
{
    uint32_t *shares = &ENTRY->association->shares;
    *shares = clears(clause) ? 1 : SHARES_PARENT;
    if (clears(clause) || text_equal_nocase(clause->value, "parent"))
        return 0;
    return text_to_u32(clause->value, 0, SHARES_PARENT, shares, error);
}

static void put_limit(struct entry *entry, struct limit limit, struct arena *arena)
{
    struct limit_list old =
        entry->shelf == SHELF_QOS ? LIMITS_OF(entry->qos) : LIMITS_OF(entry->association);
    const struct limit *replaced = limit_find(old, limit.kind, limit.tres);
    struct limit *items = ARENA_NEW(arena, struct limit, old.count + 1);
    struct limit_list kept = { items, 0 };
    for (size_t i = 0; i < old.count; i++)
        if (&old.items[i] != replaced)
            items[kept.count++] = old.items[i];
    if (limit.value != INFINITE64)
        items[kept.count++] = limit;
    if (entry->shelf == SHELF_QOS)
        STORE_LIST(entry->qos, limits, kept);
    else
        STORE_LIST(entry->association, limits, kept);
}

static SETTER(set_tres_limit)
{
    const struct attribute *attribute = clause->attribute;
    const struct tres_catalog *catalog = &subject->edit->tres;
    const char *text = attribute->tres
                           ? arena_printf(ARENA, "%s=%s", attribute->tres, clause->value)
                           : clause->value;
    if (!attribute->tres && clears(clause)) {
        struct limit_list old =
            ENTRY->shelf == SHELF_QOS ? LIMITS_OF(ENTRY->qos) : LIMITS_OF(ENTRY->association);
        for (size_t i = 0; i < old.count; i++)
            put_limit(ENTRY,
                      (struct limit){ .kind = attribute->limit,
                                      .tres = old.items[i].tres,
                                      .value = INFINITE64 },
                      ARENA);
        return 0;
    }
    struct tres_item *items;
    size_t count;
    if (tres_parse_list(catalog, text, ARENA, &items, &count, error) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        put_limit(ENTRY,
                  (struct limit){ .kind = attribute->limit,
                                  .tres = catalog->names[items[i].index],
                                  .value = items[i].amount },
                  ARENA);
    return 0;
}

SETTER(set_limit)
{
    enum limit_kind kind = clause->attribute->limit;
    if (limit_is_on_tres(kind))
        return set_tres_limit(subject, clause, error);
    bool is_time = kind == LIMIT_KIND_GRP_WALL || kind == LIMIT_KIND_MAX_WALL;
    uint32_t value = INFINITE32;
    if (!clears(clause) && (is_time ? duration_parse_minutes(clause->value, &value, error)
                                    : text_to_u32(clause->value, 0, INFINITE32, &value, error)) < 0)
        return -1;
    put_limit(ENTRY,
              (struct limit){ .kind = kind, .value = value == INFINITE32 ? INFINITE64 : value },
              ARENA);
    return 0;
}

/* The sign of an item is its own, as in QOS=+a,-b, or else that of the clause. */
static int take_sign(const char **item, const struct clause *clause)
{
    if (**item != '+' && **item != '-')
        return clause->sign;
    return *(*item)++ == '+' ? 1 : -1;
}

static struct name_list items_of(const struct subject *subject, const struct clause *clause)
{
    return names_in(subject->edit, clears(clause) ? "" : clause->value);
}

static bool replaces(const struct clause *clause)
{
    return !clause->sign && (clears(clause) || !strchr("+-", clause->value[0]));
}

static struct name_list amended(const struct subject *subject, struct name_list names,
                                const struct clause *clause)
{
    if (replaces(clause))
        names = (struct name_list){ 0 };
    for (const char *const *at = items_of(subject, clause).items; *at; at++) {
        const char *item = *at;
        int sign = take_sign(&item, clause);
        names = sign < 0 ? names_without(names, item, ARENA) : names_with(names, item, ARENA);
    }
    return names;
}

/* A list of its own is amended in place. Otherwise the change is kept as one to the parent's. */
static void amend_qos(struct entry *entry, const char *name, int sign, struct arena *arena)
{
    struct name_list own = NAMES_OF(entry->association, qos);
    const char *plus = arena_printf(arena, "+%s", name), *minus = arena_printf(arena, "-%s", name);
    bool is_root = !entry->association->parent && !entry->association->user, is_whole = is_root;
    for (size_t i = 0; i < own.count; i++)
        is_whole |= !strchr("+-", own.items[i][0]);
    own = names_without(names_without(names_without(own, plus, arena), minus, arena), name, arena);
    is_whole &= own.count || sign > 0 || is_root; /* an empty list would inherit the name again */
    if (!is_whole || sign > 0)
        own = names_with(own, is_whole ? name : sign > 0 ? plus : minus, arena);
    STORE_LIST(entry->association, qos, own);
    entry->changed = true;
}

SETTER(set_qos_list)
{
    if (replaces(clause)) {
        struct name_list names = amended(subject, (struct name_list){ 0 }, clause);
        STORE_LIST(ENTRY->association, qos, names);
        return 0;
    }
    for (const char *const *at = items_of(subject, clause).items; *at; at++) {
        const char *name = *at;
        int sign = take_sign(&name, clause) < 0 ? -1 : 1;
        if (!book_qos(BOOK, name))
            return fail(error, ERROR_CODE_INVALID,
                        "qos %s doesn't exist; sacctmgr show qos lists them", name);
        amend_qos(ENTRY, name, sign, ARENA);
    }
    return 0;
}

SETTER(set_default_wckey)
{
    set_lower_text(subject, clause, error);
    if (ENTRY->user->default_wckey)
        ensure_wckey(subject->edit, ENTRY->user->default_wckey, ENTRY->user->name);
    return 0;
}

SETTER(set_wckeys)
{
    for (const char *const *at = items_of(subject, clause).items; *at; at++) {
        const char *name = *at;
        if (take_sign(&name, clause) >= 0)
            ensure_wckey(subject->edit, name, ENTRY->user->name);
        else if (book_wckey(BOOK, name, ENTRY->user->name))
            book_delete(book_wckey(BOOK, name, ENTRY->user->name));
    }
    if (!ENTRY->user->default_wckey && replaces(clause))
        ENTRY->user->default_wckey = items_of(subject, clause).items[0];
    return 0;
}

SETTER(set_coordinated)
{
    struct name_list names = amended(subject, NAMES_OF(ENTRY->user, coordinates), clause);
    STORE_LIST(ENTRY->user, coordinates, names);
    return 0;
}

SETTER(set_new_name)
{
    const char *old = ENTRY->user->name, *name = user_name_for(subject->edit, clause->value);
    if (!text_equal(old, name) && book_user(BOOK, name))
        return fail(error, ERROR_CODE_INVALID, "user %s exists already", name);
    FOR_EACH_ENTRY (entry, BOOK, SHELF_ASSOCIATIONS)
        if (text_equal(entry->association->user, old)) {
            entry->association->user = name;
            entry->changed = true;
        }
    FOR_EACH_ENTRY (entry, BOOK, SHELF_WCKEYS)
        if (text_equal(entry->wckey->user, old)) {
            entry->wckey->user = name;
            entry->changed = true;
        }
    ENTRY->user->name = name;
    return 0;
}

SETTER(set_classification)
{
    static const struct keyword classes[] = { { "Capability", 5 },
                                              { "Capacity", 5 },
                                              { "Capapacity", 5 } };
    const struct keyword *found = KEYWORD_FIND(classes, clause->value);
    if (!found && !clears(clause))
        return fail(error, ERROR_CODE_INVALID, "\"%s\" is not capability, capacity or capapacity",
                    clause->value);
    ENTRY->account->classification = found ? found->name : NULL;
    return 0;
}

SETTER(set_raw_usage)
{
    struct edit *edit = subject->edit;
    if (!text_equal(clause->value, "0"))
        return fail(error, ERROR_CODE_INVALID, "it can only be set to 0");
    if (ENTRY->shelf == SHELF_QOS)
        APPEND(edit->reset_qos, edit->reset_qos_count, ENTRY->id);
    else
        APPEND(edit->reset_associations, edit->reset_association_count, ENTRY->id);
    return 0;
}

static int parse_word(const struct wire_enum *values, const char *kind, const char *word,
                      struct error *error)
{
    SCOPED_BUFFER(choices);
    for (size_t i = 0; i < values->value_count; i++) {
        if (keyword_matches(&(struct keyword){ values->values[i].label, 1 }, word))
            return (int)values->values[i].number;
        buffer_printf(&choices, "%s%s", i ? "," : "", values->values[i].label);
    }
    return fail(error, ERROR_CODE_INVALID, "Unknown %s '%s'; choose from %s", kind, word,
                buffer_text(&choices));
}

SETTER(set_flags)
{
    uint32_t flags = replaces(clause) ? 0 : ENTRY->qos->flags;
    for (const char *const *at = items_of(subject, clause).items; *at; at++) {
        const char *name = *at;
        int sign = take_sign(&name, clause),
            flag = parse_word(&qos_flag_enum, "QOS flag", name, error);
        if (flag < 0)
            return -1;
        flags = sign < 0 ? flags & ~(1U << flag) : flags | 1U << flag;
    }
    ENTRY->qos->flags = flags;
    return 0;
}

SETTER(set_preempt)
{
    struct name_list names = amended(subject, NAMES_OF(ENTRY->qos, preempt), clause);
    STORE_LIST(ENTRY->qos, preempt, names);
    return 0;
}

SETTER(set_preempt_mode)
{
    struct qos *qos = ENTRY->qos;
    struct name_list words = items_of(subject, clause);
    qos->preempt_gang = names_have(words, "gang");
    qos->preempt_within = names_have(words, "within");
    qos->preempt_mode = QOS_PREEMPT_MODE_CLUSTER;
    for (const char *const *at = words.items; *at; at++) {
        if (text_list_has("gang,within,off", *at))
            continue;
        int mode = parse_word(&qos_preempt_mode_enum, "mode", *at, error);
        if (mode < 0)
            return -1;
        if (qos->preempt_mode)
            return fail(error, ERROR_CODE_INVALID,
                        "name one mode, with gang or within if you like");
        qos->preempt_mode = (enum qos_preempt_mode)mode;
    }
    return 0;
}

/* A bare number is seconds here, unlike in other times. */
SETTER(set_grace_time)
{
    uint32_t *seconds = &ENTRY->qos->grace_time;
    *seconds = 0;
    if (clears(clause))
        return 0;
    return strchr(clause->value, ':') ? duration_parse_seconds(clause->value, seconds, error)
                                      : text_to_u32(clause->value, 0, INT32_MAX, seconds, error);
}

SETTER(set_exempt_time)
{
    uint32_t seconds = INFINITE32;
    if (!clears(clause) && duration_parse_seconds(clause->value, &seconds, error) < 0)
        return -1;
    const char *doubt = duration_doubt(clause->value, ARENA);
    if (doubt)
        edit_say(subject->edit, " Warning: PreemptExemptTime=%s", doubt);
    ENTRY->qos->has_exempt_time = seconds != INFINITE32;
    ENTRY->qos->exempt_time = seconds == INFINITE32 ? 0 : seconds;
    return 0;
}

SETTER(set_factor)
{
    char *end;
    double factor = strtod(clause->value, &end);
    if (clears(clause))
        factor = clause->attribute->offset == offsetof(struct qos, usage_factor);
    else if (*end)
        return fail(error, ERROR_CODE_INVALID, "\"%s\" is not a number such as 0.5", clause->value);
    memcpy(FIELD, &factor, sizeof factor);
    return 0;
}
