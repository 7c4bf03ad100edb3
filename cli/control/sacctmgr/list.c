/* sacctmgr list, for what is in the accounts. */
#include "cli/control/sacctmgr/list.h"

#include "cli/columns/layout.h"
#include "cli/control/sacctmgr/objects.h"
#include "schemas/base/text.h"
#include "schemas/values/timestamp.h"

#include <pwd.h>
#include <stdio.h>

static int add_field(struct layout *layout, const struct attribute *attribute, const char *item,
                     struct arena *arena, struct error *error)
{
    struct column *column = ARENA_NEW(arena, struct column, 1);
    *column = (struct column){ .name = "field",
                               .heading = attribute->heading,
                               .type = &cell_text,
                               .width = attribute->width };
    if (layout_parse_report(layout, &(struct column_table){ column, 1, "list" },
                            arena_printf(arena, "field%s", item + strcspn(item, "%")), arena,
                            error) < 0)
        return fail_within(error, "%s", item);
    return 0;
}

int print_subjects(const struct sacctmgr *self, const struct specification *given,
                   const char *usual, struct subjects subjects, struct error *error)
{
    if (self->notation) {
        sacctmgr_print_document(self, entity_json_key(given->entity),
                                subjects_json(given, subjects));
        return 0;
    }
    SCOPED_LAYOUT(layout);
    size_t count;
    char *format = arena_strdup(self->arena, text_is_empty(given->format) ? usual : given->format);
    for (char *space = format; (space = strchr(space, ' '));)
        *space = ',';
    const char **items = text_split(self->arena, format, ',', &count);
    const struct attribute **fields = ARENA_NEW(self->arena, const struct attribute *, count);
    for (size_t i = 0; i < count; i++) {
        const char *name = arena_strndup(self->arena, items[i], strcspn(items[i], "%"));
        fields[i] = attribute_find(given->entity, name);
        /* A field of another entity is an empty column, which sites' aliases rely on. */
        const struct attribute *titled = fields[i] ? fields[i] : attribute_find(ENTITY_ANY, name);
        if (!titled || !titled->heading)
            return fail(error, ERROR_CODE_INVALID, "Unknown field '%s'; see sacctmgr --help", name);
        if (add_field(&layout, titled, items[i], self->arena, error) < 0)
            return -1;
    }
    if (self->layout != PADDED)
        layout_delimit(&layout, "|", self->layout == DELIMITER_AFTER_EACH);

    SCOPED_BUFFER(text);
    SCOPED_BUFFER(cell);
    if (!self->no_header)
        layout_add_headings(&layout, &text);
    if (!self->no_header && self->layout == PADDED)
        layout_add_rule(&layout, &text);
    for (size_t row = 0; row < subjects.count; row++) {
        SCOPED_ARENA(arena);
        const char **texts = ARENA_NEW(&arena, const char *, count);
        for (size_t i = 0; i < count; i++)
            texts[i] = arena_strdup(
                &arena, fields[i] ? attribute_text(&subjects.items[row], fields[i], &cell) : "");
        layout_add_texts(&layout, texts, &text);
    }
    fputs(buffer_text(&text), stdout);
    return 0;
}

/* Reads Start= and End=. Each keeps its value if it was not given. */
static int read_window(const struct specification *given, int64_t *start, int64_t *end,
                       struct error *error)
{
    if (given->start &&
        timestamp_parse(given->start, timestamp_now(), TIMESTAMP_PAST, start, error) < 0)
        return fail_within(error, "Start");
    if (given->end && timestamp_parse(given->end, timestamp_now(), TIMESTAMP_PAST, end, error) < 0)
        return fail_within(error, "End");
    return 0;
}

static int compare_on(enum shelf shelf, const struct subject *a, const struct subject *b)
{
    return strcmp(a->of[shelf] ? entry_name(a->of[shelf]) : "",
                  b->of[shelf] ? entry_name(b->of[shelf]) : "");
}

static int by_place(const struct subject *a, const struct subject *b)
{
    const struct entry *first = a->of[SHELF_ASSOCIATIONS], *second = b->of[SHELF_ASSOCIATIONS];
    return first && second ? (int)first->order - (int)second->order : 0;
}

static int by_account(const void *a, const void *b)
{
    int order = compare_on(SHELF_ACCOUNTS, a, b);
    return order ? order : by_place(a, b);
}

static int by_user(const void *a, const void *b)
{
    int order = compare_on(SHELF_USERS, a, b);
    return order ? order : by_account(a, b);
}

/* Accounts or users, in order of name: once each, or once for each of their associations. */
static struct subjects choose_owners(struct edit *edit, const struct specification *given)
{
    enum shelf owner = given->entity == ENTITY_USER ? SHELF_USERS : SHELF_ACCOUNTS;
    struct subjects all = choose_subjects(edit, given), kept = { all.items, 0 };
    qsort(all.items, all.count, sizeof *all.items, owner == SHELF_USERS ? by_user : by_account);
    if (given->options & WITH_ASSOCIATIONS)
        return all;
    for (size_t i = 0; i < all.count; i++) {
        struct entry *entry = all.items[i].of[owner];
        if (entry && (!kept.count || kept.items[kept.count - 1].of[owner] != entry))
            kept.items[kept.count++] = subject_of(edit, entry);
    }
    return kept;
}

static void keep(struct subjects *chosen, const struct specification *given, struct subject subject)
{
    if (specification_accepts(given, &subject))
        chosen->items[chosen->count++] = subject;
}

static struct subjects room_for(struct edit *edit, size_t count)
{
    return (struct subjects){ ARENA_NEW(&edit->book.arena, struct subject, count), 0 };
}

