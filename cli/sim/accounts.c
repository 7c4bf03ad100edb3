/* The accounts of each trial: those that the workload needs, with sacctmgr's commands applied. */
#include "cli/control/dialogue.h"
#include "cli/control/sacctmgr/sacctmgr.h"
#include "cli/sim/study.h"
#include "schemas/base/text.h"

static void supply_qos(struct edit *edit, const char *name)
{
    if (book_qos(&edit->book, name))
        return;
    ensure_qos(edit, name);
    struct association *root = book_association(&edit->book, root_account, NULL, NULL)->association;
    struct name_list allowed = names_with(NAMES_OF(root, qos), name, &edit->book.arena);
    root->qos = allowed.items;
    root->qos_count = allowed.count;
}

/* Jobs that once ran had these rights, though their owners may have left since. */
static void supply(struct edit *edit, const struct workload *workload)
{
    struct arena *arena = &edit->book.arena;
    for (size_t i = 0; i < workload->qos.count; i++)
        supply_qos(edit, lower_case_copy(arena, workload->qos.texts[i]));
    for (size_t i = 0; i < workload->members.count; i++) {
        char *member = arena_strdup(arena, workload->members.texts[i]);
        char *user = strchr(member, '\n');
        *user++ = '\0';
        const char *account = lower_case_copy(arena, member);
        ensure_account(edit, account, root_account);
        ensure_member(edit, ensure_user(edit, user), account, NULL);
    }
    book_link(&edit->book);
}

/* A dump may be of a cluster with another name. */
static int load_dumps(struct edit *edit, const struct study *study, struct error *error)
{
    struct arena *arena = &edit->book.arena;
    for (size_t i = 0; i < study->dump_count; i++) {
        const char *const words[] = { "load", arena_printf(arena, "file=%s", study->dumps[i]),
                                      arena_printf(arena, "cluster=%s", edit->state->cluster) };
        if (sacctmgr_rehearse(edit, (struct words){ words, COUNT_OF(words) }, error) < 0)
            return -1;
    }
    return 0;
}

static int apply(struct edit *edit, const char *const *commands, size_t count, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        struct words words;
        if (words_of_line(commands[i], &edit->book.arena, &words, error) < 0 ||
            sacctmgr_rehearse(edit, words, error) < 0)
            return fail_within(error, "sacctmgr %s", commands[i]);
    }
    return 0;
}

static int open_for_trial(struct study *study, struct trial *trial,
                          const struct accounts_state *live, struct error *error)
{
    struct edit *edit = &trial->accounts;
    struct accounts_state *state = ARENA_NEW(&study->arena, struct accounts_state, 1);
    if (live)
        *state = *live;
    else
        book_seed(&edit->book);
    state->cluster = trial->settings->cluster_name;
    state->tres = trial->settings->tres.names;
    state->tres_count = trial->settings->tres.count;
    if (edit_open(edit, state, error) < 0 || load_dumps(edit, study, error) < 0)
        return -1;
    supply(edit, &study->workload);
    if (apply(edit, study->commands, study->command_count, error) < 0 ||
        apply(edit, trial->commands, trial->command_count, error) < 0)
        return -1;
    struct account_rows *rows = ARENA_NEW(&study->arena, struct account_rows, 1);
    *rows = book_rows(&edit->book, NULL, NULL, &study->arena);
    trial->plan.accounts = rows;
    return 0;
}

int study_open_accounts(struct study *study, struct error *error)
{
    const struct accounts_state *live = NULL;
    if (study->has_live_accounts) {
        OWNED(client_destroy) struct client *client = client_new(NULL);
        if (!(live = client_call(client, &accounts_query_type, &(struct accounts_query){ 0 },
                                 &study->arena, error)))
            return -1;
    }
    for (struct trial *trial = study->trials; trial < study->trials + study->trial_count; trial++)
        if (open_for_trial(study, trial, live, error) < 0)
            return -1;
    return 0;
}
