#include "schemas/accounts/book.h"

#include "schemas/base/text.h"
#include "schemas/wire/layout.h"
#include "schemas/wire/wire.h"

const char root_account[] = "root", root_user[] = "root", normal_qos[] = "normal";

enum { MOST_NAMES = 3 };

#define SHELF(record, list, most, ...)                                                    \
    {                                                                                     \
        &record##_type, offsetof(struct account_rows, list), offsetof(struct record, id), \
            offsetof(struct record, deleted), most,                                       \
        {                                                                                 \
            __VA_ARGS__                                                                   \
        }                                                                                 \
    }
#define NAME(record, field) (offsetof(struct record, field) + 1)

static const struct {
    const struct wire_type *type;
    size_t list, id, deleted;
    uint32_t most;
    size_t names[MOST_NAMES]; /* the fields that identify a row, at one past their offsets */
} shelves[SHELF_COUNT] = {
    [SHELF_ACCOUNTS] = SHELF(account, accounts, MAX_ACCOUNT_ROWS, NAME(account, name)),
    [SHELF_USERS] = SHELF(account_user, users, MAX_ACCOUNT_ROWS, NAME(account_user, name)),
    [SHELF_ASSOCIATIONS] =
        SHELF(association, associations, MAX_ACCOUNT_ROWS, NAME(association, account),
              NAME(association, user), NAME(association, partition)),
    [SHELF_QOS] = SHELF(qos, qos, MAX_QOS, NAME(qos, name)),
    [SHELF_WCKEYS] = SHELF(wckey, wckeys, MAX_ACCOUNT_ROWS, NAME(wckey, name), NAME(wckey, user)),
};

static uint32_t id_of(enum shelf shelf, const void *record)
{
    uint32_t id;
    memcpy(&id, (const char *)record + shelves[shelf].id, sizeof id);
    return id;
}

bool entry_is_deleted(const struct entry *entry)
{
    return *((const bool *)entry->record + shelves[entry->shelf].deleted);
}

const char *entry_name(const struct entry *entry)
{
    return wire_pointer_at((const char *)entry->record + shelves[entry->shelf].names[0] - 1);
}

void book_delete(struct entry *entry)
{
    *((bool *)entry->record + shelves[entry->shelf].deleted) = true;
    entry->changed = true;
}

/* Each name ends in its NUL, which none can hold. */
static void add_key(struct buffer *key, enum shelf shelf, const void *record)
{
    for (size_t i = 0; i < MOST_NAMES && shelves[shelf].names[i]; i++) {
        const char *name = wire_pointer_at((const char *)record + shelves[shelf].names[i] - 1);
        buffer_add_text(key, name ? name : "");
        buffer_add_char(key, '\0');
    }
}

struct entry *book_find_even_deleted(const struct book *book, enum shelf shelf, const void *record)
{
    SCOPED_BUFFER(key);
    add_key(&key, shelf, record);
    struct entry *entry;
    HASH_FIND(hh, book->shelves[shelf].by_name, key.data, key.size, entry);
    return entry;
}

struct entry *book_find_row(const struct book *book, enum shelf shelf, const void *record)
{
    struct entry *entry = book_find_even_deleted(book, shelf, record);
    return entry && !entry_is_deleted(entry) ? entry : NULL;
}

static void unindex(struct book *book, struct entry *entry)
{
    if (entry->hh.tbl)
        HASH_DELETE(hh, book->shelves[entry->shelf].by_name, entry);
    entry->hh.tbl = NULL;
}

/* A renamed user can have the name of a deleted one, which then gives way. */
static void index_by_name(struct book *book, struct entry *entry)
{
    struct entry *namesake = book_find_even_deleted(book, entry->shelf, entry->record);
    if (namesake && (entry_is_deleted(entry) || !entry_is_deleted(namesake)))
        return;
    if (namesake)
        unindex(book, namesake);
    SCOPED_BUFFER(key);
    add_key(&key, entry->shelf, entry->record);
    struct bytes kept = arena_bytes(&book->arena, buffer_bytes(&key));
    HASH_ADD_KEYPTR(hh, book->shelves[entry->shelf].by_name, kept.data, kept.size, entry);
}

static struct entry *put_as(struct book *book, enum shelf shelf, const void *record, uint32_t id)
{
    while (book->shelves[shelf].count < id)
        APPEND(book->shelves[shelf].by_id, book->shelves[shelf].count, NULL);
    struct entry **slot = &book->shelves[shelf].by_id[id - 1];
    if (!*slot)
        *slot = ARENA_NEW(&book->arena, struct entry, 1);
    struct entry *entry = *slot;
    void *copy = wire_clone(shelves[shelf].type, record);
    memcpy((char *)copy + shelves[shelf].id, &id, sizeof id);
    unindex(book, entry);
    free(entry->record);
    *entry = (struct entry){ .record = copy, .shelf = shelf, .id = id };
    index_by_name(book, entry);
    return entry;
}

