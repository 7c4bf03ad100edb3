/* Whether each setting, or each item of one, is honoured, not needed or not supported. */
#include "schemas/settings/keys.h"

#include "schemas/base/text.h"
#include "schemas/settings/notes.h"

enum { MAX_WARNINGS = 1000 };

static void keep_warning(struct settings *settings, struct place place, const char *text)
{
    if (settings->warning_count == MAX_WARNINGS)
        return;
    if (!settings->warnings)
        settings->warnings = ARENA_NEW(&settings->arena, const char *, MAX_WARNINGS);
    SCOPED_BUFFER(line);
    if (place.line)
        buffer_printf(&line, "%s:%u: ", place.file, place.line);
    buffer_add_text(&line, text);
    if (settings->warning_count == MAX_WARNINGS - 1)
        buffer_add_text(&line, " (no more warnings are listed)");
    settings->warnings[settings->warning_count++] =
        arena_strdup(&settings->arena, buffer_text(&line));
}

void warn_at(struct settings *settings, struct place place, const char *format, ...)
{
    SCOPED_BUFFER(text);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    keep_warning(settings, place, buffer_text(&text));
    findings_add(settings->findings,
                 (struct finding){ VERDICT_WARNING, place, .text = buffer_text(&text) });
}

static bool is_harmless(const struct key *key, const char *item)
{
    size_t length = strcspn(item, ",=");
    return place_in_list(item, length, key->fallback) >= 0 ||
           place_in_list(item, length, key->harmless) >= 0;
}

static enum verdict verdict_by_row(const struct key *key, const char *items)
{
    if (place_in_list(items, strlen(items), key->lacking) >= 0)
        return VERDICT_UNSUPPORTED;
    if (key->standing != KEY_NOT_BUILT)
        return key->standing == KEY_HONOURED ? VERDICT_HONOURED : VERDICT_NOT_NEEDED;
    for (const char *item = items; *item; item += strcspn(item, ","), item += strspn(item, ","))
        if (!is_harmless(key, item))
            return VERDICT_UNSUPPORTED;
    return VERDICT_HONOURED;
}

static enum verdict verdict_on_item(const struct key *key, const char *item)
{
    enum verdict usual = verdict_by_row(key, item);
    const struct note *note = note_on(key->name, item, usual);
    return note ? note->verdict : usual;
}

bool key_takes_effect(const struct key *key, const char *value)
{
    return verdict_by_row(key, value) != VERDICT_UNSUPPORTED;
}

const char *key_value_in_force(const struct key *key, const char *value, struct arena *arena)
{
    if (key_takes_effect(key, value))
        return *value ? value : NULL;
    const char *kept = NULL;
    for (const char **item = text_split(arena, value, ',', &(size_t){ 0 }); *item; item++)
        if (verdict_on_item(key, *item) != VERDICT_UNSUPPORTED)
            kept = kept ? arena_printf(arena, "%s,%s", kept, *item) : *item;
    return kept;
}

static const char *plain_meaning(const struct key *key, enum verdict verdict)
{
    if (verdict != VERDICT_HONOURED)
        return "It has no effect.";
    bool is_spared = key->standing == KEY_NOT_BUILT && !has_notes_on_items(key->name);
    return is_spared ? "It asks for what Sluice does anyway." : "It works as in Slurm.";
}

static bool is_about(const struct finding *finding, const struct assignment *assignment)
{
    return finding->key == assignment->key->name && finding->place.line == assignment->place.line &&
           text_equal(finding->place.file, assignment->place.file);
}

/* Items of one value that fare alike share a finding, and so do all the lines that have a key. */
static void record(const struct assignment *assignment, struct finding finding)
{
    struct findings *findings = assignment->settings->findings;
    for (size_t i = findings->count; i-- > 0;) {
        struct finding *earlier = &findings->items[i];
        if (earlier->key != finding.key || earlier->verdict != finding.verdict ||
            !earlier->value != !finding.value || !text_equal(earlier->text, finding.text))
            continue;
        if (!finding.value)
            return;
        if (is_about(earlier, assignment)) {
            earlier->value = arena_printf(&findings->arena, "%s,%s", earlier->value, finding.value);
            return;
        }
    }
    findings_add(findings, finding);
}

static void pronounce(const struct assignment *assignment, const char *item, enum verdict usual)
{
    const struct key *key = assignment->key;
    const struct note *note = note_on(key->name, item, usual);
    enum verdict verdict = note ? note->verdict : usual;
    struct finding finding = { verdict, assignment->place, key->name, key->secret ? "..." : item,
                               note ? note->text : plain_meaning(key, verdict) };
    if (verdict == VERDICT_UNSUPPORTED) {
        FREED char *text =
            xasprintf("%s=%.200s is not supported. %s", key->name, finding.value, finding.text);
        keep_warning(assignment->settings, assignment->place, text);
    } else if (assignment->is_on_many_lines) {
        finding.value = NULL;
    }
    if (assignment->settings->findings)
        record(assignment, finding);
}

void warn_not_built(const struct assignment *assignment, const char *item)
{
    buffer_printf(assignment->judged, "%.*s,", (int)strcspn(item, "="), item);
    pronounce(assignment, item, VERDICT_UNSUPPORTED);
}

void key_judge(const struct assignment *assignment)
{
    const struct key *key = assignment->key;
    if (key->standing == KEY_HONOURED && !assignment->settings->findings)
        return;
    if (!*assignment->value || (!assignment->judged->size && !has_notes_on_items(key->name))) {
        pronounce(assignment, assignment->value, verdict_by_row(key, assignment->value));
        return;
    }
    SCOPED_ARENA(arena);
    for (const char **item = text_split(&arena, assignment->value, ',', &(size_t){ 0 }); *item;
         item++)
        if (place_in_list(*item, strcspn(*item, "="), buffer_text(assignment->judged)) < 0)
            pronounce(assignment, *item, verdict_by_row(key, *item));
}
