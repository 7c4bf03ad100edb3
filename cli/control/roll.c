#include "cli/control/roll.h"

#include "schemas/base/text.h"

const struct roll *roll_fetch(struct client *client, struct arena *arena, struct error *error)
{
    struct roll *roll = ARENA_NEW(arena, struct roll, 1);
    roll->chart =
        client_call(client, &federation_query_type, &(struct federation_query){ 0 }, arena, error);
    if (roll->chart)
        roll->links =
            client_call(client, &link_query_type, &(struct link_query){ 0 }, arena, error);
    return roll->links ? roll : NULL;
}

const struct member_info *roll_member(const struct federation_list *chart, const char *cluster)
{
    for (size_t i = 0; i < chart->clusters_count; i++)
        if (text_equal_nocase(chart->clusters[i].name, cluster))
            return &chart->clusters[i];
    return NULL;
}

const char *roll_address(const struct roll *roll, const char *cluster)
{
    for (size_t i = 0; i < roll->links->clusters_count; i++) {
        const struct link_status *status = &roll->links->clusters[i];
        if (!status->address || !text_equal_nocase(status->link->name, cluster))
            continue;
        const char *place = text_after(status->address, "tcp://");
        return place ? place : status->address;
    }
    return NULL;
}
