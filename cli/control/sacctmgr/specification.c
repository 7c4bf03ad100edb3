#include "cli/control/sacctmgr/specification.h"

#include "cli/control/lookup.h"
#include "schemas/base/text.h"

static const struct option_word {
    struct keyword keyword;
    enum option option;
} option_words[] = {
    { { "WithAssociations", 5 }, WITH_ASSOCIATIONS },
    { { "WithCoordinators", 5 }, WITH_COORDINATORS },
    { { "WithDeleted", 5 }, WITH_DELETED },
    { { "WithSubAccounts", 5 }, WITH_SUB_ACCOUNTS },
    { { "WithRawQOSLevel", 5 }, WITH_RAW_QOS },
    { { "WithFed", 5 }, WITH_FEDERATION },
    { { "WOLimits", 3 }, WITHOUT_LIMITS },
    { { "WOPLimits", 4 }, WITHOUT_PARENT_LIMITS },
    { { "WOPInfo", 4 }, WITHOUT_PARENT },
    { { "OnlyDefaults", 5 }, ONLY_DEFAULTS },
    { { "Tree", 4 }, AS_TREE },
};

/* Scripts often quote a value twice, once for the shell and once for sacctmgr. */
const char *unquoted(const char *text, struct arena *arena)
{
    size_t length = strlen(text);
    if (length >= 2 && (text[0] == '"' || text[0] == '\'') && text[length - 1] == text[0])
        return arena_strndup(arena, text + 1, length - 2);
    return text;
}

static const char **text_for(struct specification *out, const char *key)
{
    bool is_timed = out->entity == ENTITY_TRANSACTION;
    return keyword_matches(&(struct keyword){ "Format", 2 }, key)                  ? &out->format
           : is_timed && keyword_matches(&(struct keyword){ "StartTime", 1 }, key) ? &out->start
           : is_timed && keyword_matches(&(struct keyword){ "EndTime", 1 }, key)   ? &out->end
                                                                                   : NULL;
}

/* Names that are given apart are as one list. */
static void add_clause(struct clauses *clauses, struct clause clause, bool joins,
                       struct arena *arena)
{
    for (struct clause *earlier = clauses->items;
         joins && earlier < clauses->items + clauses->count; earlier++)
        if (clause.attribute->naming && earlier->attribute->naming == clause.attribute->naming) {
            earlier->value = arena_printf(arena, "%s,%s", earlier->value, clause.value);
            return;
        }
    clauses->items[clauses->count++] = clause;
}

int specification_read(struct edit *edit, enum entity entity, enum purpose_of_words purpose,
                       struct words words, struct specification *out, struct error *error)
{
    struct arena *arena = &edit->book.arena;
    *out = (struct specification){ .entity = entity,
                                   .where.items = ARENA_NEW(arena, struct clause, words.count),
                                   .set.items = ARENA_NEW(arena, struct clause, words.count) };
    bool is_setting = false;
    for (const char *word; (word = words_take(&words));) {
        struct assignment given = assignment_of(word, arena);
        const struct option_word *option =
            purpose == TO_ADD ? NULL : KEYWORD_FIND(option_words, word);
        if (text_equal_nocase(word, "where") || text_equal_nocase(word, "set")) {
            is_setting = text_equal_nocase(word, "set");
            continue;
        }
        if (option) {
            out->options |= option->option;
            continue;
        }
        if (!given.value)
            given = (struct assignment){ .key = entity == ENTITY_ASSOCIATION ? "ID" : "Name",
                                         .value = word };
        const char *value = unquoted(given.value, arena), **text = text_for(out, given.key);
        if (text && purpose == TO_CHOOSE) {
            *text =
                *text && text == &out->format ? arena_printf(arena, "%s,%s", *text, value) : value;
            continue;
        }
        const struct attribute *attribute = attribute_find(entity, given.key);
        bool sets = attribute && (purpose == TO_ADD ? !attribute->naming : is_setting);
        if (!attribute || (sets ? purpose == TO_CHOOSE : !attribute->get || given.sign))
            return fail(error, ERROR_CODE_INVALID, "Unknown option: %s; %ssee sacctmgr --help",
                        word, purpose == TO_MODIFY ? "put what is to change after set, or " : "");
        if (strlen(value) > MAX_TEXT)
            return fail(error, ERROR_CODE_INVALID, "a value may have %d bytes", MAX_TEXT);
        add_clause(sets ? &out->set : &out->where, (struct clause){ attribute, value, given.sign },
                   !sets, arena);
    }
    return 0;
}

struct name_list specification_names(struct edit *edit, const struct specification *specification,
                                     enum naming naming)
{
    const char *list = "";
    for (size_t i = 0; i < specification->where.count; i++)
        if (specification->where.items[i].attribute->naming == naming)
            list = specification->where.items[i].value;
    if (naming != NAMES_USER)
        return names_in(edit, list);
    size_t count;
    const char **users = text_split(&edit->book.arena, list, ',', &count);
    for (size_t i = 0; i < count; i++)
        users[i] = user_name_for(edit, users[i]);
    return (struct name_list){ users, count };
}

