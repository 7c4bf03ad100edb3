#include "cli/command/logins.h"

#include "schemas/base/text.h"

#include <pwd.h>
#include <unistd.h>

bool login_uid(const char *name, uint32_t *uid)
{
    const struct passwd *entry = getpwnam(name);
    if (entry)
        *uid = entry->pw_uid;
    else if (*name && text_equal(name, getenv("USER")) && !getpwuid(getuid()))
        *uid = getuid();
    else
        return text_to_u32(name, 0, UINT32_MAX - 1, uid, &(struct error){ 0 }) == 0;
    return true;
}
