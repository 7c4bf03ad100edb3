/* scontrol show assoc_mgr: each limit, with what counts against it in brackets. */
#include "cli/columns/cell.h"
#include "cli/control/dialogue.h"
#include "cli/control/lookup.h"
#include "cli/control/sacctmgr/edit.h"
#include "cli/control/sacctmgr/objects.h"
#include "cli/control/scontrol/record.h"
#include "cli/control/scontrol/scontrol.h"
#include "cli/status/json.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

enum { ASSOCIATIONS_IN_A_QUERY = 256 };

struct overview {
    struct scontrol *self;
    const char *users, *accounts, *qos, *flags; /* lists in lower case, or NULL for all */
    struct edit edit;
    const struct share_row **shares; /* by the association's id */
    json_t *sections, *section;      /* for --json: all, and the list that is being filled */
};

/* The record that is being printed. */
struct sheet {
    struct record record;
    const struct tres_catalog *tres;
    struct limit_list limits;
    const struct limit_use *use;
};

static bool is_among(const char *list, const char *name, struct arena *arena)
{
    return !list || text_list_has(list, lower_case(name, arena));
}

static void next_line(struct sheet *sheet, int indent)
{
    static const char *const breaks[] = { "\n    ", "\n      ", "\n        " };
    sheet->record.separator = sheet->record.one_line ? " " : breaks[indent];
}

static void end_sheet(struct sheet *sheet)
{
    puts(buffer_text(&sheet->record.text));
    buffer_release(&sheet->record.text);
}

static bool add_value(const struct sheet *sheet, enum limit_kind kind, const char *tres,
                      const char *if_unset, struct buffer *out)
{
    const struct limit *limit = limit_find(sheet->limits, kind, tres);
    if (limit)
        buffer_add_number(out, limit->value);
    else
        buffer_add_text(out, if_unset);
    return limit;
}

static void add_plain(struct sheet *sheet, const char *key, enum limit_kind kind)
{
    add_value(sheet, kind, NULL, "", record_key(&sheet->record, key));
}

/* With `if_unset` empty, the count is left out too when there is no limit. */
static void add_count(struct sheet *sheet, const char *key, enum limit_kind kind, uint64_t used,
                      const char *if_unset)
{
    struct buffer *out = record_key(&sheet->record, key);
    if (add_value(sheet, kind, NULL, if_unset, out) || *if_unset)
        buffer_printf(out, "(%" PRIu64 ")", used);
}

/* On a line of its own. Without `used`, only the limits that are set. */
static void add_tres(struct sheet *sheet, int indent, const char *key, enum limit_kind kind,
                     const uint64_t *used, size_t used_count)
{
    next_line(sheet, indent);
    struct buffer *out = record_key(&sheet->record, key);
    size_t start = out->size;
    for (size_t i = 0; i < sheet->tres->count; i++) {
        const char *name = sheet->tres->names[i];
        if (!used && !limit_find(sheet->limits, kind, name))
            continue;
        buffer_add_text(out, out->size > start ? "," : "");
        text_add_printable(out, name);
        buffer_add_char(out, '=');
        add_value(sheet, kind, name, "N", out);
        if (used)
            buffer_printf(out, "(%" PRIu64 ")", i < used_count ? used[i] : 0);
    }
}

static void add_group_limits(struct sheet *sheet, bool of_qos)
{
    const struct limit_use *now = sheet->use;
    next_line(sheet, 0);
    add_count(sheet, "GrpJobs", LIMIT_KIND_GRP_JOBS, now->running, "N");
    add_count(sheet, "GrpJobsAccrue", LIMIT_KIND_GRP_JOBS_ACCRUE, now->accruing, "N");
    if (!of_qos)
        next_line(sheet, 0);
    add_count(sheet, "GrpSubmitJobs", LIMIT_KIND_GRP_SUBMIT_JOBS, now->submitted, "N");
    add_value(sheet, LIMIT_KIND_GRP_WALL, NULL, "N", record_key(&sheet->record, "GrpWall"));
    buffer_printf(&sheet->record.text, "(%.2f)", now->wall_minutes);
    add_tres(sheet, 0, "GrpTRES", LIMIT_KIND_GRP_TRES, now->held, now->held_count);
    add_tres(sheet, 0, "GrpTRESMins", LIMIT_KIND_GRP_TRES_MINS, now->minutes, now->minutes_count);
    add_tres(sheet, 0, "GrpTRESRunMins", LIMIT_KIND_GRP_TRES_RUN_MINS, now->run_minutes,
             now->run_minutes_count);
    next_line(sheet, 0);
}

