#include "cli/command/clusters.h"

#include "schemas/base/text.h"

#include <stdio.h>

int clusters_check_known(const char *local, const struct word_list *names, struct error *error)
{
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->words[i];
        if (!text_equal_nocase(name, "all") && !text_equal_nocase(name, local))
            return fail(error, ERROR_CODE_INVALID,
                        "No cluster '%s' known by database; --clusters takes %s or all", name,
                        local);
    }
    return 0;
}

int clusters_check(struct client *client, const struct word_list *names, struct error *error)
{
    if (!names->count)
        return 0;
    SCOPED_ARENA(arena);
    const struct pong *pong = client_call(client, &ping_type, &(struct ping){ 0 }, &arena, error);
    return pong ? clusters_check_known(pong->cluster, names, error) : -1;
}

void clusters_print_title(const char *cluster, const struct word_list *names)
{
    if (names->count)
        printf("CLUSTER: %s\n", cluster);
}
