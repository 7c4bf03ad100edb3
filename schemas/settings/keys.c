#include "schemas/settings/keys.h"

#include "schemas/base/text.h"
#include "schemas/values/size.h"

#include <assert.h>
#include <ctype.h>
#include <strings.h>

enum { LONGEST_KEY = 64, MOST_SLIPS = 2 };

static const char defaults[] = "the defaults"; /* in place of a file */

static const struct key_table *const tables[] = {
    &cluster_keys, &node_keys, &partition_keys, &down_node_keys, &node_set_keys,
};

int place_in_list(const char *word, size_t length, const char *list)
{
    for (int place = 0; list && *list; place++) {
        size_t size = strcspn(list, ",");
        if (size == length && strncasecmp(list, word, length) == 0)
            return place;
        list += size + (list[size] == ',');
    }
    return -1;
}

const struct key *key_find(const struct key_table *table, const char *name)
{
    size_t length = strlen(name);
    for (const struct key *key = table->keys; key < table->keys + table->count; key++)
        if (strcasecmp(key->name, name) == 0 || place_in_list(name, length, key->aliases) >= 0)
            return key;
    return NULL;
}

static const char *line_kind_with(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (key_find(tables[i], name))
            return tables[i]->line_kind;
    return NULL;
}

bool key_is_known(const char *name)
{
    return line_kind_with(name);
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Levenshtein's, in any case, over as much of each word as a key can have. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t row[LONGEST_KEY + 1] = { 0 }, width = strnlen(b, LONGEST_KEY);
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (size_t i = 0; i < LONGEST_KEY && a[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            size_t replaced = diagonal + (strncasecmp(&a[i], &b[j - 1], 1) != 0);
            diagonal = row[j];
            row[j] = smaller(replaced, smaller(row[j], row[j - 1]) + 1);
        }
    }
    return row[width];
}

static const char *nearer(const char *word, const char *a, const char *b)
{
    return edit_distance(word, b) < edit_distance(word, a) ? b : a;
}

/* The choice that the word is a slip for, or NULL. */
static const char *meant_by(const char *word, const char *choices_with_commas, struct arena *arena)
{
    const char **choices = text_split(arena, choices_with_commas, ',', &(size_t){ 0 });
    const char *nearest = *choices ? *choices : "";
    for (; *choices; choices++)
        nearest = nearer(word, nearest, *choices);
    return edit_distance(word, nearest) <= smaller(MOST_SLIPS, strlen(word) / 2) ? nearest : NULL;
}

int choose_word(const char *word, const char *choices_with_commas, struct error *error)
{
    int place = place_in_list(word, strlen(word), choices_with_commas);
    if (place >= 0)
        return place;
    SCOPED_ARENA(arena);
    const char **choices = text_split(&arena, choices_with_commas, ',', &(size_t){ 0 });
    for (place = 0; choices[place]; place++) {
        const char *slash = strchr(choices[place], '/'); /* a plugin's kind may be left out */
        if (slash && text_equal_nocase(slash + 1, word))
            return place;
    }
    const char *meant = meant_by(word, choices_with_commas, &arena);
    if (meant)
        return fail(error, ERROR_CODE_INVALID, "\"%s\" is not one of %s; did you mean %s?", word,
                    choices_with_commas, meant);
    return fail(error, ERROR_CODE_INVALID, "\"%s\" is not one of %s", word, choices_with_commas);
}

bool looks_like_one_of(const char *word, const char *choices_with_commas)
{
    SCOPED_ARENA(arena);
    return meant_by(word, choices_with_commas, &arena);
}

int choose_item(const struct assignment *assignment, const char *item,
                const char *choices_with_commas, struct error *error)
{
    if (looks_like_one_of(item, choices_with_commas))
        return choose_word(item, choices_with_commas, error);
    warn_not_built(assignment, item);
    return ITEM_UNKNOWN;
}

void warn_of_default(const struct assignment *assignment, const char *item,
                     const struct error *error)
{
    warn_at(assignment->settings, assignment->place, "%.*s has its default, since %s",
            (int)strcspn(item, "="), item, error->message);
}