const char *as_printed(const struct subject *subject, const struct clause *clause,
                       struct buffer *scratch)
{
    const struct attribute *attribute = clause->attribute;
    if (attribute->set != set_limit && attribute->set != set_admin_level &&
        attribute->set != set_factor && attribute->set != set_grace_time &&
        attribute->set != set_exempt_time)
        return clause->value;
    union {
        struct association association;
        struct qos qos;
        struct account_user user;
    } blank;
    memset(&blank, 0, sizeof blank);
    struct subject sample = { .edit = subject->edit, .options = WITHOUT_PARENT_LIMITS };
    sample.of[attribute->shelf] = &(struct entry){ .record = &blank, .shelf = attribute->shelf };
    if (attribute->set(&sample, clause, &(struct error){ 0 }) < 0)
        return clause->value;
    return attribute_text(&sample, attribute, scratch);
}

static bool clause_accepts(const struct subject *subject, const struct clause *clause)
{
    SCOPED_BUFFER(own);
    SCOPED_BUFFER(printed);
    SCOPED_ARENA(arena);
    const char *wanted = lower_case(as_printed(subject, clause, &printed), &arena);
    const char *text = lower_case(attribute_text(subject, clause->attribute, &own), &arena);
    if (text_equal(text, wanted))
        return true;
    for (const char **item = text_split(&arena, text, ',', &(size_t){ 0 }); *item; item++)
        if (text_list_has(wanted, *item))
            return true;
    if (clause->attribute->naming != NAMES_ACCOUNT || !(subject->options & WITH_SUB_ACCOUNTS))
        return false;
    for (const struct entry *at = subject->of[SHELF_ASSOCIATIONS]; at; at = at->parent)
        if (text_list_has(wanted, at->association->account))
            return true;
    return false;
}

static bool is_about_itself(const struct specification *specification, const struct clause *clause)
{
    return clause->attribute->shelf ==
           (specification->entity == ENTITY_ACCOUNT ? SHELF_ACCOUNTS : SHELF_USERS);
}

static bool accepts(const struct specification *specification, struct subject subject,
                    bool only_itself)
{
    subject.options = specification->options & ~(unsigned)AS_TREE;
    for (size_t i = 0; i < specification->where.count; i++) {
        const struct clause *clause = &specification->where.items[i];
        if ((!only_itself || is_about_itself(specification, clause)) &&
            !clause_accepts(&subject, clause))
            return false;
    }
    const struct entry *user = subject.of[SHELF_USERS], *own = subject.of[SHELF_ASSOCIATIONS];
    return only_itself || !(subject.options & ONLY_DEFAULTS) ||
           (user && own && text_equal(user->user->default_account, own->association->account));
}

bool specification_accepts(const struct specification *specification, const struct subject *subject)
{
    return accepts(specification, *subject, false);
}

static bool specification_narrows_associations(const struct specification *specification)
{
    for (size_t i = 0; i < specification->where.count; i++)
        if (!is_about_itself(specification, &specification->where.items[i]))
            return true;
    return false;
}

static void consider(struct subjects *chosen, struct edit *edit,
                     const struct specification *specification, struct entry *entry)
{
    struct subject subject = subject_of(edit, entry);
    subject.options = specification->options;
    if ((specification->entity != ENTITY_USER || subject.of[SHELF_USERS]) &&
        accepts(specification, subject, false))
        chosen->items[chosen->count++] = subject;
}

struct subjects choose_subjects(struct edit *edit, const struct specification *specification)
{
    struct book *book = &edit->book;
    enum entity entity = specification->entity;
    enum shelf shelf = entity == ENTITY_QOS     ? SHELF_QOS
                       : entity == ENTITY_WCKEY ? SHELF_WCKEYS
                                                : SHELF_ASSOCIATIONS;
    enum shelf owner = entity == ENTITY_USER ? SHELF_USERS : SHELF_ACCOUNTS;
    bool with_deleted = specification->options & WITH_DELETED;
    struct subjects chosen = { ARENA_NEW(&book->arena, struct subject,
                                         book->shelves[shelf].count + book->shelves[owner].count),
                               0 };
    struct entry *root =
        shelf == SHELF_ASSOCIATIONS ? book_association(book, root_account, NULL, NULL) : NULL;
    for (struct entry *entry = root; entry;
         entry = entity == ENTITY_CLUSTER ? NULL : entry_next(entry, root))
        consider(&chosen, edit, specification, entry);
    for (uint32_t id = 1; entity != ENTITY_CLUSTER && id <= book->shelves[shelf].count; id++) {
        struct entry *entry = book_at(book, shelf, id);
        if (entry && (entry_is_deleted(entry) ? with_deleted : shelf != SHELF_ASSOCIATIONS))
            consider(&chosen, edit, specification, entry);
    }
    if ((entity != ENTITY_USER && entity != ENTITY_ACCOUNT) ||
        (specification_narrows_associations(specification) &&
         !(specification->options & WITH_ASSOCIATIONS)))
        return chosen;
    bool *has_one = ARENA_NEW(&book->arena, bool, book->shelves[owner].count + 1);
    for (size_t i = 0; i < chosen.count; i++)
        if (chosen.items[i].of[owner])
            has_one[chosen.items[i].of[owner]->id] = true;
    FOR_EACH_ENTRY (entry, book, owner)
        if (!has_one[entry->id] && accepts(specification, subject_of(edit, entry), true))
            chosen.items[chosen.count++] = subject_of(edit, entry);
    return chosen;
}
