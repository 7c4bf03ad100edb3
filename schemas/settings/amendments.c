#include "schemas/settings/amendments.h"

#include "schemas/base/text.h"
#include "schemas/settings/reading.h"
#include "schemas/values/hostlist.h"
#include "schemas/wire/wire.h"

#include <strings.h>

enum { MAX_AMENDMENTS = 10000, MAX_LISTED = 20 };

static const struct place from_scontrol = { "scontrol", 0 };

/* What follows `Key=` in the first pair, or NULL if that has another key. */
static const char *subject(const struct amendment *amendment, const struct key_table *table)
{
    size_t length = strlen(table->keys->name);
    const char *first = amendment->pairs_count ? amendment->pairs[0] : "";
    bool matches = strncasecmp(first, table->keys->name, length) == 0 && first[length] == '=';
    return matches ? first + length + 1 : NULL;
}

const char *amendment_deleted_partition(const struct amendment *amendment)
{
    return amendment->kind == AMENDMENT_KIND_DELETE ? subject(amendment, &partition_keys) : NULL;
}

const char *amendment_key(const char *entity, const char *word)
{
    const struct key_table *table =
        text_equal(entity, node_keys.keys->name) ? &node_keys : &partition_keys;
    const struct key *found = key_find(table, word);
    size_t length = strlen(word);
    if (found || length < 2)
        return found ? found->name : word;
    for (const struct key *key = table->keys; key < table->keys + table->count; key++) {
        if (strncasecmp(key->name, word, length) != 0)
            continue;
        if (key == table->keys)
            return key->name;
        if (found)
            return word;
        found = key;
    }
    return found ? found->name : word;
}

/* A file may hold keys that have no effect, since it was written for Slurm. A command may not. */
static int read_pair(struct arena *arena, const struct key_table *table, const char *text,
                     struct pair *pair, struct error *error)
{
    const char *equals = strchr(text, '=');
    if (!equals)
        return fail(error, ERROR_CODE_INVALID, "Invalid input: %s; write Key=value", text);
    for (const char *at = text; *at; at++)
        if ((unsigned char)*at < ' ')
            return fail(error, ERROR_CODE_INVALID, "a setting may hold no control character");
    *pair = (struct pair){ arena_strndup(arena, text, (size_t)(equals - text)),
                           arena_strdup(arena, equals + 1), from_scontrol };
    const struct key *key = key_require(table, pair, error);
    if (!key)
        return fail_within(error, "Update of this parameter is not supported");
    if (!key_takes_effect(key, pair->value))
        return fail(error, ERROR_CODE_UNSUPPORTED,
                    "%s is a Slurm setting that Sluice does not have", key->name);
    return 0;
}

static int apply(struct reading *reading, const struct amendment *amendment, struct error *error)
{
    const struct key_table *table = subject(amendment, &node_keys) ? &node_keys : &partition_keys;
    const char *name = subject(amendment, table);
    if (text_is_empty(name) || text_equal_nocase(name, "DEFAULT"))
        return fail(error, ERROR_CODE_INVALID,
                    "begin with NodeName= or PartitionName=, and a name other than DEFAULT");
    struct pair *pairs = ARENA_NEW(&reading->scratch, struct pair, amendment->pairs_count);
    for (size_t i = 0; i < amendment->pairs_count; i++) {
        if (read_pair(&reading->settings->arena, table, amendment->pairs[i], &pairs[i], error) < 0)
            return -1;
        if (i > 0 && (amendment->kind == AMENDMENT_KIND_DELETE ||
                      key_find(table, pairs[i].key) == table->keys))
            return fail(error, ERROR_CODE_INVALID, "Invalid input: %s is one too many",
                        amendment->pairs[i]);
    }
    const struct line line = { pairs, amendment->pairs_count };
    struct node_line defaults = reading->node_defaults;
    if (amendment->is_join) {
        reading->node_defaults = (struct node_line){ 0 };
        keys_assign_defaults(reading->settings, &node_keys, &reading->node_defaults);
    }
    int result = (table == &node_keys ? amend_nodes : amend_partition)(reading, amendment->kind,
                                                                       &line, error);
    reading->node_defaults = defaults;
    return result;
}

int read_amendments(struct reading *reading, const struct settings_version *version,
                    struct error *error)
{
    struct settings *settings = reading->settings;
    struct amendment *kept =
        ARENA_NEW(&settings->arena, struct amendment, version->amendments_count);
    for (size_t i = 0; i < version->amendments_count; i++) {
        const struct amendment *amendment = &version->amendments[i];
        if (apply(reading, amendment, error) < 0)
            return -1;
        const char **pairs = ARENA_NEW(&settings->arena, const char *, amendment->pairs_count);
        for (size_t j = 0; j < amendment->pairs_count; j++)
            pairs[j] = arena_strdup(&settings->arena, amendment->pairs[j]);
        kept[i] = *amendment;
        kept[i].pairs = pairs;
    }
    settings->version.number = version->number;
    settings->version.amendments = kept;
    settings->version.amendments_count = version->amendments_count;
    return 0;
}

static bool has_same_key(const char *a, const char *b)
{
    return strncasecmp(a, b, strcspn(a, "=") + 1) == 0;
}

/* So that a script which opens and closes a partition each day piles nothing up. Making a partition
 * the default changes another too, so that is never outdone. */