static const char *nearest_key(const struct key_table *table, const char *name)
{
    const char *nearest = table->keys->name;
    for (size_t i = 1; i < table->count; i++)
        nearest = nearer(name, nearest, table->keys[i].name);
    /* A line that begins with an unknown key may be of any kind, and first keys name the kinds. */
    for (size_t i = 0; table == &cluster_keys && i < COUNT_OF(tables); i++)
        nearest = nearer(name, nearest, tables[i]->keys->name);
    return nearest;
}

const struct key *key_require(const struct key_table *table, const struct pair *pair,
                              struct error *error)
{
    const struct key *key = key_find(table, pair->key);
    if (key)
        return key;
    const char *home = line_kind_with(pair->key);
    if (home)
        error_set(error, ERROR_CODE_INVALID, "%s belongs on %s, and this is %s", pair->key, home,
                  table->line_kind);
    else
        error_set(error, ERROR_CODE_INVALID,
                  "unknown setting %.100s; the nearest known one is %s. Correct it, or take it out",
                  pair->key, nearest_key(table, pair->key));
    error_add_place(error, pair->place);
    return NULL;
}

/* A file that was made from scontrol show config has (null) for nothing. */
static const char *drop_lacking(const struct assignment *assignment, const char *value)
{
    if (text_equal(value, "(null)"))
        return "";
    if (!assignment->key->lacking)
        return value;
    struct arena *arena = &assignment->settings->arena;
    SCOPED_BUFFER(kept);
    for (const char **item = text_split(arena, value, ',', &(size_t){ 0 }); *item; item++)
        if (place_in_list(*item, strlen(*item), assignment->key->lacking) >= 0)
            warn_not_built(assignment, *item);
        else
            buffer_printf(&kept, "%s%s", kept.size ? "," : "", *item);
    return arena_strdup(arena, buffer_text(&kept));
}

int key_assign(struct settings *settings, const struct key *key, const struct pair *pair,
               void *record, struct error *error)
{
    SCOPED_BUFFER(judged);
    struct assignment assignment = {
        .settings = settings,
        .key = key,
        .place = pair->place,
        .record = record,
        .field = (char *)record + key->offset,
        .is_on_many_lines = record != settings && record != &settings->cgroup_conf,
        .judged = &judged,
    };
    if (key->type != &hostlist_value && strlen(pair->value) > MAX_TEXT)
        return fail_at(error, pair->place, "the value of %s is longer than %u bytes", key->name,
                       (unsigned)MAX_TEXT);
    const char *value = drop_lacking(&assignment, pair->value);
    assignment.value = *value || !key->fallback ? value : key->fallback;
    bool is_left_unset = !*assignment.value && pair->place.line; /* which not every type can say */
    if (key->type && key->type->parse(&assignment, error) < 0 && !is_left_unset) {
        error_prefix(error, pair->place.line ? "%s" : "Invalid %s value", key->name);
        return fail_within_place(error, pair->place);
    }
    if (pair->place.file != defaults && (*value || !*pair->value))
        key_judge(&assignment);
    return 0;
}

int keys_assign_line(struct settings *settings, const struct key_table *table,
                     const struct line *line, void *record, struct error *error)
{
    FREED bool *seen = xcalloc(table->count, sizeof *seen);
    for (const struct pair *pair = line->pairs; pair < line->pairs + line->count; pair++) {
        const struct key *key = key_require(table, pair, error);
        if (!key || key_assign(settings, key, pair, record, error) < 0) {
            if (findings_forgive(settings->findings, error))
                continue;
            return -1;
        }
        if (seen[key - table->keys])
            warn_at(settings, pair->place, "%s is on this line twice; the later one holds",
                    key->name);
        seen[key - table->keys] = true;
    }
    return 0;
}

void keys_assign_defaults(struct settings *settings, const struct key_table *table, void *record)
{
    for (const struct key *key = table->keys; key < table->keys + table->count; key++) {
        if (!key->fallback || key->standing != KEY_HONOURED)
            continue;
        struct error error;
        const struct pair pair = { key->name, "", { defaults, 0 } };
        int result = key_assign(settings, key, &pair, record, &error);
        assert(result == 0);
    }
}

