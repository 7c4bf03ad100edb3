#include "cli/site/enrol.h"

#include "broker/keys/passport.h"
#include "broker/local/client.h"
#include "broker/local/envoy.h"
#include "cli/command/report.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static int make_folders_above(const char *path, struct arena *arena, struct error *error)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        const char *folder = arena_strndup(arena, path, (size_t)(slash - path));
        if (access(folder, F_OK) < 0 && mkdir(folder, 0700) < 0)
            return fail_errno(error, "cannot make the folder %s", folder);
    }
    return 0;
}

/* Under the key of `holder`, which is saved at `path` for the envoy. */
static int offer(const struct passport *holder, const char *path, const struct passport *next,
                 struct error *error)
{
    SCOPED_ARENA(arena);
    if (passport_save(holder, path, error) < 0)
        return -1;
    setenv("SLUICE_DOOR", path, true);
    OWNED(client_destroy) struct client *client = client_new(NULL);
    struct key_offer request = { .name = next->name,
                                 .key = bytes_of(next->public_key, KEY_SIZE),
                                 .in_use = holder == next };
    return client_call(client, &key_offer_type, &request, &arena, error) ? 0 : -1;
}

static struct passport passport_of(const struct join_token *token, struct arena *arena)
{
    struct passport passport = { .name = token->name,
                                 .uid = arena_printf(arena, "%u", token->uid),
                                 .controller = token->listeners[0].endpoint };
    passport_set_key(&passport, token->secret.data);
    memcpy(passport.controller_key, token->listeners[0].key.data, KEY_SIZE);
    if (token->listeners_count > 1) {
        passport.standby = token->listeners[1].endpoint;
        memcpy(passport.standby_key, token->listeners[1].key.data, KEY_SIZE);
    }
    return passport;
}

/* The token's key has been in other hands, so it is at once replaced by one that has not. */
int enrol_machine(const struct join_token *token, struct error *error)
{
    SCOPED_ARENA(arena);
    FREED char *path = envoy_usual_passport();
    if (!path || !token->name)
        return fail(error, ERROR_CODE_INVALID, "set HOME, beneath which the key is kept");
    const char *named = arena_strdup(&arena, getenv("SLUICE_DOOR"));
    const char *draft = arena_printf(&arena, "%s.joining", path);
    struct passport first = passport_of(token, &arena), own = first;
    passport_make_keys(&own);
    if (make_folders_above(path, &arena, error) < 0 || offer(&first, draft, &own, error) < 0 ||
        offer(&own, draft, &own, error) < 0) {
        unlink(draft);
        return -1;
    }
    const char *old = arena_printf(&arena, "%s.old", path);
    if (rename(path, old) == 0)
        report_note("the earlier key is now in %s", old);
    if (file_rename_durably(draft, path, error) < 0)
        return -1;
    printf("This machine has the key %s for the cluster %s, in %s.\n", token->name, token->cluster,
           path);
    setenv("SLUICE_DOOR", named ? named : "", true);
    FREED char *door = client_door_path();
    if (!text_equal(door, path))
        report_note("commands go to %s here, unless SLUICE_DOOR names that file", door);
    return 0;
}