static void add_job_limits(struct sheet *sheet)
{
    add_plain(sheet, "MaxWallPJ", LIMIT_KIND_MAX_WALL);
    add_tres(sheet, 0, "MaxTRESPJ", LIMIT_KIND_MAX_TRES, NULL, 0);
    add_tres(sheet, 0, "MaxTRESPN", LIMIT_KIND_MAX_TRES_PER_NODE, NULL, 0);
    add_tres(sheet, 0, "MaxTRESMinsPJ", LIMIT_KIND_MAX_TRES_MINS, NULL, 0);
    next_line(sheet, 0);
    add_plain(sheet, "MinPrioThresh", LIMIT_KIND_MIN_PRIO_THRESHOLD);
}

static void begin_section(struct overview *overview, const char *title, enum entity entity)
{
    if (overview->sections)
        json_object_set_new(overview->sections, entity_json_key(entity),
                            overview->section = json_array());
    else
        printf(overview->self->one_line ? "%s\n" : "\n%s\n\n", title);
}

/* As sacctmgr has it. The section owns what is returned. */
static json_t *add_object(struct overview *overview, enum entity entity, struct entry *entry)
{
    struct subject subject = subject_of(&overview->edit, entry);
    json_t *object = subject_json(entity, &subject);
    json_array_append_new(overview->section, object);
    return object;
}

static json_t *each_tres_json(const struct overview *overview, const uint64_t *amounts,
                              size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count && i < overview->edit.tres.count; i++)
        json_array_append_new(list, amount_json(overview->edit.tres.names[i], amounts[i]));
    return list;
}

static json_t *use_json(const struct overview *overview, const struct limit_use *use)
{
    json_t *object = json_pack("{so so so so}", "running", json_count(use->running), "accruing",
                               json_count(use->accruing), "submitted", json_count(use->submitted),
                               "tres", each_tres_json(overview, use->held, use->held_count));
    if (use->user || use->account)
        json_object_set_new(object, use->user ? "user" : "account",
                            json_text(use->user ? use->user : use->account));
    else
        json_object_update_new(
            object,
            json_pack("{sf sf so so}", "raw", use->raw_usage, "wall_minutes", use->wall_minutes,
                      "tres_mins", each_tres_json(overview, use->minutes, use->minutes_count),
                      "tres_run_mins",
                      each_tres_json(overview, use->run_minutes, use->run_minutes_count)));
    return object;
}

static void add_association(struct overview *overview, struct entry *entry,
                            const struct limit_use *use)
{
    const struct share_row *share = overview->shares[entry->id];
    json_t *object = add_object(overview, ENTITY_ASSOCIATION, entry);
    json_object_set_new(object, "usage", use_json(overview, use));
    json_object_set_new(object, "fairshare",
                        share ? json_pack("{sf sf sf sf}", "shares", share->shares, "usage",
                                          share->usage, "effective_usage", share->effective_usage,
                                          "factor", share->factor)
                              : json_null());
}

static void add_qos(struct overview *overview, struct entry *entry,
                    const struct limit_use_list *list)
{
    json_t *usage = use_json(overview, list->uses), *users = json_array(), *accounts = json_array();
    for (size_t i = 1; i < list->uses_count; i++)
        json_array_append_new(list->uses[i].user ? users : accounts,
                              use_json(overview, &list->uses[i]));
    json_object_update_new(usage, json_pack("{so so}", "accounts", accounts, "users", users));
    json_object_set_new(add_object(overview, ENTITY_QOS, entry), "usage", usage);
}

static const char *with_uid(const struct overview *overview, const struct entry *user)
{
    return user ? arena_printf(overview->self->arena, "%s(%u)", user->user->name,
                               user->user->has_uid ? user->user->uid : INFINITE32 - 1)
                : "";
}

