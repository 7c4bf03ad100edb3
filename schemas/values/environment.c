#include "schemas/values/environment.h"

#include <uthash.h>

void environment_release(struct environment *environment)
{
    for (size_t i = 0; i < environment->count; i++)
        free(environment->entries[i]);
    free((void *)environment->entries);
    *environment = (struct environment){ 0 };
}

/* The new places are NULL, as is the one after them. */
static void make_room(struct environment *environment, size_t more)
{
    environment->entries = (char **)xreallocarray((void *)environment->entries,
                                                  environment->count + more + 1, sizeof(char *));
    memset((void *)(environment->entries + environment->count), 0, (more + 1) * sizeof(char *));
}

/* The place of the variable, or the count if it is not set. */
static size_t find(const struct environment *environment, const char *name)
{
    size_t length = strlen(name), place = 0;
    for (; place < environment->count; place++) {
        const char *entry = environment->entries[place];
        if (entry[0] == name[0] && strncmp(entry, name, length) == 0 && entry[length] == '=')
            break;
    }
    return place;
}

/* Takes the entry. */
static void put(struct environment *environment, size_t place, char *entry)
{
    free(environment->entries[place]);
    environment->entries[place] = entry;
    environment->count += place == environment->count;
}

void environment_import(struct environment *environment, const char *const *entries, size_t count)
{
    /* One for each place. Keys point into the old entries and the input, so those are replaced
     * last.
     */
    struct slot {
        const char *newest;
        UT_hash_handle hh;
    } *by_name = NULL, *slot;
    size_t old = environment->count, used = 0;
    FREED struct slot *slots = xcalloc(old + count + 1, sizeof *slots);
    for (size_t i = 0; i < old + count; i++) {
        const char *entry = i < old ? environment->entries[i] : entries[i - old];
        size_t length = strcspn(entry, "=");
        if (i >= old && (!length || !entry[length]))
            continue;
        HASH_FIND(hh, by_name, entry, length, slot);
        if (!slot) {
            slot = &slots[used++];
            HASH_ADD_KEYPTR(hh, by_name, entry, length, slot);
        }
        if (i >= old)
            slot->newest = entry;
    }
    HASH_CLEAR(hh, by_name);
    make_room(environment, used - old);
    for (size_t place = 0; place < used; place++)
        if (slots[place].newest)
            put(environment, place, xstrdup(slots[place].newest));
}

void environment_set(struct environment *environment, const char *name, const char *format, ...)
{
    struct buffer entry = { 0 };
    buffer_add_text(&entry, name);
    buffer_add_char(&entry, '=');
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&entry, format, arguments);
    va_end(arguments);
    size_t place = find(environment, name);
    if (place == environment->count)
        make_room(environment, 1);
    put(environment, place, buffer_take(&entry));
}

void environment_unset(struct environment *environment, const char *name)
{
    size_t place = find(environment, name);
    if (place == environment->count)
        return;
    char **entry = &environment->entries[place];
    free(*entry);
    memmove((void *)entry, (void *)(entry + 1), (environment->count-- - place) * sizeof *entry);
}

const char *environment_get(const struct environment *environment, const char *name)
{
    size_t place = find(environment, name);
    return place < environment->count ? environment->entries[place] + strlen(name) + 1 : NULL;
}

void environment_set_default(struct environment *environment, const char *name, const char *value)
{
    if (value && !environment_get(environment, name))
        environment_set(environment, name, "%s", value);
}

void environment_set_counts(struct environment *environment, const char *name,
                            const uint32_t *counts, size_t count)
{
    SCOPED_BUFFER(folded);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && counts[end] == counts[first])
            end++;
        buffer_printf(&folded, "%s%u", first ? "," : "", counts[first]);
        if (end - first > 1)
            buffer_printf(&folded, "(x%zu)", end - first);
    }
    environment_set(environment, name, "%s", buffer_text(&folded));
}
