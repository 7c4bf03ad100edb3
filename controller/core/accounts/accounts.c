#include "controller/core/accounts/accounts.h"

#include "controller/core/accounts/charging.h"
#include "controller/core/accounts/notices.h"
#include "controller/core/accounts/transactions.h"
#include "controller/core/cluster/users.h"
#include "controller/core/output.h"
#include "schemas/base/text.h"

_Static_assert(TABLE_WCKEYS - TABLE_ACCOUNTS == SHELF_WCKEYS, "a table for each shelf, in order");

uint64_t limit_value(const struct live_limits *limits, enum limit_kind kind, size_t tres)
{
    for (size_t i = 0; i < limits->count; i++)
        if (limits->items[i].kind == kind && limits->items[i].tres == tres)
            return limits->items[i].value;
    return INFINITE64;
}

struct live_association *association_by_id(const struct core *core, uint32_t id)
{
    const struct accounts *accounts = &core->accounts;
    return id && id <= accounts->association_count ? accounts->associations[id - 1] : NULL;
}

struct live_qos *qos_by_id(const struct core *core, uint32_t id)
{
    return id && id <= core->accounts.qos_count ? core->accounts.qos[id - 1] : NULL;
}

static uint32_t id_of(const struct entry *entry)
{
    return entry ? entry->id : 0;
}

struct live_association *association_find(const struct core *core, const char *account,
                                          const char *user, const char *partition)
{
    return association_by_id(
        core, id_of(book_association(&core->accounts.book, account, user, partition)));
}

struct live_qos *qos_find(const struct core *core, const char *name)
{
    return qos_by_id(core, id_of(book_qos(&core->accounts.book, name)));
}

struct live_association *association_next(const struct live_association *association)
{
    if (association->children)
        return association->children;
    while (association && !association->next)
        association = association->parent;
    return association ? association->next : NULL;
}

bool qos_has_flag(const struct live_qos *qos, enum qos_flag flag)
{
    return qos->record->flags >> flag & 1;
}

bool qos_preempts(const struct live_qos *qos, const struct live_qos *victim)
{
    uint32_t bit = victim->record->id - 1;
    return qos->preempts[bit / 64] >> bit % 64 & 1;
}

/* A limit on a TRES that the settings no longer name stays stored, and bounds nothing. */
static struct live_limits resolve(struct core *core, struct limit_list limits, uint32_t *priority)
{
    struct live_limit *items =
        ARENA_NEW(&core->accounts.book.arena, struct live_limit, limits.count);
    size_t count = 0;
    *priority = 0;
    for (size_t i = 0; i < limits.count; i++) {
        const struct limit *limit = &limits.items[i];
        int tres = limit->tres ? tres_index(&core->settings->tres, limit->tres) : 0;
        if (limit->kind == LIMIT_KIND_PRIORITY)
            *priority = (uint32_t)limit->value;
        else if (tres >= 0)
            items[count++] = (struct live_limit){ limit->kind, (uint32_t)tres, limit->value };
    }
    return (struct live_limits){ items, count };
}

static void follow_associations(struct core *core)
{
    struct accounts *accounts = &core->accounts;
    while (accounts->association_count < accounts->book.shelves[SHELF_ASSOCIATIONS].count)
        APPEND(accounts->associations, accounts->association_count,
               xcalloc(1, sizeof(struct live_association)));
    for (uint32_t id = 1; id <= accounts->association_count; id++) {
        struct live_association *live = association_by_id(core, id);
        const struct entry *entry = live->entry = book_at(&accounts->book, SHELF_ASSOCIATIONS, id);
        live->record = entry->association;
        live->parent = association_by_id(core, id_of(entry->parent));
        live->children = association_by_id(core, id_of(entry->children));
        live->next = association_by_id(core, id_of(entry->next));
        live->limits = resolve(core, entry->limits, &live->priority);
    }
    accounts->root = association_find(core, root_account, NULL, NULL);
}

static void follow_qos(struct core *core)
{
    struct accounts *accounts = &core->accounts;
    while (accounts->qos_count < accounts->book.shelves[SHELF_QOS].count)
        APPEND(accounts->qos, accounts->qos_count, xcalloc(1, sizeof(struct live_qos)));
    for (uint32_t id = 1; id <= accounts->qos_count; id++) {
        struct live_qos *live = qos_by_id(core, id);
        const struct qos *record = live->record = book_at(&accounts->book, SHELF_QOS, id)->qos;
        live->limits = resolve(core, LIMITS_OF(record), &live->priority);
        memset(live->preempts, 0, sizeof live->preempts);
        for (size_t i = 0; i < record->preempt_count; i++) {
            const struct entry *victim = book_qos(&accounts->book, record->preempt[i]);
            if (victim)
                live->preempts[(victim->id - 1) / 64] |= UINT64_C(1) << (victim->id - 1) % 64;
        }
    }
}

static int by_uid(const void *first, const void *second)
{
    uint32_t a = (*(const struct account_user *const *)first)->uid;
    uint32_t b = (*(const struct account_user *const *)second)->uid;
    return (a > b) - (a < b);
}