static int show_users(struct overview *overview, struct error *error)
{
    begin_section(overview, "User Records", ENTITY_USER);
    FOR_EACH_ENTRY (entry, &overview->edit.book, SHELF_USERS) {
        const struct account_user *user = entry->user;
        if (!is_among(overview->users, user->name, overview->self->arena))
            continue;
        if (overview->sections)
            json_object_set_new(add_object(overview, ENTITY_USER, entry), "uid",
                                user->has_uid ? json_integer(user->uid) : json_null());
        else
            say("UserName=%s DefAccount=%s DefWckey=%s AdminLevel=%s", with_uid(overview, entry),
                text_or_null(user->default_account), text_or_null(user->default_wckey),
                wire_enum_label(&admin_level_enum, user->admin_level));
    }
    return 0;
}

static uint64_t shares_at_level(const struct entry *entry)
{
    uint64_t sum = 0;
    for (const struct entry *at = entry->parent ? entry->parent->children : entry; at;
         at = at->next)
        sum += at->association->shares == SHARES_PARENT ? 0 : at->association->shares;
    return sum;
}

static void show_association(const struct overview *overview, const struct entry *entry,
                             const struct limit_use *use)
{
    const struct association *own = entry->association;
    const struct entry *user = book_user(&overview->edit.book, own->user);
    const struct share_row *share =
        overview->shares[entry->id] ? overview->shares[entry->id] : &(struct share_row){ 0 };
    struct sheet sheet = { record_begin(overview->self->one_line), &overview->edit.tres,
                           entry->limits, use };
    record_add(&sheet.record, "ClusterName=%s Account=%s UserName=%s Partition=%s",
               overview->edit.state->cluster, own->account, with_uid(overview, user),
               text_or(own->partition, ""));
    add_value(&sheet, LIMIT_KIND_PRIORITY, NULL, "0", record_key(&sheet.record, "Priority"));
    record_add(&sheet.record, "ID=%u", own->id);
    next_line(&sheet, 0);
    record_add(&sheet.record, "SharesRaw/Norm/Level/Factor=%u/%.2f/%" PRIu64 "/%.2f", own->shares,
               share->shares, shares_at_level(entry), share->factor);
    next_line(&sheet, 0);
    record_add(&sheet.record, "UsageRaw/Norm/Efctv=%.2f/%.2f/%.2f", use->raw_usage, share->usage,
               share->effective_usage);
    next_line(&sheet, 0);
    record_add(&sheet.record, "ParentAccount=%s Lft=%u DefAssoc=%s",
               own->parent && entry->parent
                   ? arena_printf(overview->self->arena, "%s(%u)", own->parent, entry->parent->id)
                   : "",
               entry_left(entry),
               user && text_equal(user->user->default_account, own->account) ? "Yes" : "No");
    add_group_limits(&sheet, false);
    add_count(&sheet, "MaxJobs", LIMIT_KIND_MAX_JOBS, use->running, "");
    add_count(&sheet, "MaxJobsAccrue", LIMIT_KIND_MAX_JOBS_ACCRUE, use->accruing, "");
    add_count(&sheet, "MaxSubmitJobs", LIMIT_KIND_MAX_SUBMIT_JOBS, use->submitted, "");
    add_job_limits(&sheet);
    end_sheet(&sheet);
}

static int fetch_shares(struct overview *overview, struct error *error)
{
    struct scontrol *self = overview->self;
    size_t count = overview->edit.book.shelves[SHELF_ASSOCIATIONS].count;
    overview->shares = ARENA_NEW(self->arena, const struct share_row *, count + 1);
    struct share_query query = { 0 };
    do {
        const struct share_page *page =
            client_call(self->client, &share_query_type, &query, self->arena, error);
        if (!page)
            return -1;
        for (size_t i = 0; i < page->rows_count; i++)
            if (page->rows[i].id <= count)
                overview->shares[page->rows[i].id] = &page->rows[i];
        query.from_id = page->next;
    } while (query.from_id);
    return 0;
}

