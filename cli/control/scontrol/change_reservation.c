/* create, update and delete for reservations. Each key becomes an edit, which the controller
 * applies. Names of users and groups are checked here, where the name service may be waited for. */
#include "cli/control/dialogue.h"
#include "cli/control/lookup.h"
#include "cli/control/scontrol/scontrol.h"
#include "schemas/base/text.h"
#include "schemas/values/duration.h"
#include "schemas/values/reservation.h"
#include "schemas/values/timestamp.h"
#include "schemas/wire/wire.h"

#include <ctype.h>
#include <grp.h>
#include <pwd.h>

enum { MAX_EDITS = 256 };

struct draft {
    struct arena *arena;
    int64_t now;
    struct reservation_change change;
    struct reservation_edit edits[MAX_EDITS];
};

struct given {
    struct draft *draft;
    const char *text;
    int sign;
    struct reservation *values;
    void *field; /* within those */
};

typedef int value_reader(const struct given *given, struct error *error);
#define READER(name) static int name(const struct given *given, struct error *error)

READER(read_as_typed)
{
    *(const char **)given->field = given->text;
    return 0;
}

READER(read_moment)
{
    return timestamp_parse(given->text, given->draft->now, TIMESTAMP_FUTURE, given->field, error);
}

READER(read_length)
{
    return duration_parse_minutes(given->text, given->field, error);
}

READER(read_hosts)
{
    struct hostlist hosts;
    if (!strchr(given->text, '/'))
        return read_as_typed(given, error);
    if (lookup_hosts(given->text, given->draft->arena, &hosts, error) < 0)
        return -1;
    SCOPED_BUFFER(folded);
    hostlist_fold(hosts.names, hosts.count, &folded);
    given->values->nodes = arena_strdup(given->draft->arena, buffer_text(&folded));
    return 0;
}

/* Each may end in k, for 1024. */
static const uint32_t *read_numbers(const struct given *given, size_t *count, struct error *error)
{
    struct arena *arena = given->draft->arena;
    const char **items = text_split(arena, given->text, ',', count);
    uint32_t *numbers = ARENA_NEW(arena, uint32_t, *count + 1);
    if (!*count || *count > MAX_NODES) {
        error_set(error, ERROR_CODE_INVALID, "give from 1 to %d numbers", MAX_NODES);
        return NULL;
    }
    for (size_t i = 0; i < *count; i++) {
        size_t length = strlen(items[i]);
        uint32_t unit = tolower((unsigned char)items[i][length - 1]) == 'k' ? 1024 : 1;
        if (text_to_u32(arena_strndup(arena, items[i], length - (unit > 1)), 1, INT32_MAX / unit,
                        &numbers[i], error) < 0)
            return NULL;
        numbers[i] *= unit;
    }
    return numbers;
}

READER(read_node_count)
{
    size_t count;
    const uint32_t *numbers = read_numbers(given, &count, error);
    uint64_t sum = 0;
    for (size_t i = 0; numbers && i < count; i++)
        sum += numbers[i];
    if (sum > MAX_NODES)
        return fail(error, ERROR_CODE_INVALID, "a cluster has %d nodes at most", MAX_NODES);
    given->values->asked_nodes = (uint32_t)sum;
    return numbers ? 0 : -1;
}

READER(read_cores)
{
    given->values->asked_cores = read_numbers(given, &given->values->asked_cores_count, error);
    return given->values->asked_cores ? 0 : -1;
}

READER(read_cpus)
{
    given->values->counts_cpus = true;
    return read_cores(given, error);
}

READER(read_accounts)
{
    given->values->accounts = lower_case(given->text, given->draft->arena);
    return 0;
}

/* The controller goes by names, so an id becomes one. NULL if there is no such user or group. */
static const char *known_name(const char *text, bool is_group)
{
    struct error ignored;
    uint32_t id;
    bool is_id = text_to_u32(text, 0, UINT32_MAX - 1, &id, &ignored) == 0;
    if (is_group) {
        const struct group *group = getgrnam(text);
        group = !group && is_id ? getgrgid(id) : group;
        return group ? group->gr_name : NULL;
    }
    const struct passwd *user = getpwnam(text);
    user = !user && is_id ? getpwuid(id) : user;
    return user ? user->pw_name : is_id ? text : NULL;
}

READER(read_people)
{
    bool is_group = given->field == (void *)&given->values->groups;
    size_t count;
    const char **items = text_split(given->draft->arena, given->text, ',', &count);
    SCOPED_BUFFER(list);
    for (size_t i = 0; i < count; i++) {
        bool denies = items[i][0] == '-';
        const char *name = known_name(items[i] + denies, is_group);
        /* One who has left can still be taken off the list. */
        if (!name && !(given->sign < 0 && given->draft->change.kind == AMENDMENT_KIND_UPDATE))
            return is_group
                       ? fail(error, ERROR_CODE_INVALID, "Invalid group id: %s", items[i])
                       : fail(error, ERROR_CODE_USER, "there is no user %s", items[i] + denies);
        buffer_printf(&list, "%s%s%s", i ? "," : "", denies ? "-" : "",
                      name ? name : items[i] + denies);
    }
    *(const char **)given->field = arena_strdup(given->draft->arena, buffer_text(&list));
    return 0;
}

