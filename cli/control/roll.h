/* The clusters that this one knows: their federations, and where their controllers are. */
#pragma once

#include "broker/local/client.h"

struct roll {
    const struct federation_list *chart;
    const struct link_list *links;
};

const struct roll *roll_fetch(struct client *client, struct arena *arena, struct error *error);

/* These return NULL if there is none. */
const struct member_info *roll_member(const struct federation_list *chart, const char *cluster);
const char *roll_address(const struct roll *roll, const char *cluster); /* as host:port */
