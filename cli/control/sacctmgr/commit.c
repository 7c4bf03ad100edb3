/* An edit's way from the controller and back. */
#include "cli/command/report.h"
#include "cli/control/dialogue.h"
#include "cli/control/sacctmgr/sacctmgr.h"
#include "schemas/accounts/advice.h"
#include "schemas/accounts/check.h"
#include "schemas/base/text.h"

#include <sodium.h>
#include <stdio.h>
#include <unistd.h>

enum { SECONDS_TO_DECIDE = 30, MOST_TRIES = 200, PAUSE_US_FOR_EACH_TRY = 10000 };

int fetch_accounts(const struct sacctmgr *self, struct accounts_query query, struct edit *edit,
                   struct error *error)
{
    const struct accounts_state *state =
        client_call(self->client, &accounts_query_type, &query, &edit->book.arena, error);
    return state ? edit_open(edit, state, error) : -1;
}

bool user_commits(const struct sacctmgr *self)
{
    if (self->immediate)
        return true;
    say("Would you like to commit changes? (You have %d seconds to decide)", SECONDS_TO_DECIDE);
    if (ask_yes_or_no("(N/y): ", SECONDS_TO_DECIDE * 1000))
        return true;
    say(" Changes Discarded");
    return false;
}

static bool is_empty(const struct accounts_change *change)
{
    const struct account_rows *rows = change->rows;
    return !rows->accounts_count && !rows->users_count && !rows->associations_count &&
           !rows->qos_count && !rows->wckeys_count && !change->reset_associations_count &&
           !change->reset_qos_count;
}

/* Scripts set a policy up step by step, so what is minor is only a line of the report. */
static void take_advice(struct edit *edit)
{
    struct arena *arena = &edit->book.arena;
    if (!edit->state->enforcement)
        return;
    struct advice_list list =
        book_advice(&edit->book, edit->state->enforcement, entry_has_changed, arena);
    for (const struct advice *advice = list.items; advice < list.items + list.count; advice++)
        if (advice->is_minor)
            edit_say(edit, " Warning: %s", advice->text);
        else
            edit->warnings = names_with(edit->warnings, advice->text, arena);
    free(list.items);
}

static void warn(const struct edit *edit)
{
    for (size_t i = 0; i < edit->warnings.count; i++)
        report_warning("%s", edit->warnings.items[i]);
}

static void tell(const struct sacctmgr *self, struct edit *edit, const struct account_rows *rows)
{
    for (size_t i = 0; i < rows->users_count; i++)
        if (!rows->users[i].has_uid && !rows->users[i].deleted)
            report_warning("There is no uid for user '%s' on this host", rows->users[i].name);
    warn(edit);
    if (!self->quiet || !self->immediate)
        fputs(buffer_text(&edit->report), stdout);
}

/* `agreed` is the report to which the user has said yes. */
static int try_edit(const struct sacctmgr *self, editor *make, const void *context,
                    struct buffer *agreed, struct error *error)
{
    SCOPED_EDIT(edit);
    if (fetch_accounts(self, (struct accounts_query){ .to_change = true }, &edit, error) < 0 ||
        make(&edit, context, error) < 0)
        return -1;
    struct accounts_change change = edit_changes(&edit);
    change.command = self->command;
    if (is_empty(&change)) {
        warn(&edit);
        say("%s", edit.nothing);
        return 1;
    }
    take_advice(&edit);
    if (!self->immediate &&
        (!agreed->size || !text_equal(buffer_text(agreed), buffer_text(&edit.report)))) {
        change.dry_run = true;
        if (!client_call(self->client, &accounts_change_type, &change, &edit.book.arena, error))
            return -1;
        tell(self, &edit, change.rows);
        if (!user_commits(self))
            return 0;
        agreed->size = 0;
        buffer_add_text(agreed, buffer_text(&edit.report));
        change.dry_run = false;
    }
    if (!client_call(self->client, &accounts_change_type, &change, &edit.book.arena, error))
        return -1;
    if (self->immediate)
        tell(self, &edit, change.rows);
    return 0;
}

static int rehearse_edit(struct edit *edit, editor *make, const void *context, struct error *error)
{
    edit->report.size = 0;
    edit->warnings = (struct name_list){ 0 };
    for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++)
        FOR_EACH_ENTRY (entry, &edit->book, shelf)
            entry->changed = false;
    if (make(edit, context, error) < 0)
        return -1;
    for (size_t i = 0; i < edit->warnings.count; i++)
        report_warning("%s", edit->warnings.items[i]);
    if (!edit->report.size)
        report_warning("sacctmgr:%s", edit->nothing);
    book_link(&edit->book);
    return book_check(&edit->book, error);
}

int commit_edit(const struct sacctmgr *self, editor *make, const void *context, struct error *error)
{
    if (self->rehearsal)
        return rehearse_edit(self->rehearsal, make, context, error);
    SCOPED_BUFFER(agreed);
    for (uint32_t tries = 1;; tries++) {
        int status = try_edit(self, make, context, &agreed, error);
        if (status >= 0 || error->code != ERROR_CODE_STALE || tries == MOST_TRIES)
            return status;
        usleep(randombytes_uniform(tries * PAUSE_US_FOR_EACH_TRY));
    }
}

struct order {
    edit_verb *verb;
    enum entity entity;
    struct words words;
};

static int follow_order(struct edit *edit, const void *context, struct error *error)
{
    const struct order *order = context;
    return order->verb(edit, order->entity, order->words, error);
}

int add_rows(struct sacctmgr *self, enum entity entity, struct words words, struct error *error)
{
    return commit_edit(self, follow_order, &(struct order){ edit_add, entity, words }, error);
}

int modify_rows(struct sacctmgr *self, enum entity entity, struct words words, struct error *error)
{
    return commit_edit(self, follow_order, &(struct order){ edit_modify, entity, words }, error);
}

int delete_rows(struct sacctmgr *self, enum entity entity, struct words words, struct error *error)
{
    return commit_edit(self, follow_order, &(struct order){ edit_delete, entity, words }, error);
}
