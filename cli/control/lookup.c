#include "cli/control/lookup.h"

#include "cli/command/logins.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"

#include <ctype.h>

enum { MAX_HOST_FILE = 16 << 20 };

int lookup_uid(const char *user, uint32_t *uid, struct error *error)
{
    if (!login_uid(user, uid))
        return fail(error, ERROR_CODE_INVALID, "Invalid user name: %s", user);
    return 0;
}

int lookup_hosts(const char *text, struct arena *arena, struct hostlist *out, struct error *error)
{
    if (!strchr(text, '/'))
        return hostlist_expand(text, arena, out, error);
    SCOPED_BUFFER(content);
    if (file_read(text, MAX_HOST_FILE, &content, error) < 0)
        return -1;
    if (strlen(buffer_text(&content)) != content.size)
        return fail(error, ERROR_CODE_INVALID, "%s is not a text file", text);
    if (hostlist_expand(arena_strdup(arena, buffer_text(&content)), arena, out, error) < 0)
        return fail_within(error, "%s", text);
    return 0;
}

const char *lower_case(const char *text, struct arena *arena)
{
    char *copy = arena_strdup(arena, text);
    for (char *next = copy; next && *next; next++)
        *next = (char)tolower((unsigned char)*next);
    return copy;
}
