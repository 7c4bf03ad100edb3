/* The text of a dump, ours or Slurm's, as an edit. */
#include "cli/control/lookup.h"
#include "cli/control/sacctmgr/specification.h"
#include "schemas/base/text.h"

#include <ctype.h>

#define refuse(...) fail(error, ERROR_CODE_INVALID, __VA_ARGS__)

enum { MAX_PIECES = 256 };

/* KIND - 'NAME':KEY=VALUE:... */
struct line {
    const char *kind, *pieces[MAX_PIECES]; /* the name comes first */
    size_t count;
};

struct loader {
    struct edit *edit;
    const char *cluster, *parent;
    bool has_cluster;
    struct name_list invented; /* QOS that were used, and so far not described */
};

static bool ends_piece(const char *at)
{
    return *at == ':' || !at[strspn(at, " \t\r")] || at[strspn(at, " \t")] == '#';
}

/* Slurm leaves a quote within a name as it is, and we write it twice. */
static int read_quoted(const char **cursor, struct buffer *piece, struct error *error)
{
    char quote = **cursor;
    for (const char *at = *cursor + 1; *at; at++) {
        if (*at == quote && ends_piece(at + 1)) {
            *cursor = at + 1;
            return 0;
        }
        at += *at == quote && at[1] == quote;
        buffer_add_char(piece, *at);
    }
    return refuse("it lacks a closing %c", quote);
}

/* As in gres/gpu:a100=2 and 1:30:00. */
static bool is_within_value(struct buffer *piece, const char *colon)
{
    const char *value = strchr(buffer_text(piece), '=');
    if (!value)
        return false;
    const char *item = strrchr(value, ',') ? strrchr(value, ',') : value + 1;
    return isdigit((unsigned char)colon[1]) || (strchr(item, '/') && !strchr(item, '='));
}

static int read_piece(const char **cursor, struct buffer *piece, struct error *error)
{
    const char *at = *cursor + strspn(*cursor, " \t");
    while (*at && *at != '#' && (*at != ':' || is_within_value(piece, at))) {
        if ((*at == '\'' || *at == '"') && (!piece->size || at[-1] == '=')) {
            if (read_quoted(&at, piece, error) < 0)
                return -1;
            *cursor = at;
            return 0;
        }
        buffer_add_char(piece, *at++);
    }
    while (piece->size && isspace((unsigned char)buffer_text(piece)[piece->size - 1]))
        piece->size--;
    *cursor = at;
    return 0;
}

static int read_line(const char *text, struct arena *arena, struct line *line, struct error *error)
{
    size_t length = strcspn(text, " \t-");
    *line = (struct line){ .kind = arena_strndup(arena, text, length) };
    text += length + strspn(text + length, " \t");
    if (*text != '-')
        return refuse("it is not like Account - 'NAME':KEY=VALUE");
    do {
        SCOPED_BUFFER(piece);
        text++;
        if (line->count == MAX_PIECES)
            return refuse("it has more than %d keys", MAX_PIECES);
        if (read_piece(&text, &piece, error) < 0)
            return -1;
        if (piece.size || !line->count)
            line->pieces[line->count++] = arena_strdup(arena, buffer_text(&piece));
    } while (*text == ':');
    return *line->pieces[0] && strlen(line->pieces[0]) <= MAX_NAME
               ? 0
               : refuse("a name has from 1 to %d bytes", MAX_NAME);
}

/* Slurm's dumps long left the QOS out. */
static void invent_qos(struct loader *loader, const char *list)
{
    struct edit *edit = loader->edit;
    for (const char *const *at = names_in(edit, text_equal(list, "-1") ? "" : list).items; *at;
         at++) {
        const char *name = *at + strspn(*at, "+-");
        if (book_qos(&edit->book, name))
            continue;
        ensure_qos(edit, name);
        loader->invented = names_with(loader->invented, name, &edit->book.arena);
    }
}

static int apply_keys(struct loader *loader, const struct line *line, enum entity entity,
                      struct entry *entry, struct error *error)
{
    struct subject subject = subject_of(loader->edit, entry);
    for (size_t i = 1; i < line->count; i++) {
        struct assignment given = assignment_of(line->pieces[i], &loader->edit->book.arena);
        const struct attribute *attribute = given.value ? attribute_find(entity, given.key) : NULL;
        if (attribute && attribute->naming == NAMES_PARTITION && entity == ENTITY_USER)
            continue;
        if (!attribute || !attribute->set || !subject.of[attribute->shelf])
            return refuse("Unknown option: %s", line->pieces[i]);
        if (attribute->get == get_qos_list || attribute->get == get_default_qos)
            invent_qos(loader, given.value);
        if (clause_apply(&subject, &(struct clause){ attribute, given.value, given.sign }, error) <
            0)
            return -1;
    }
    return 0;
}

