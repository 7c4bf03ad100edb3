/* What the verbs of sacctmgr share. */
#pragma once

#include "broker/local/client.h"
#include "cli/command/options.h"
#include "cli/control/keywords.h"

enum table_layout { LAYOUT_ALIGNED, LAYOUT_BAR_AFTER_EACH, LAYOUT_BAR_BETWEEN };

struct sacctmgr {
    bool immediate, no_header, quiet, read_only, with_associations;
    enum table_layout layout;
    struct client *client;
    struct arena *arena; /* of the command that is running */
};

/* What follows the entity in a command. */
struct specification {
    struct word_list accounts, users, default_accounts, parents, clusters, partitions;
    struct word_list descriptions, organizations, format;
    bool with_associations, with_sub_accounts, only_defaults, without_limits, tree;
};

/* Where a key applies: an entity under a verb. */
enum key_scope {
    ADD_ACCOUNT = 1 << 0,
    ADD_USER = 1 << 1,
    LIST_ACCOUNTS = 1 << 2,
    LIST_USERS = 1 << 3,
    LIST_ASSOCIATIONS = 1 << 4,
};

int specification_read(struct words words, enum key_scope scope, struct arena *arena,
                       struct specification *out, struct error *error);

/* Returns an exit status, or -1 with the error. */
typedef int entity_action(const struct sacctmgr *self, const struct specification *specification,
                          struct error *error);

entity_action add_accounts, add_users;
entity_action list_accounts, list_users, list_associations;