struct entry *book_put(struct book *book, enum shelf shelf, const void *record)
{
    return put_as(book, shelf, record, id_of(shelf, record));
}

struct entry *book_add(struct book *book, enum shelf shelf, const void *record)
{
    const struct entry *earlier = book_find_even_deleted(book, shelf, record);
    struct entry *entry = put_as(book, shelf, record,
                                 earlier ? earlier->id : (uint32_t)book->shelves[shelf].count + 1);
    entry->changed = true;
    return entry;
}

int book_put_rows(struct book *book, const struct account_rows *rows, bool are_changes,
                  struct error *error)
{
    for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++) {
        const struct wire_type *type = shelves[shelf].type;
        struct wire_list list = wire_list_at((const char *)rows + shelves[shelf].list);
        for (size_t i = 0; i < list.count; i++) {
            const void *record = (const char *)list.items + i * type->size;
            uint32_t id = id_of(shelf, record);
            if (id > shelves[shelf].most)
                return fail(error, ERROR_CODE_INVALID, "a cluster may have %u rows of kind %s",
                            shelves[shelf].most, type->name);
            if (!id || (are_changes && id > book->shelves[shelf].count + 1))
                return fail(error, ERROR_CODE_INVALID, "the next id for kind %s is %zu, not %u",
                            type->name, book->shelves[shelf].count + 1, id);
            book_put(book, shelf, record)->changed = are_changes;
        }
    }
    return 0;
}

bool entry_has_changed(const struct entry *entry, const void *context)
{
    return entry->changed;
}

struct account_rows book_rows(const struct book *book, entry_test *wanted, const void *context,
                              struct arena *arena)
{
    struct account_rows rows = { 0 };
    for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++) {
        size_t size = shelves[shelf].type->size;
        char *items = arena_alloc(arena, book->shelves[shelf].count, size);
        struct wire_list list = { items, 0 };
        for (size_t i = 0; i < book->shelves[shelf].count; i++) {
            const struct entry *entry = book->shelves[shelf].by_id[i];
            if (entry && (!wanted || wanted(entry, context)))
                memcpy(items + size * list.count++, entry->record, size);
        }
        memcpy((char *)&rows + shelves[shelf].list, &list, sizeof list);
    }
    return rows;
}

struct entry *book_at(const struct book *book, enum shelf shelf, uint32_t id)
{
    return id && id <= book->shelves[shelf].count ? book->shelves[shelf].by_id[id - 1] : NULL;
}

struct entry *book_after(const struct book *book, enum shelf shelf, uint32_t id)
{
    while (++id <= book->shelves[shelf].count) {
        struct entry *entry = book_at(book, shelf, id);
        if (entry && !entry_is_deleted(entry))
            return entry;
    }
    return NULL;
}

void book_seed(struct book *book)
{
    const char *const usual[] = { normal_qos };
    if (!book_qos(book, normal_qos))
        book_add(book, SHELF_QOS,
                 &(struct qos){
                     .name = normal_qos, .description = "Normal QOS default", .usage_factor = 1 });
    book_add(book, SHELF_ACCOUNTS,
             &(struct account){ .name = root_account,
                                .description = "default root account",
                                .organization = root_account });
    book_add(book, SHELF_USERS,
             &(struct account_user){ .name = root_user,
                                     .admin_level = ADMIN_LEVEL_ADMIN,
                                     .default_account = root_account,
                                     .has_uid = true });
    book_add(book, SHELF_ASSOCIATIONS,
             &(struct association){
                 .account = root_account, .shares = 1, .qos = usual, .qos_count = 1 });
    book_add(book, SHELF_ASSOCIATIONS,
             &(struct association){ .account = root_account, .user = root_user, .shares = 1 });
}

void book_release(struct book *book)
{
    for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++) {
        HASH_CLEAR(hh, book->shelves[shelf].by_name);
        for (size_t i = 0; i < book->shelves[shelf].count; i++)
            if (book->shelves[shelf].by_id[i])
                free(book->shelves[shelf].by_id[i]->record);
        free(book->shelves[shelf].by_id);
    }
    arena_release(&book->arena);
    *book = (struct book){ 0 };
}

struct entry *book_account(const struct book *book, const char *name)
{
    return book_find_row(book, SHELF_ACCOUNTS, &(struct account){ .name = name });
}

struct entry *book_user(const struct book *book, const char *name)
{
    return book_find_row(book, SHELF_USERS, &(struct account_user){ .name = name });
}

struct entry *book_qos(const struct book *book, const char *name)
{
    return book_find_row(book, SHELF_QOS, &(struct qos){ .name = name });
}

struct entry *book_wckey(const struct book *book, const char *name, const char *user)
{
    return book_find_row(book, SHELF_WCKEYS, &(struct wckey){ .name = name, .user = user });
}

struct entry *book_association(const struct book *book, const char *account, const char *user,
                               const char *partition)
{
    return book_find_row(
        book, SHELF_ASSOCIATIONS,
        &(struct association){ .account = account, .user = user, .partition = partition });
}
