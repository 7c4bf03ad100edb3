/* The files of keys. A passport tells one daemon, or one user's machine, who it is and where its
 * controller is; a roster file lists the hosts of a local cluster. Only their owner may change
 * them.
 */
#pragma once

#include "broker/keys/credential.h"

struct passport {
    const char *name;
    uint8_t secret_key[KEY_SIZE], public_key[KEY_SIZE];
    const char *door; /* the path of the socket for local clients; not for a controller */
    const char
        *listen; /* tcp://...: a node's address for the tree, or a controller's for requests */
    const char *events;     /* where the controller publishes; a daemon that has this subscribes */
    const char *controller; /* where it takes requests */
    uint8_t controller_key[KEY_SIZE];

    /* Where there is a standby. */
    const char *standby, *standby_events; /* as controller and events */
    uint8_t standby_key[KEY_SIZE];
    const char *testimony;   /* a witness's file; the default is beside the passport */
    const char *replication; /* where a controller listens for the other and for the witness */
    uint8_t signing_secret[KEY_SIZE]; /* for credentials, and the same at both controllers */

    uint8_t next_secret_key[KEY_SIZE]; /* a controller's, while its key is being replaced */
    uint8_t gate_secret[KEY_SIZE]; /* a login host's: users pin it, so it outlasts its own key */
    const char *uid;               /* in a user's: theirs on the cluster */
    const char *path;              /* where it was loaded from; no line of the file */
};

void passport_make_keys(struct passport *passport);
void passport_set_key(struct passport *passport, const uint8_t secret[KEY_SIZE]);
bool passport_has_signing_secret(const struct passport *passport);
int passport_save(const struct passport *passport, const char *path, struct error *error);
/* At its own path, as home_file_keep. */
int passport_keep(const struct passport *passport, struct error *error);
/* Refuses a file that others can read. */
int passport_load(const char *path, struct arena *arena, struct passport *out, struct error *error);

int roster_save(const struct host *hosts, size_t count, const char *path, struct error *error);
/* Fills in the directory's hosts. */
int roster_load(const char *path, struct arena *arena, struct directory *out, struct error *error);

/* Replaces a private file so that a power cut leaves one whole. It belongs to its folder's owner.
 */
int home_file_keep(const char *path, struct bytes content, struct error *error);
/* A controller's HOME_SETTINGS, which always has a roster. */
int settings_copy_load(const char *path, struct arena *arena, struct settings_version *out,
                       struct error *error);

static inline bool host_is_users(const struct host *host)
{
    return host->enrolment && host->enrolment->user;
}
