/* The daemons of a local cluster, and their keys and addresses. */
#pragma once

#include "broker/keys/passport.h"
#include "schemas/settings/settings.h"
#include "schemas/values/hostlist.h"

/* All but the last are also their daemons' places in the list. The standby may be missing. */
enum member_kind { MEMBER_CONTROLLER, MEMBER_BROKER, MEMBER_STANDBY, MEMBER_NODE };

struct member {
    enum member_kind kind;
    const char *stem; /* of the names of its files */
    const char *pid_file, *passport_file, *log_file;
    struct passport passport;

    bool is_left_out; /* by cluster_start */
    pid_t child;      /* if this command started it */
    off_t log_start;  /* where that child's lines begin */
};

struct cluster {
    const char *folder;
    struct member *members;
    size_t count, first_node;
    bool has_standby; /* set it to add one; a cluster that has had one keeps it */
    struct arena *arena;
};

/* Refuses a name that is no good for a file. */
int cluster_check_names(const struct settings *settings, struct error *error);

/* These fill in `members`: from the folder's roster, if it has one, or for these nodes. A member
 * keeps the passport that it has in the folder, or else gets new keys. */
int cluster_from_roster(struct cluster *cluster, struct error *error);
int cluster_from_names(struct cluster *cluster, struct hostlist nodes, struct error *error);

/* Gives each member that is not running a free port, the same as before if it can, and writes the
 * passports and the roster. Stops any daemon whose passport is now stale. */
int cluster_assign_addresses(struct cluster *cluster, struct error *error);

/* Starts the members that are not running, and returns once the controller and those nodes are in
 * touch. `started` counts them. */
int cluster_start(struct cluster *cluster, size_t *started, struct error *error);