static bool means_unlimited(const char *text)
{
    return text_equal_nocase(text, "UNLIMITED") || text_equal_nocase(text, "INFINITE") ||
           text_equal(text, "-1");
}

static int parse_number(const struct assignment *assignment, struct error *error)
{
    const struct key *key = assignment->key;
    const char *rest = assignment->value;
    uint32_t *field = assignment->field;
    uint64_t count;
    if (key->min == 1 && text_equal(rest, "0") && assignment->place.line) { /* as in Slurm */
        warn_at(assignment->settings, assignment->place, "%s cannot be 0, and has its default",
                key->name);
        rest = key->fallback ? key->fallback : rest;
        return text_to_u32(rest, 0, key->max, field, error);
    }
    if (text_after(rest, "0x") && isxdigit((unsigned char)rest[2])) { /* as MaxJobId often is */
        char *end;
        FREED char *decimal = xasprintf("%llu", strtoull(rest, &end, 16));
        return text_to_u32(*end ? rest : decimal, key->min, key->max, field, error);
    }
    if (key->max == INFINITE32 && means_unlimited(rest))
        *field = INFINITE32;
    else if (text_equal(key->unit, "sec") && means_unlimited(rest) && isalpha((unsigned char)*rest))
        *field = UINT16_MAX; /* Slurm keeps such times in 16 bits */
    else if (text_scan_u64(&rest, &count) && text_equal_nocase(rest, "k") && count &&
             count <= key->max / 1024)
        *field = (uint32_t)count * 1024;
    else
        return text_to_u32(assignment->value, key->min, key->max, field, error);
    return 0;
}

static void show_number(const void *field, struct buffer *out)
{
    buffer_add_number(out, *(const uint32_t *)field);
}

static int parse_text(const struct assignment *assignment, struct error *error)
{
    *(const char **)assignment->field = *assignment->value ? assignment->value : NULL;
    return 0;
}

int parse_optional_path(const struct assignment *assignment, struct error *error)
{
    const char *path = assignment->value;
    if (strlen(path) >= MAX_PATH)
        return fail(error, ERROR_CODE_INVALID, "give a path of under %d bytes", MAX_PATH);
    if (!*path || *path == '/')
        return parse_text(assignment, error);
    warn_at(assignment->settings, assignment->place,
            "%s=%.200s has no effect; give an absolute path", assignment->key->name, path);
    return 0;
}

static void show_text(const void *field, struct buffer *out)
{
    const char *text = *(const char *const *)field;
    buffer_add_text(out, text ? text : "(null)");
}

static int parse_flag(const struct assignment *assignment, struct error *error)
{
    int choice = choose_word(assignment->value, "NO,YES,0,1,FALSE,TRUE,DOWN,UP", error);
    if (choice < 0)
        return -1;
    *(bool *)assignment->field = choice % 2;
    return 0;
}

static void show_flag(const void *field, struct buffer *out)
{
    buffer_add_number(out, *(const bool *)field);
}

static void show_yes_no(const void *field, struct buffer *out)
{
    buffer_add_text(out, *(const bool *)field ? "Yes" : "No");
}

static int parse_size(const struct assignment *assignment, struct error *error)
{
    bool unset = !*assignment->value || means_unlimited(assignment->value);
    return size_parse(unset ? "0" : assignment->value, assignment->field, error);
}

static void show_size(const void *field, struct buffer *out)
{
    uint64_t mebibytes = *(const uint64_t *)field;
    if (mebibytes)
        buffer_add_number(out, mebibytes);
    else
        buffer_add_text(out, "UNLIMITED");
}

const struct value_type number_value = { parse_number, show_number };
const struct value_type text_value = { parse_text, show_text };
const struct value_type hostlist_value = { parse_text, show_text };
const struct value_type flag_value = { parse_flag, show_flag };
const struct value_type yes_no_value = { parse_flag, show_yes_no };
const struct value_type size_value = { parse_size, show_size };
