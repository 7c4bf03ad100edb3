#include "cli/sim/names.h"

#include <uthash.h>

struct name {
    uint32_t number;
    UT_hash_handle hh;
};

uint32_t names_number(struct names *names, const char *text)
{
    struct name *name;
    HASH_FIND_STR(names->table, text, name);
    if (name)
        return name->number;
    name = ARENA_NEW(&names->arena, struct name, 1);
    name->number = (uint32_t)names->count;
    text = arena_strdup(&names->arena, text);
    APPEND(names->texts, names->count, text);
    HASH_ADD_KEYPTR(hh, names->table, text, strlen(text), name);
    return name->number;
}

void names_release(struct names *names)
{
    HASH_CLEAR(hh, names->table);
    free(names->texts);
    arena_release(&names->arena);
}