/* By either of its labels, cut as short as stays clear. */
static const struct wire_value *find_flag(const char *word)
{
    const struct wire_value *exact = wire_enum_parse(&reservation_flag_enum, word), *found = NULL;
    if (exact || text_equal_nocase(word, "MAINTENANCE"))
        return exact ? exact : wire_enum_value(&reservation_flag_enum, RESERVATION_FLAG_MAINT);
    for (uint32_t flag = 0; flag <= RESERVATION_FLAG_MAGNETIC; flag++) {
        if (!keyword_matches(&(struct keyword){ wire_enum_label(&reservation_flag_enum, flag), 1 },
                             word))
            continue;
        if (found)
            return NULL;
        found = wire_enum_value(&reservation_flag_enum, flag);
    }
    return found;
}

READER(read_one_flag)
{
    struct assignment word = assignment_of(given->text, given->draft->arena);
    const struct wire_value *flag = find_flag(word.key);
    if (!flag || (word.value && flag->number != RESERVATION_FLAG_PURGE_COMP)) {
        SCOPED_BUFFER(all);
        reservation_flags_format(((RESERVATION_BIT(MAGNETIC) << 1) - 1) &
                                     ~(RESERVATION_BIT(SPEC_NODES) | RESERVATION_BIT(ALL_NODES)),
                                 0, &all);
        return fail(error, ERROR_CODE_INVALID, "%s is none of %s", given->text, buffer_text(&all));
    }
    given->values->flags = UINT32_C(1) << flag->number;
    return word.value ? duration_parse_minutes(word.value, &given->values->purge_minutes, error)
                      : 0;
}

#define AT(field) offsetof(struct reservation, field)

static int add_edit(struct draft *draft, size_t offset, value_reader *read, const char *text,
                    int sign, struct error *error)
{
    if (draft->change.edits_count == MAX_EDITS)
        return fail(error, ERROR_CODE_INVALID, "give %d keys and flags at most", MAX_EDITS);
    struct reservation *values = ARENA_NEW(draft->arena, struct reservation, 1);
    draft->edits[draft->change.edits_count++] = (struct reservation_edit){
        .field = wire_field_at(&reservation_type, offset)->tag, .sign = sign, .values = values
    };
    return read(&(struct given){ draft, text, sign, values, (char *)values + offset }, error);
}

READER(read_flags)
{
    size_t count;
    const char **items = text_split(given->draft->arena, given->text, ',', &count);
    for (size_t i = 0; i < count; i++) {
        int sign = (items[i][0] == '+') - (items[i][0] == '-');
        if (add_edit(given->draft, AT(flags), read_one_flag, items[i] + (sign != 0),
                     sign ? sign : given->sign, error) < 0)
            return -1;
    }
    return 0;
}

/* As in cpu=2,2,1,node=3,license/matlab=2. */
READER(read_tres)
{
    struct draft *draft = given->draft;
    SCOPED_BUFFER(licenses);
    for (const char *at = given->text; *at;) {
        const char *end = at + strcspn(at, ",");
        while (*end && isdigit((unsigned char)end[1]))
            end += 1 + strcspn(end + 1, ",");
        const char *text = arena_strndup(draft->arena, at, (size_t)(end - at));
        struct assignment item = assignment_of(text, draft->arena);
        const char *license = text_after(lower_case(item.key, draft->arena), "license/");
        bool is_cpu = text_equal_nocase(item.key, "cpu");
        at = end + (*end == ',');
        if (!item.value || item.sign || !(license || is_cpu || text_equal_nocase(item.key, "node")))
            return fail(error, ERROR_CODE_INVALID,
                        "%s cannot be reserved; give cpu=N, node=N or license/NAME=N", text);
        if (license)
            buffer_printf(&licenses, ",%s:%s", strchr(item.key, '/') + 1, item.value);
        else if (add_edit(draft, is_cpu ? AT(asked_cores) : AT(asked_nodes),
                          is_cpu ? read_cpus : read_node_count, item.value, 0, error) < 0)
            return -1;
    }
    return licenses.size
               ? add_edit(draft, AT(licenses), read_as_typed,
                          arena_strdup(draft->arena, buffer_text(&licenses) + 1), 0, error)
               : 0;
}

static const struct keyword name_key = { "ReservationName", 3 }, skip_key = { "Skip", 2 };
static const struct keyword keys_not_yet[] = { { "BurstBuffer", 1 }, { "Watts", 1 } };