static void follow_users(struct accounts *accounts)
{
    accounts->by_uid = ARENA_NEW(&accounts->book.arena, const struct account_user *,
                                 accounts->book.shelves[SHELF_USERS].count);
    accounts->uid_count = 0;
    FOR_EACH_ENTRY (entry, &accounts->book, SHELF_USERS)
        if (entry->user->has_uid)
            accounts->by_uid[accounts->uid_count++] = entry->user;
    qsort(accounts->by_uid, accounts->uid_count, sizeof(const struct account_user *), by_uid);
}

/* One who was added before they had a login is known by name from their first job on. */
const struct account_user *account_user_of(struct core *core, uint32_t uid)
{
    const struct accounts *accounts = &core->accounts;
    const struct account_user *wanted = &(struct account_user){ .uid = uid };
    const struct account_user **found = bsearch(&wanted, accounts->by_uid, accounts->uid_count,
                                                sizeof(const struct account_user *), by_uid);
    if (found)
        return *found;
    const struct identity *identity = user_find(core, uid);
    const struct entry *entry = identity ? book_user(&accounts->book, identity->name) : NULL;
    return entry && !entry->user->has_uid ? entry->user : NULL;
}

void accounts_restore(struct core *core, enum table table, const void *record)
{
    book_put(&core->accounts.book, (enum shelf)(table - TABLE_ACCOUNTS), record);
}

void accounts_link(struct core *core)
{
    if (core->accounts.root)
        return;
    if (!book_account(&core->accounts.book, root_account))
        book_seed(&core->accounts.book);
    book_link(&core->accounts.book);
    follow_associations(core);
    follow_qos(core);
    follow_users(&core->accounts);
}

static void store_changes(struct core *core, struct book *book)
{
    for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++)
        for (uint32_t id = 1; id <= book->shelves[shelf].count; id++) {
            struct entry *entry = book_at(book, shelf, id);
            if (entry->changed)
                store(core, (enum table)(TABLE_ACCOUNTS + shelf), id, entry->record);
            entry->changed = false;
        }
    core->accounts.version = MAX(core->accounts.version + 1, (uint64_t)core->now.wall_us);
}

void accounts_start(struct core *core)
{
    accounts_link(core);
    store_changes(core, &core->accounts.book);
}

int accounts_draft(struct core *core, const struct account_rows *rows, struct book *draft,
                   struct error *error)
{
    struct account_rows present = book_rows(&core->accounts.book, NULL, NULL, &core->scratch);
    if (book_put_rows(draft, &present, false, error) < 0 ||
        book_put_rows(draft, rows, true, error) < 0)
        return -1;
    book_link(draft);
    return 0;
}

static bool moves_an_account(const struct core *core, const struct book *draft)
{
    FOR_EACH_ENTRY (entry, draft, SHELF_ASSOCIATIONS) {
        const struct live_association *live = association_by_id(core, entry->id);
        if (live && live->parent && live->parent->record->id != id_of(entry->parent))
            return true;
    }
    return false;
}

static bool have_same_names(struct name_list a, struct name_list b)
{
    for (size_t i = 0; a.count == b.count && i < a.count; i++)
        if (!text_equal(a.items[i], b.items[i]))
            return false;
    return a.count == b.count;
}

/* So that other changes need no walk through the queue. */
static bool changes_rights_in_use(const struct core *core, const struct book *draft)
{
    FOR_EACH_ENTRY (entry, draft, SHELF_ASSOCIATIONS) {
        const struct live_association *live = association_by_id(core, entry->id);
        if (live && live->open_runs &&
            (entry_is_deleted(live->entry) ||
             !have_same_names(live->entry->allowed_qos, entry->allowed_qos)))
            return true;
    }
    return false;
}

void accounts_adopt(struct core *core, struct book *draft)
{
    bool moved = moves_an_account(core, draft), has_new_rights = changes_rights_in_use(core, draft);
    accounts_will_change(core, moved);
    store_changes(core, draft);
    book_release(&core->accounts.book);
    core->accounts.book = *draft;
    *draft = (struct book){ 0 };
    follow_associations(core);
    follow_qos(core);
    follow_users(&core->accounts);
    accounts_have_changed(core, moved);
    if (has_new_rights)
        charging_review(core);
}

static void count_run(struct run *run, uint32_t step)
{
    if (run->association)
        run->association->open_runs += step;
    run->qos->open_runs += step;
}

void accounts_attach(struct core *core, struct run *run, const struct job *job)
{
    if (run->keeps_accounts)
        count_run(run, (uint32_t)-1);
    run->keeps_accounts = job && !run->is_settled;
    if (!job)
        return;
    run->association = association_by_id(core, job->association_id);
    run->qos = qos_by_id(core, MAX(job->qos_id, 1));
    if (run->keeps_accounts)
        count_run(run, 1);
}

void accounts_release(struct core *core)
{
    struct accounts *accounts = &core->accounts;
    for (size_t i = 0; i < accounts->association_count; i++) {
        association_dropped(core, accounts->associations[i]);
        free(accounts->associations[i]);
    }
    for (size_t i = 0; i < accounts->qos_count; i++) {
        qos_dropped(core, accounts->qos[i]);
        free(accounts->qos[i]);
    }
    free(accounts->associations);
    free(accounts->qos);
    transactions_release(core);
    book_release(&accounts->book);
}
