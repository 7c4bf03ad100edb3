#include "controller/core/accounts/transactions.h"

#include "controller/core/accounts/accounts.h"
#include "controller/core/output.h"
#include "schemas/wire/wire.h"

/* They lie in a ring, in the store too. */
static size_t place_of(uint64_t number)
{
    return (number - 1) % MAX_TRANSACTIONS;
}

void transaction_restore(struct core *core, const struct transaction *transaction)
{
    struct accounts *accounts = &core->accounts;
    if (!accounts->transactions)
        accounts->transactions = xcalloc(MAX_TRANSACTIONS, sizeof(struct transaction *));
    struct transaction **slot = &accounts->transactions[place_of(transaction->number)];
    free(*slot);
    *slot = wire_clone(&transaction_type, transaction);
    accounts->last_transaction = MAX(accounts->last_transaction, transaction->number);
}

void transaction_add(struct core *core, struct transaction transaction)
{
    transaction.number = core->accounts.last_transaction + 1;
    transaction.time = wall_time(core);
    transaction_restore(core, &transaction);
    store(core, TABLE_TRANSACTIONS, place_of(transaction.number), &transaction);
}

const char *transaction_actor(struct core *core, uint32_t uid)
{
    const struct account_user *user = account_user_of(core, uid);
    return user ? arena_strdup(&core->scratch, user->name)
                : arena_printf(&core->scratch, "%u", uid);
}

enum action { ADD, MODIFY, REMOVE, ACTION_COUNT };

static enum action action_on(const struct core *core, const struct entry *entry)
{
    const struct entry *before = book_at(&core->accounts.book, entry->shelf, entry->id);
    return entry_is_deleted(entry) ? REMOVE : !before || entry_is_deleted(before) ? ADD : MODIFY;
}

void transactions_note(struct core *core, const struct book *draft, const char *actor,
                       const char *command)
{
    static const char *const verbs[ACTION_COUNT] = { "Add", "Modify", "Remove" };
    static const char *const nouns[SHELF_COUNT] = { "Accounts", "Users", "Associations", "QOS",
                                                    "WCKeys" };
    for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++)
        for (enum action action = 0; action < ACTION_COUNT; action++) {
            SCOPED_BUFFER(names);
            for (uint32_t id = 1; id <= draft->shelves[shelf].count && names.size <= MAX_NAME;
                 id++) {
                const struct entry *entry = book_at(draft, shelf, id);
                if (!entry->changed || action_on(core, entry) != action)
                    continue;
                buffer_printf(&names, "%s%s", names.size ? "," : "", entry_name(entry));
                if (shelf == SHELF_ASSOCIATIONS && entry->association->user)
                    buffer_printf(&names, ",%s", entry->association->user);
            }
            if (!names.size)
                continue;
            names.size = MIN(names.size, MAX_NAME);
            transaction_add(core, (struct transaction){
                                      .actor = actor,
                                      .action = arena_printf(&core->scratch, "%s %s", verbs[action],
                                                             nouns[shelf]),
                                      .where = buffer_text(&names),
                                      .info = command,
                                  });
        }
}

void transactions_list(struct core *core, struct accounts_state *state)
{
    uint64_t last = core->accounts.last_transaction, count = MIN(last, MAX_TRANSACTIONS);
    struct transaction *list = SCRATCH_NEW(core, struct transaction, count);
    for (uint64_t i = 0; i < count; i++)
        list[i] = *core->accounts.transactions[place_of(last - count + 1 + i)];
    state->transactions = list;
    state->transactions_count = count;
}

void transactions_release(struct core *core)
{
    for (size_t i = 0; core->accounts.transactions && i < MAX_TRANSACTIONS; i++)
        free(core->accounts.transactions[i]);
    free(core->accounts.transactions);
}
