#include "controller/core/reservations/access.h"

#include "controller/core/accounts/accounts.h"
#include "controller/core/cluster/nodes.h"
#include "controller/core/cluster/users.h"
#include "controller/core/reservations/reservations.h"
#include "controller/core/rights.h"
#include "schemas/base/text.h"
#include "schemas/values/duration.h"

#include <inttypes.h>

enum { MAX_OF_AN_OWNER = 32 };

/* The others would reach beyond the owner's partition, or beyond any limit of time. */
static const uint32_t owners_flags =
    RESERVATION_BIT(IGNORE_JOBS) | RESERVATION_BIT(SPEC_NODES) | RESERVATION_BIT(STATIC_ALLOC) |
    RESERVATION_BIT(PART_NODES) | RESERVATION_BIT(FIRST_CORES) | RESERVATION_BIT(REPLACE_DOWN) |
    RESERVATION_BIT(PURGE_COMP) | RESERVATION_BIT(NO_HOLD) | RESERVATION_BIT(MAGNETIC);

static bool is_denial(const char *list)
{
    return list[0] == '-';
}

static bool names(const char *list, const char *name)
{
    FREED char *item = xasprintf("%s%s", is_denial(list) ? "-" : "", name ? name : "");
    return text_list_has(list, item);
}

static bool admits_user(const struct reservation *record, const struct identity *identity,
                        const char *user, const char *group)
{
    if (record->groups)
        return user_is_in_any(identity, group, record->groups);
    return !record->users || names(record->users, user) != is_denial(record->users);
}

/* An account stands for those beneath it too. */
static bool admits_account(const struct reservation *record,
                           const struct live_association *association, const char *account)
{
    if (!record->accounts)
        return true;
    bool is_named = names(record->accounts, account);
    for (; association && !is_named; association = association->parent)
        is_named = names(record->accounts, association->record->account);
    return is_named != is_denial(record->accounts);
}

bool reservation_admits_run(struct core *core, const struct live_reservation *live,
                            const struct run *run)
{
    const struct identity *identity = user_find(core, run->uid);
    return (!identity || !identity->name || live->record->groups ||
            admits_user(live->record, identity, identity->name, NULL)) &&
           (!run->association || admits_account(live->record, run->association, NULL));
}

bool reservation_admits(struct core *core, const struct live_reservation *live,
                        const struct job *job)
{
    return !HAS_FLAG(live, TIME_FLOAT) &&
           admits_user(live->record, user_find(core, job->uid), job->user, job->group) &&
           admits_account(live->record, association_by_id(core, job->association_id),
                          job->spec->account);
}

static const char *name_of_caller(const struct request *request)
{
    return request->identity ? request->identity->name : NULL;
}

bool reservation_is_shown(struct core *core, const struct request *request,
                          const struct live_reservation *live)
{
    const struct reservation *record = live->record;
    const char *user = name_of_caller(request);
    if (!(core->settings->accounting.private_data & PRIVATE_RESERVATIONS) ||
        is_operator(&request->sender) || (user && text_equal(record->owner, user)))
        return true;
    if (!user || !admits_user(record, request->identity, user, NULL))
        return false;
    for (const struct live_association *each = core->accounts.root; record->accounts && each;
         each = association_next(each))
        if (text_equal(each->record->user, user) && admits_account(record, each, NULL))
            return true;
    return !record->accounts;
}

/* The list has users, @groups and account:names. */
static bool may_reserve(struct core *core, const struct request *request, const char *list)
{
    const char *user = name_of_caller(request);
    size_t count;
    const char **items = text_split(&core->scratch, list ? list : "", ',', &count);
    for (size_t i = 0; user && i < count; i++) {
        const char *group = text_after(items[i], "@"), *account = text_after(items[i], "account:");
        if (group     ? user_is_in_any(request->identity, NULL, group)
            : account ? association_find(core, account, user, NULL) != NULL
                      : text_equal(items[i], user))
            return true;
    }
    return false;
}

const struct live_partition *access_to_reserve(struct core *core, const struct request *request,
                                               const char *name, struct error *error)
{
    if (check_speaks_for_user(core, &request->sender, error) < 0)
        return NULL;
    for (size_t i = 0; i < core->partition_count; i++) {
        const struct partition *partition = core->partitions[i].declared;
        if ((!name || text_equal(partition->name, name)) &&
            may_reserve(core, request, partition->allow_reserve))
            return &core->partitions[i];
    }
    error_set(error, ERROR_CODE_DENIED,
              "reservations are for operators, and for those in the AllowReserve of %s%s",
              name ? "partition " : "a partition", name ? name : "");
    return NULL;
}

static int check_time_in_all(struct core *core, const struct reservation *record,
                             const struct partition *partition, struct error *error)
{
    int64_t seconds = record->end - record->start;
    size_t count = 1;
    FOR_EACH_RESERVATION (other, &core->reservations.all) {
        if (other->record->id == record->id || !text_equal(other->record->owner, record->owner))
            continue;
        count++;
        if (text_equal(other->record->partition, record->partition))
            seconds += other->record->end - other->record->start;
    }
    if (count > MAX_OF_AN_OWNER)
        return fail(error, ERROR_CODE_DENIED, "you may have %d reservations at most; delete one",
                    MAX_OF_AN_OWNER);
    if (!partition->max_reserve_time || seconds <= (int64_t)partition->max_reserve_time * 60)
        return 0;
    SCOPED_BUFFER(asked);
    SCOPED_BUFFER(most);
    duration_format((uint64_t)seconds, DURATION_FULL, &asked);
    duration_format_minutes(partition->max_reserve_time, DURATION_FULL, &most);
    return fail(error, ERROR_CODE_DENIED,
                "your reservations would last %s in all, and partition %s has MaxReserveTime=%s",
                buffer_text(&asked), partition->name, buffer_text(&most));
}

int access_check_owned(struct core *core, const struct live_reservation *draft, struct error *error)
{
    const struct reservation *record = draft->record;
    const struct live_partition *partition = partition_find(core, record->partition);
    if (record->flags & ~owners_flags) {
        SCOPED_BUFFER(flags);
        reservation_flags_format(record->flags & ~owners_flags, 0, &flags);
        return fail(error, ERROR_CODE_DENIED, "only an operator may set %s", buffer_text(&flags));
    }
    if (record->licenses)
        return fail(error, ERROR_CODE_DENIED, "only an operator may reserve licenses");
    if (!partition || !hwloc_bitmap_isincluded(draft->nodes, partition->nodes))
        return fail(error, ERROR_CODE_DENIED, "you may reserve only nodes of partition %s",
                    record->partition);
    return check_time_in_all(core, record, partition->declared, error);
}