static int show_associations(struct overview *overview, struct error *error)
{
    struct scontrol *self = overview->self;
    const struct book *book = &overview->edit.book;
    if (fetch_shares(overview, error) < 0)
        return -1;
    begin_section(overview, "Association Records", ENTITY_ASSOCIATION);
    const struct entry *root = book_association(book, root_account, NULL, NULL), *at = root;
    while (at) {
        SCOPED_ARENA(arena);
        uint32_t ids[ASSOCIATIONS_IN_A_QUERY];
        struct limit_use_query query = { .associations = ids };
        for (; at && query.associations_count < COUNT_OF(ids); at = entry_next(at, root))
            if (is_among(overview->accounts, at->association->account, &arena) &&
                (!at->association->user ||
                 is_among(overview->users, at->association->user, &arena)))
                ids[query.associations_count++] = at->id;
        const struct limit_use_list *list =
            client_call(self->client, &limit_use_query_type, &query, &arena, error);
        if (!list)
            return -1;
        for (size_t i = 0; i < list->uses_count; i++) {
            struct entry *entry = book_at(book, SHELF_ASSOCIATIONS, list->uses[i].id);
            if (overview->sections)
                add_association(overview, entry, &list->uses[i]);
            else
                show_association(overview, entry, &list->uses[i]);
        }
    }
    return 0;
}

static const struct side {
    const char *title, *none, *keys[4];
    enum limit_kind jobs, accruing, submitted, tres;
} of_accounts = { "Account Limits",
                  "No Accounts",
                  { "MaxJobsPA", "MaxJobsAccruePA", "MaxSubmitJobsPA", "MaxTRESPA" },
                  LIMIT_KIND_MAX_JOBS_PER_ACCOUNT,
                  LIMIT_KIND_MAX_JOBS_ACCRUE_PER_ACCOUNT,
                  LIMIT_KIND_MAX_SUBMIT_JOBS_PER_ACCOUNT,
                  LIMIT_KIND_MAX_TRES_PER_ACCOUNT },
  of_users = { "User Limits",
               "No Users",
               { "MaxJobsPU", "MaxJobsAccruePU", "MaxSubmitJobsPU", "MaxTRESPU" },
               LIMIT_KIND_MAX_JOBS,
               LIMIT_KIND_MAX_JOBS_ACCRUE,
               LIMIT_KIND_MAX_SUBMIT_JOBS,
               LIMIT_KIND_MAX_TRES_PER_USER };

static void add_side(struct sheet *sheet, const struct side *side,
                     const struct limit_use_list *list)
{
    bool has_any = false;
    next_line(sheet, 0);
    record_add(&sheet->record, "%s", side->title);
    for (const struct limit_use *part = list->uses; part < list->uses + list->uses_count; part++) {
        const char *name = side == &of_users ? part->user : part->account;
        if (!name)
            continue;
        has_any = true;
        next_line(sheet, 1);
        record_add(&sheet->record, "%s", name);
        next_line(sheet, 2);
        add_count(sheet, side->keys[0], side->jobs, part->running, "N");
        add_count(sheet, side->keys[1], side->accruing, part->accruing, "N");
        add_count(sheet, side->keys[2], side->submitted, part->submitted, "N");
        add_tres(sheet, 2, side->keys[3], side->tres, part->held, part->held_count);
    }
    if (!has_any) {
        next_line(sheet, 2);
        record_add(&sheet->record, "%s", side->none);
    }
}

