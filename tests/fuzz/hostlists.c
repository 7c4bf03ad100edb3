/* A list that is folded expands to the same names, sorted or not. */
#include "schemas/values/hostlist.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_NAMES_FOLDED = 2000 }; /* more only take longer */

static void fold_and_expand(const struct hostlist *list, struct arena *arena)
{
    SCOPED_BUFFER(folded);
    struct hostlist again;
    struct error error;
    hostlist_fold(list->names, list->count, &folded);
    assert(hostlist_expand(buffer_text(&folded), arena, &again, &error) == 0);
    assert(again.count == list->count);
    for (size_t i = 0; i < list->count; i++)
        assert(!strcmp(again.names[i], list->names[i]));
}

void fuzz(struct bytes input, const char *text, struct arena *arena)
{
    struct hostlist list;
    struct error error = { 0 };
    if (!accepted(hostlist_expand(text, arena, &list, &error), &error) ||
        list.count > MOST_NAMES_FOLDED)
        return;
    fold_and_expand(&list, arena);
    hostlist_sort_unique(&list);
    fold_and_expand(&list, arena);
    for (size_t i = 0; i < list.count; i++)
        assert(hostlist_sorted_has(&list, list.names[i]));
}
