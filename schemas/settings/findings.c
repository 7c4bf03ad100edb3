#include "schemas/settings/findings.h"

#include "schemas/base/text.h"

void findings_release(struct findings *findings)
{
    free(findings->items);
    arena_release(&findings->arena);
    *findings = (struct findings){ 0 };
}

void findings_add(struct findings *findings, struct finding finding)
{
    if (!findings || findings->totals[finding.verdict]++ >= MAX_FINDINGS)
        return;
    struct arena *arena = &findings->arena;
    finding.place.file = arena_strdup(arena, finding.place.file);
    finding.value = arena_strdup(arena, finding.value);
    finding.text = arena_strdup(arena, finding.text);
    APPEND(findings->items, findings->count, finding);
}

/* An error carries its place in its text, as FILE:LINE, after any context. */
static const char *find_place(const struct sources *sources, const char *message, const char **file)
{
    const char *first = NULL;
    for (size_t i = 0; i < sources->count; i++) {
        FREED char *label = xasprintf("%s:", sources->files[i].path);
        const char *at = strstr(message, label);
        if (at && (!first || at < first)) {
            first = at;
            *file = sources->files[i].path;
        }
    }
    return first;
}

bool findings_forgive(struct findings *findings, const struct error *error)
{
    if (!findings || findings->totals[VERDICT_ERROR] >= MAX_FINDINGS)
        return false;
    struct place place = { 0 };
    const char *start = find_place(findings->sources, error->message, &place.file);
    const char *rest = start ? start + strlen(place.file) + 1 : error->message;
    uint64_t line;
    if (start && text_scan_u64(&rest, &line))
        place.line = (unsigned)line;
    FREED char *text = xasprintf("%.*s%s", start ? (int)(start - error->message) : 0,
                                 error->message, rest + strspn(rest, ": "));
    findings_add(findings, (struct finding){ VERDICT_ERROR, place, .text = text });
    return true;
}