static bool is_outdone(const struct amendment *earlier, const struct amendment *later)
{
    bool same = earlier->kind == AMENDMENT_KIND_UPDATE && later->kind == AMENDMENT_KIND_UPDATE &&
                earlier->pairs_count == later->pairs_count &&
                text_equal(earlier->pairs[0], later->pairs[0]);
    for (size_t i = 1; same && i < later->pairs_count; i++)
        same = has_same_key(later->pairs[i], earlier->pairs[i]) &&
               !has_same_key("Default=", later->pairs[i]);
    return same;
}

/* A stored amendment yields to a file that declares its nodes. A new one must have its effect. */
static int check_effect(const struct settings *before, const struct settings *after,
                        const struct amendment *amendment, struct error *error)
{
    SCOPED_ARENA(arena);
    struct hostlist named;
    if (amendment->kind == AMENDMENT_KIND_UPDATE || !subject(amendment, &node_keys))
        return 0;
    if (hostlist_expand(subject(amendment, &node_keys), &arena, &named, error) < 0)
        return -1;
    if (amendment->kind == AMENDMENT_KIND_CREATE &&
        after->node_count != before->node_count + named.count)
        return fail(error, ERROR_CODE_NODE_NAME,
                    "a node of %s exists already; scontrol update changes it", amendment->pairs[0]);
    if (amendment->kind == AMENDMENT_KIND_DELETE &&
        after->node_count + named.count != before->node_count)
        return fail(error, ERROR_CODE_NODE_NAME,
                    "slurm.conf declares a node of %s; remove it there, and run scontrol "
                    "reconfigure",
                    amendment->pairs[0]);
    return 0;
}

/* Where the creation is that a deletion undoes, or else the end of the list. */
static size_t find_undone(const struct settings_version *version, const struct amendment *later)
{
    for (size_t i = version->amendments_count; amendment_deleted_partition(later) && i-- > 0;) {
        const struct amendment *earlier = &version->amendments[i];
        if (earlier->kind != AMENDMENT_KIND_UPDATE &&
            text_equal(earlier->pairs[0], later->pairs[0]))
            return earlier->kind == AMENDMENT_KIND_CREATE ? i : version->amendments_count;
    }
    return version->amendments_count;
}

struct settings *settings_amend(const struct settings *settings, const struct amendment *amendment,
                                struct error *error)
{
    const struct settings_version *version = &settings->version;
    FREED struct amendment *list = xcalloc(version->amendments_count + 1, sizeof *list);
    struct settings_version next = *version;
    next.number++;
    next.amendments = list;
    next.amendments_count = 0;
    size_t undone =
        amendment->pairs_count == 1 ? find_undone(version, amendment) : version->amendments_count;
    for (size_t i = 0; i < version->amendments_count; i++) {
        const struct amendment *earlier = &version->amendments[i];
        if (!is_outdone(earlier, amendment) &&
            (i < undone || !text_equal(earlier->pairs[0], amendment->pairs[0])))
            list[next.amendments_count++] = *earlier;
    }
    if (next.amendments_count == MAX_AMENDMENTS) {
        error_set(error, ERROR_CODE_OVERLOADED,
                  "scontrol has changed the settings %d times; put what is to last in slurm.conf, "
                  "and run scontrol reconfigure",
                  MAX_AMENDMENTS);
        return NULL;
    }
    if (undone == version->amendments_count)
        list[next.amendments_count++] = *amendment;
    struct settings *amended = settings_load_version(&next, NULL, error);
    if (amended && check_effect(settings, amended, amendment, error) < 0)
        settings_destroy(&amended);
    return amended;
}

static bool outlasts_files(const struct amendment *amendment)
{
    return amendment->kind != AMENDMENT_KIND_UPDATE && subject(amendment, &node_keys);
}

static void warn_of_dropped(struct settings *settings, const struct settings_version *version)
{
    size_t listed = 0;
    for (size_t i = 0; i < version->amendments_count && listed < MAX_LISTED; i++) {
        const struct amendment *amendment = &version->amendments[i];
        if (outlasts_files(amendment))
            continue;
        SCOPED_BUFFER(line);
        for (size_t j = 0; j < amendment->pairs_count; j++)
            buffer_printf(&line, " %.80s", amendment->pairs[j]);
        warn_at(settings, from_scontrol, "slurm.conf takes the place of \"%s%s\"%s",
                wire_enum_label(&amendment_kind_enum, amendment->kind), buffer_text(&line),
                ++listed == MAX_LISTED ? ", and of any later changes" : "");
    }
}

struct settings *settings_reload(const struct settings_version *version, const char *path,
                                 bool as_restart, struct error *error)
{
    struct settings *settings = as_restart ? settings_load_version(version, path, error) : NULL;
    if (settings && versions_have_same_files(&settings->version, version))
        return settings;
    settings_destroy(&settings);

    FREED struct amendment *list = xcalloc(version->amendments_count + 1, sizeof *list);
    struct settings_version next = { .number = version->number + 1, .amendments = list };
    for (size_t i = 0; i < version->amendments_count; i++)
        if (outlasts_files(&version->amendments[i]))
            list[next.amendments_count++] = version->amendments[i];
    settings = settings_load_version(&next, path, error);
    if (settings)
        warn_of_dropped(settings, version);
    return settings;
}