static void show_one_qos(const struct overview *overview, const struct qos *qos,
                         const struct limit_use_list *list)
{
    struct sheet sheet = { record_begin(overview->self->one_line), &overview->edit.tres,
                           LIMITS_OF(qos), list->uses };
    record_add(&sheet.record, "QOS=%s(%u)", qos->name, qos->id);
    next_line(&sheet, 0);
    record_add(&sheet.record, "UsageRaw=%f", sheet.use->raw_usage);
    add_group_limits(&sheet, true);
    add_job_limits(&sheet);
    add_tres(&sheet, 0, "MinTRESPJ", LIMIT_KIND_MIN_TRES, NULL, 0);
    next_line(&sheet, 0);
    struct buffer *out = record_key(&sheet.record, "PreemptMode");
    buffer_printf(out, "%s%s", qos->preempt_gang ? "GANG," : "",
                  qos->preempt_within ? "WITHIN," : "");
    for (const char *at =
             qos->preempt_mode ? wire_enum_label(&qos_preempt_mode_enum, qos->preempt_mode) : "off";
         *at; at++)
        buffer_add_char(out, (char)toupper((unsigned char)*at));
    next_line(&sheet, 0);
    add_value(&sheet, LIMIT_KIND_PRIORITY, NULL, "0", record_key(&sheet.record, "Priority"));
    add_side(&sheet, &of_accounts, list);
    add_side(&sheet, &of_users, list);
    end_sheet(&sheet);
}

static int show_qos(struct overview *overview, struct error *error)
{
    begin_section(overview, "QOS Records", ENTITY_QOS);
    FOR_EACH_ENTRY (entry, &overview->edit.book, SHELF_QOS) {
        SCOPED_ARENA(arena);
        if (!is_among(overview->qos, entry->qos->name, &arena))
            continue;
        const struct limit_use_list *list =
            client_call(overview->self->client, &limit_use_query_type,
                        &(struct limit_use_query){ .qos = entry->id }, &arena, error);
        if (!list)
            return -1;
        if (list->uses_count && overview->sections)
            add_qos(overview, entry, list);
        else if (list->uses_count)
            show_one_qos(overview, entry->qos, list);
    }
    return 0;
}

static const struct section {
    struct keyword keyword;
    int (*show)(struct overview *overview, struct error *error);
} sections[] = { { { "users", 1 }, show_users },
                 { { "associations", 1 }, show_associations },
                 { { "qos", 1 }, show_qos } };

static int read_filters(struct overview *overview, struct words words, bool *wanted,
                        struct error *error)
{
    static const struct filter {
        struct keyword keyword;
        size_t offset;
    } filters[] = { { { "users", 1 }, offsetof(struct overview, users) },
                    { { "accounts", 1 }, offsetof(struct overview, accounts) },
                    { { "qos", 1 }, offsetof(struct overview, qos) },
                    { { "flags", 1 }, offsetof(struct overview, flags) } };
    struct arena *arena = overview->self->arena;
    for (const char *word; (word = words_take(&words));) {
        struct assignment given = assignment_of(word, arena);
        const struct filter *filter = given.value ? KEYWORD_FIND(filters, given.key) : NULL;
        if (!filter)
            return fail(error, ERROR_CODE_INVALID,
                        "invalid entity:%s for keyword:show assoc_mgr; give users=, accounts=, "
                        "qos= or flags=",
                        word);
        *(const char **)((char *)overview + filter->offset) = lower_case(given.value, arena);
    }
    for (const char **flag =
             text_split(arena, text_or(overview->flags, "users,assoc,qos"), ',', &(size_t){ 0 });
         *flag; flag++) {
        const struct section *section = KEYWORD_FIND(sections, *flag);
        if (!section)
            return fail(error, ERROR_CODE_INVALID,
                        "invalid flag '%s'; choose from users, assoc and qos", *flag);
        wanted[section - sections] = true;
    }
    return 0;
}

static void overview_release(struct overview *overview)
{
    edit_release(&overview->edit);
    json_decref(overview->sections);
}

int show_assoc_mgr(struct scontrol *self, struct words words, struct error *error)
{
    OWNED(overview_release) struct overview overview = { .self = self };
    bool wanted[COUNT_OF(sections)] = { 0 };
    if (read_filters(&overview, words, wanted, error) < 0)
        return -1;
    const struct accounts_state *state = client_call(
        self->client, &accounts_query_type, &(struct accounts_query){ 0 }, self->arena, error);
    if (!state || edit_open(&overview.edit, state, error) < 0)
        return -1;
    if (self->notation)
        overview.sections = json_object();
    else
        puts("Current Association Manager state");
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (wanted[i] && sections[i].show(&overview, error) < 0)
            return -1;
    if (self->notation)
        document_print(self->notation, "assoc_mgr", json_incref(overview.sections), state->cluster);
    return 0;
}
