#include "cli/command/clusters.h"

#include "cli/command/report.h"
#include "schemas/base/text.h"

#include <stdio.h>

static bool means(const char *name, const char *cluster)
{
    return text_equal_nocase(name, "all") || text_equal_nocase(name, cluster);
}

int clusters_check_known(const char *local, const struct word_list *names, struct error *error)
{
    bool has_local = false;
    for (size_t i = 0; i < names->count; i++)
        has_local |= means(names->words[i], local);
    for (size_t i = 0; i < names->count; i++) {
        if (means(names->words[i], local))
            continue;
        error_set(error, ERROR_CODE_INVALID,
                  "No cluster '%s' known by database; --clusters takes %s or all", names->words[i],
                  local);
        if (!has_local)
            return -1;
        report_failure(error);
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