static const char *partition_of(const struct line *line, struct arena *arena)
{
    for (size_t i = 1; i < line->count; i++) {
        struct assignment given = assignment_of(line->pieces[i], arena);
        const struct attribute *attribute = attribute_find(ENTITY_USER, given.key);
        if (attribute && attribute->naming == NAMES_PARTITION && !text_is_empty(given.value))
            return lower_case(given.value, arena);
    }
    return NULL;
}

static int load_cluster(struct loader *loader, const struct line *line, struct error *error)
{
    struct edit *edit = loader->edit;
    struct entry *root = book_association(&edit->book, root_account, NULL, NULL);
    if (loader->has_cluster)
        return refuse("a file holds one cluster");
    if (!root)
        return fail(error, ERROR_CODE_DENIED, "only an operator may load a dump");
    if (require_cluster(edit, loader->cluster ? loader->cluster : line->pieces[0], error) < 0)
        return refuse("the dump is for cluster %s; to load it here, add cluster=%s",
                      loader->cluster ? loader->cluster : line->pieces[0], edit->state->cluster);
    loader->has_cluster = true;
    return apply_keys(loader, line, ENTITY_CLUSTER, root, error);
}

static int load_line(struct loader *loader, const struct line *line, struct error *error)
{
    struct edit *edit = loader->edit;
    const char *name = lower_case(line->pieces[0], &edit->book.arena);
    if (text_equal_nocase(line->kind, "QOS")) {
        loader->invented = names_without(loader->invented, name, &edit->book.arena);
        return apply_keys(loader, line, ENTITY_QOS, ensure_qos(edit, name), error);
    }
    if (text_equal_nocase(line->kind, "Cluster") || text_equal_nocase(line->kind, "Machine"))
        return load_cluster(loader, line, error);
    if (!loader->has_cluster)
        return refuse("a line such as Cluster - '%s' must come first", edit->state->cluster);
    if (text_equal_nocase(line->kind, "Parent")) {
        loader->parent = name;
        return book_account(&edit->book, name)
                   ? 0
                   : refuse("account %s doesn't exist; add it before it is a Parent", name);
    }
    if (text_equal_nocase(line->kind, "User"))
        return apply_keys(loader, line, ENTITY_USER,
                          ensure_member(edit,
                                        ensure_user(edit, user_name_for(edit, line->pieces[0])),
                                        loader->parent, partition_of(line, &edit->book.arena)),
                          error);
    if (!text_equal_nocase(line->kind, "Account") && !text_equal_nocase(line->kind, "Project"))
        return refuse("\"%s\" is not Cluster, Parent, Account, User or QOS", line->kind);
    struct entry *account = ensure_account(edit, name, loader->parent);
    account->association->parent = loader->parent;
    account->changed = true;
    return apply_keys(loader, line, ENTITY_ACCOUNT, account, error);
}

/* What the file names again comes back with its id, and so keeps its jobs and its usage. */
static void clear_all_but_qos(struct book *book)
{
    for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++)
        FOR_EACH_ENTRY (entry, book, shelf)
            if (shelf != SHELF_QOS)
                book_delete(entry);
    book_seed(book);
}

static void say_counts(struct edit *edit)
{
    static const char *const nouns[SHELF_COUNT] = { "Accounts", "Users", "Associations", "QOS",
                                                    "WCKeys" };
    edit_say(edit, " For cluster %s", edit->state->cluster);
    for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++) {
        size_t counts[2] = { 0 };
        for (uint32_t id = 1; id <= edit->book.shelves[shelf].count; id++) {
            const struct entry *entry = book_at(&edit->book, shelf, id);
            if (entry && entry->changed)
                counts[entry_is_deleted(entry)]++;
        }
        if (counts[false] || counts[true])
            edit_say(edit, "  %-12s %zu added or set, %zu removed", nouns[shelf], counts[false],
                     counts[true]);
    }
}

int edit_load(struct edit *edit, const char *text, const char *cluster, bool clean,
              struct error *error)
{
    struct arena *arena = &edit->book.arena;
    struct loader loader = { .edit = edit, .cluster = cluster, .parent = root_account };
    if (clean)
        clear_all_but_qos(&edit->book);
    for (size_t number = 1; *text; number++) {
        size_t length = strcspn(text, "\n");
        const char *own = arena_strndup(arena, text, length);
        struct line line;
        text += length + (text[length] == '\n');
        own += strspn(own, " \t\r");
        if (*own && *own != '#' &&
            (read_line(own, arena, &line, error) < 0 || load_line(&loader, &line, error) < 0))
            return fail_within(error, "line %zu", number);
    }
    if (!loader.has_cluster)
        return refuse("it has no line such as Cluster - '%s'", edit->state->cluster);
    for (size_t i = 0; i < loader.invented.count; i++)
        edit_warn(edit,
                  "the file does not describe QOS %s, so it is added without "
                  "limits; set them with sacctmgr modify qos",
                  loader.invented.items[i]);
    edit->nothing = " Nothing new added.";
    say_counts(edit);
    return review_default_qos(edit, false, error);
}