static const struct key {
    struct keyword keyword;
    value_reader *read;
    size_t offset; /* zero if the reader makes edits of its own */
    bool takes_sign;
} keys[] = {
    { { "Accounts", 1 }, read_accounts, AT(accounts), .takes_sign = true },
    { { "CoreCnt", 2 }, read_cores, .offset = AT(asked_cores) },
    { { "CoreCount", 6 }, read_cores, .offset = AT(asked_cores) },
    { { "CPUCnt", 2 }, read_cpus, .offset = AT(asked_cores) },
    { { "Duration", 1 }, read_length, AT(minutes), .takes_sign = true },
    { { "EndTime", 1 }, read_moment, .offset = AT(end) },
    { { "Features", 2 }, read_as_typed, .offset = AT(features) },
    { { "Flags", 2 }, read_flags, .takes_sign = true },
    { { "Groups", 1 }, read_people, AT(groups), .takes_sign = true },
    { { "Licenses", 1 }, read_as_typed, .offset = AT(licenses) },
    { { "MaxStartDelay", 2 }, read_length, .offset = AT(max_start_delay) },
    { { "NodeCnt", 5 }, read_node_count, .offset = AT(asked_nodes) },
    { { "NodeCount", 6 }, read_node_count, .offset = AT(asked_nodes) },
    { { "Nodes", 4 }, read_hosts, AT(nodes), .takes_sign = true },
    { { "PartitionName", 1 }, read_as_typed, .offset = AT(partition) },
    { { "StartTime", 2 }, read_moment, .offset = AT(start) },
    { { "TRES", 1 }, .read = read_tres },
    { { "Users", 1 }, read_people, AT(users), .takes_sign = true },
};

static int read_key(struct draft *draft, struct words *words, struct error *error)
{
    struct assignment given = assignment_of(words_take(words), draft->arena);
    const struct key *key = KEYWORD_FIND(keys, given.key);
    const struct keyword *lacking = KEYWORD_FIND(keys_not_yet, given.key);
    if (keyword_matches(&skip_key, given.key) && draft->change.kind == AMENDMENT_KIND_UPDATE) {
        draft->change.skip = true;
        return 0;
    }
    if (!given.value && words->count > 0 && !strchr(words->items[0], '='))
        given.value = words_take(words);
    if (keyword_matches(&name_key, given.key)) {
        draft->change.name = given.value ? given.value : draft->change.name;
        return 0;
    }
    if (lacking)
        return fail_not_yet(error, "key", lacking->name);
    if (!key || draft->change.kind == AMENDMENT_KIND_DELETE)
        return fail(
            error, ERROR_CODE_INVALID, "Unknown parameter %s; %s", given.key,
            key ? "delete takes only the name"
                : "a reservation has StartTime, EndTime, Duration, Nodes, NodeCnt, CoreCnt, "
                  "TRES, Licenses, Features, PartitionName, Users, Groups, Accounts, Flags "
                  "and MaxStartDelay");
    if (!given.value)
        return fail_no_value(error, key->keyword.name);
    if (given.sign && !key->takes_sign)
        return fail(error, ERROR_CODE_INVALID, "%s takes =, not += or -=", key->keyword.name);
    if (key->offset ? add_edit(draft, key->offset, key->read, given.value, given.sign, error)
                    : key->read(&(struct given){ draft, given.value, .sign = given.sign }, error))
        return fail_within(error, "Invalid %s", key->keyword.name);
    return 0;
}

bool names_reservation(const struct scontrol *self, struct words words)
{
    for (size_t i = 0; i < words.count; i++)
        if (keyword_matches(&name_key, assignment_of(words.items[i], self->arena).key))
            return i == 0 || strchr(words.items[i], '=') || strchr(words.items[i - 1], '=');
    return false;
}

int change_reservation(const struct scontrol *self, enum amendment_kind kind, struct words words,
                       struct error *error)
{
    static const char *const doings[] = { [AMENDMENT_KIND_UPDATE] = "updating",
                                          [AMENDMENT_KIND_CREATE] = "creating",
                                          [AMENDMENT_KIND_DELETE] = "deleting" };
    struct draft draft = { self->arena, timestamp_now(), .change.kind = kind };
    draft.change.edits = draft.edits;
    while (words.count > 0)
        if (read_key(&draft, &words, error) < 0)
            return -1;
    if (kind != AMENDMENT_KIND_CREATE && text_is_empty(draft.change.name))
        return fail_no_value(error, name_key.name);
    if (kind == AMENDMENT_KIND_UPDATE && !draft.change.edits_count && !draft.change.skip)
        return fail(error, ERROR_CODE_INVALID, "No changes specified; add one such as Duration=60");
    const struct reservation_page *page =
        client_call(self->client, &reservation_change_type, &draft.change, self->arena, error);
    if (!page)
        return fail_within(error, "Error %s the reservation", doings[kind]);
    if (page->reservations_count)
        say("Reservation created: %s", page->reservations->name);
    else if (kind == AMENDMENT_KIND_UPDATE && !self->quiet)
        say("Reservation updated.");
    return 0;
}

int update_reservation(struct scontrol *self, struct words words, struct error *error)
{
    return change_reservation(self, AMENDMENT_KIND_UPDATE, words, error);
}
