#include "cli/command/logins.h"

#include "broker/local/client.h"
#include "schemas/base/text.h"

#include <pwd.h>
#include <unistd.h>

struct persona login_own(struct arena *arena)
{
    FREED char *door = client_door_path();
    return envoy_persona(door, arena);
}

bool login_uid(const char *name, uint32_t *uid)
{
    SCOPED_ARENA(arena);
    struct persona own = login_own(&arena);
    /* The users of a machine with a key of its own have nothing to do with the cluster's. */
    const struct passwd *entry = own.name ? NULL : getpwnam(name);
    if (own.name && *name && (text_equal(name, own.name) || text_equal(name, getenv("USER"))))
        *uid = own.uid;
    else if (entry)
        *uid = entry->pw_uid;
    else if (*name && text_equal(name, getenv("USER")) && !getpwuid(getuid()))
        *uid = getuid();
    else
        return text_to_u32(name, 0, UINT32_MAX - 1, uid, &(struct error){ 0 }) == 0;
    return true;
}
