/* Finding what users name: users and hosts. */
#pragma once

#include "broker/local/client.h"
#include "schemas/values/hostlist.h"

/* A login name or a number. */
int lookup_uid(const char *user, uint32_t *uid, struct error *error);

/* A folded list, or the path of a file that holds one if there is a slash in it. */
int lookup_hosts(const char *text, struct arena *arena, struct hostlist *out, struct error *error);

/* A copy in lower case, as the names of accounts and QOS are kept. NULL for NULL. */
const char *lower_case(const char *text, struct arena *arena);
