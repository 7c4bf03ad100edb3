/* A site's controller keeps the settings and the roster in a file beside its store. It first starts
 * from that. And a store that is lost, or restored from a backup, then brings back no revoked key,
 * and does not make the controller forget the other one. */
#pragma once

#include "broker/keys/passport.h"
#include "controller/server/configuration.h"

/* Replaces *stored, which may be NULL and is for free(), if the file knows better. */
int settings_copy_consult(const char *path, struct settings_version **stored, struct error *error);
/* Does nothing if the file has all this already. */
void settings_copy_write(const char *path, const struct configuration *configuration);
/* If the passport has two secrets, keeps the one that the roster names. */
int settings_copy_choose_key(const char *path, struct passport *passport, struct error *error);
