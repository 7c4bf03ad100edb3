/* Where the settings put each daemon on a site's network. */
#pragma once

#include "schemas/settings/keys.h"
#include "schemas/values/ranges.h"

struct controller_ports {
    uint32_t requests, events, replication;
    uint32_t gate; /* of a login host */
};

/* The first four of SlurmctldPort and the numbers after it, passing over SlurmdPort. */
int ports_for_controllers(const struct settings *settings, struct controller_ports *out,
                          struct error *error);
/* Reads Port= of a line with so many nodes. Takes NULL. */
int ports_for_nodes(const char *text, size_t node_count, struct ranges *out, struct error *error);

/* tcp://ADDRESS:PORT, for a name or an address of either family. */
const char *endpoint_to_reach(struct arena *arena, const char *address, uint32_t port);
/* What the daemon at such an endpoint binds: every address of its host, since the one that others
 * use may be a name or belong to a router. A daemon that is reached on loopback stays there. NULL
 * for NULL. */
const char *endpoint_behind(struct arena *arena, const char *endpoint);
/* Splits tcp://ADDRESS:PORT. */
const char *endpoint_address(struct arena *arena, const char *endpoint, uint32_t *port);

bool address_is_number(const char *address);
int address_check(const char *address, struct error *error); /* a name, or a number */

/* The node with that name, else the first with that NodeHostname, else NULL. */
const struct node_declaration *node_on_host(const struct settings *settings, const char *host);

extern const struct value_type ports_value; /* const char * */
