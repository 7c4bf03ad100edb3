/* What the verbs of sacctmgr share. */
#pragma once

#include "broker/local/client.h"
#include "cli/columns/document.h"
#include "cli/command/options.h"
#include "cli/control/sacctmgr/edit.h"
#include "cli/status/ruled.h"

struct sacctmgr {
    bool immediate, no_header, quiet, read_only, with_associations;
    enum delimiting layout;
    enum notation notation;
    struct client *client;
    struct edit *rehearsal; /* takes the changes in place of the controller */
    struct arena *arena;    /* of the command that is running */
    const char *command;    /* as it was typed */
};

/* These return an exit status, or -1 with the error. The words follow the verb, or the entity. */
typedef int verb_action(struct sacctmgr *self, struct words words, struct error *error);
typedef int entity_action(struct sacctmgr *self, enum entity entity, struct words words,
                          struct error *error);

/* For --json and --yaml. Takes the list. */
void sacctmgr_print_document(const struct sacctmgr *self, const char *key, json_t *list);

/* Opens an edit on the controller's accounts. */
int fetch_accounts(const struct sacctmgr *self, struct accounts_query query, struct edit *edit,
                   struct error *error);

/* Makes an edit, shows it, asks, and sends it. It is made again if another change comes first. */
typedef int editor(struct edit *edit, const void *context, struct error *error);
int commit_edit(const struct sacctmgr *self, editor *make, const void *context,
                struct error *error);
bool user_commits(const struct sacctmgr *self); /* asks, unless --immediate */

/* Applies a command that changes accounts to a copy of them, and sends nothing. */
int sacctmgr_rehearse(struct edit *edit, struct words words, struct error *error);

entity_action add_rows, modify_rows, delete_rows, list_rows;
entity_action add_federations, modify_federations, delete_federations, list_federations;
entity_action add_clusters, modify_clusters;
verb_action dump_accounts, load_accounts;
entity_action list_configuration, list_stats, list_runaway_jobs;
verb_action clear_stats, ping_service, reconfigure_service, shut_down_service;