static struct subjects choose_tres(struct edit *edit, const struct specification *given)
{
    struct subjects chosen = room_for(edit, edit->tres.count);
    for (size_t i = 0; i < edit->tres.count; i++)
        keep(&chosen, given, (struct subject){ .edit = edit, .tres = edit->tres.names[i] });
    return chosen;
}

static struct subjects choose_transactions(struct edit *edit, const struct specification *given)
{
    struct subjects chosen = room_for(edit, edit->state->transactions_count);
    for (size_t i = 0; i < edit->state->transactions_count; i++) {
        const struct transaction *transaction = &edit->state->transactions[i];
        if (transaction->time >= given->since && transaction->time <= given->until)
            keep(&chosen, given, (struct subject){ .edit = edit, .transaction = transaction });
    }
    return chosen;
}

static const char *problem_of(const struct entry *entry)
{
    if (entry->shelf == SHELF_ASSOCIATIONS)
        return !entry->association->user   ? NULL
               : !entry->allowed_qos.count ? "Association has no QOS"
               : lacks_default_qos(entry)  ? "No access to the default QOS"
                                           : NULL;
    const struct passwd *login = getpwnam(entry->user->name);
    if (!login)
        return "User does not have a uid";
    if (entry->user->has_uid && entry->user->uid != login->pw_uid)
        return "User's uid has changed";
    return entry->user->default_account ? NULL : "User has no default account";
}

static struct subjects choose_problems(struct edit *edit, const struct specification *given)
{
    const struct book *book = &edit->book;
    struct subjects chosen =
        room_for(edit, book->shelves[SHELF_USERS].count + book->shelves[SHELF_ASSOCIATIONS].count);
    for (enum shelf shelf = SHELF_USERS; shelf <= SHELF_ASSOCIATIONS; shelf++)
        FOR_EACH_ENTRY (entry, book, shelf) {
            struct subject subject = subject_of(edit, entry);
            if ((subject.problem = problem_of(entry)))
                keep(&chosen, given, subject);
        }
    return chosen;
}

// clang-format off
static const struct view {
    enum entity entity;
    struct subjects (*choose)(struct edit *edit, const struct specification *given);
    const char *format, *with_associations, *with_limits;
} views[] = {
    { ENTITY_ACCOUNT, choose_owners, "Account,Description,Organization", "Cluster,ParentName,User",
      "Share,Priority,GrpJobs,GrpNodes,GrpCPUs,GrpMem,GrpSubmit,GrpWall,GrpCPUMins,MaxJobs,"
      "MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS" },
    { ENTITY_USER, choose_owners, "User,DefaultAccount,AdminLevel", "Cluster,Account,Partition",
      "Share,Priority,MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS" },
    { ENTITY_ASSOCIATION, choose_subjects, "Cluster,Account,User,Partition", NULL,
      "Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,MaxJobs,MaxTRES,"
      "MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins" },
    { ENTITY_CLUSTER, choose_clusters, "Cluster,ControlHost,ControlPort,RPC", NULL,
      "Share,GrpJobs,GrpTRES,GrpSubmit,MaxJobs,MaxTRES,MaxSubmit,MaxWall,QOS,DefaultQOS" },
    { ENTITY_QOS, choose_subjects,
      .format = "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags%40,"
      "UsageThres,UsageFactor,GrpTRES,GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,"
      "MaxTRES,MaxTRESPerNode,MaxTRESMins,MaxWall,MaxTRESPU,MaxJobsPU,MaxSubmitPU,MaxTRESPA,"
      "MaxJobsPA,MaxSubmitPA,MinTRES" },
    { ENTITY_WCKEY, choose_subjects, .format = "WCKey,Cluster,User" },
    { ENTITY_TRES, choose_tres, .format = "Type,Name,ID" },
    { ENTITY_TRANSACTION, choose_transactions, .format = "Time,Action,Actor,Where,Info" },
    { ENTITY_PROBLEM, choose_problems, .format = "Cluster,Account,User,Problem" },
};
// clang-format on

static const char *usual_format(const struct view *view, unsigned options, struct arena *arena)
{
    bool has_associations = view->with_associations && (options & WITH_ASSOCIATIONS);
    bool has_limits = view->with_limits && (has_associations || !view->with_associations) &&
                      !(options & WITHOUT_LIMITS);
    bool is_tree = view->entity == ENTITY_ASSOCIATION && (options & AS_TREE);
    return arena_printf(
        arena, "%s,%s,%s,%s,%s", is_tree ? "Cluster,Account%-20,User,Partition" : view->format,
        has_associations ? view->with_associations : "", has_limits ? view->with_limits : "",
        view->with_associations && (options & WITH_COORDINATORS) ? "Coordinators" : "",
        view->entity == ENTITY_CLUSTER && (options & WITH_FEDERATION)
            ? "Federation,ID,Features,FedState"
            : "");
}

int list_rows(struct sacctmgr *self, enum entity entity, struct words words, struct error *error)
{
    SCOPED_EDIT(edit);
    struct specification given;
    struct accounts_query query = { .transactions = entity == ENTITY_TRANSACTION,
                                    .size = entity == ENTITY_CLUSTER };
    if (fetch_accounts(self, query, &edit, error) < 0 ||
        specification_read(&edit, entity, TO_CHOOSE, words, &given, error) < 0)
        return -1;
    given.until = INT64_MAX;
    if (read_window(&given, &given.since, &given.until, error) < 0)
        return -1;
    given.options |= self->with_associations ? WITH_ASSOCIATIONS : 0;
    if (entity == ENTITY_CLUSTER && fetch_clusters(self, &edit, error) < 0)
        return -1;
    const struct view *view = views;
    while (view->entity != entity)
        view++;
    return print_subjects(self, &given, usual_format(view, given.options, self->arena),
                          view->choose(&edit, &given), error);
}
