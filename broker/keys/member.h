/* The roster's entries for a host that sluice init or sluice join sets up. */
#pragma once

#include "broker/keys/credential.h"
#include "schemas/settings/settings.h"

#define CONTROLLER_SUFFIX "@controller"

struct member_plan {
    const char *name, *address;
    struct bytes key, gate_key, invitation;
    bool is_node, is_login;
};

int member_check_name(const char *name, struct error *error);
/* The settings may add a domain. Takes NULL for their name. */
bool member_is_called(const char *host, const char *in_settings);
/* What adds the nodes of one `NodeName=...` to the settings. It borrows that. */
struct amendment member_creation(const char *const *pair);

/* The door has the host's own name. */
const char *member_controller_name(const char *host, struct arena *arena);

/* The entries borrow from the plan. */
int member_door(const struct member_plan *plan, const struct settings *settings,
                struct arena *arena, struct host *out, struct error *error);
int member_controller(const struct member_plan *plan, const struct settings *settings,
                      struct arena *arena, struct host *out, struct error *error);

/* Where a node listens: as its line says, and else at the address that it joined with. `node` may
 * be NULL. */
const char *member_endpoint(const struct settings *settings, const struct node_declaration *node,
                            const char *joined_with, struct arena *arena);
