#include "controller/server/name_service.h"

#include "broker/local/access.h"
#include "schemas/base/text.h"

#include <errno.h>
#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <sys/param.h>

enum { FIRST_ROOM = 4096, MOST_ROOM = 64 << 20 /* a group's entry lists all of its members */ };

/* The _r calls say ERANGE until they have room for the entry's strings. */
struct room {
    char *data;
    size_t size;
    int result;
};

#define SCOPED_ROOM(name) OWNED(room_release) struct room name = { .result = ERANGE }

static void room_release(struct room *room)
{
    free(room->data);
}

static bool room_try_again(struct room *room)
{
    if ((room->result != ERANGE && room->result != EINTR) || room->size >= MOST_ROOM)
        return false;
    room->size = room->size ? 2 * room->size : FIRST_ROOM;
    room->data = xreallocarray(room->data, room->size, 1);
    return true;
}

/* Some modules say ENOENT or ESRCH where POSIX wants zero and no entry. */
static int check(const struct room *room, const char *kind, const char *id, struct error *error)
{
    if (room->result == 0 || room->result == ENOENT || room->result == ESRCH)
        return 0;
    return fail(error, ERROR_CODE_USER,
                "the controller's name service failed for %s %s (%s); try again, or tell "
                "an admin",
                kind, id, strerrordesc_np(room->result));
}

/* A text that breaks the schema's limit would be stored, and then refused by every reader. */
static const char *within(struct arena *arena, const char *text, size_t limit)
{
    return text && strlen(text) <= limit ? arena_strdup(arena, text) : NULL;
}

int name_service_group(uint32_t gid, struct arena *arena, const char **name, struct error *error)
{
    SCOPED_ROOM(room);
    struct group entry, *found = NULL;
    while (room_try_again(&room))
        room.result = getgrgid_r(gid, &entry, room.data, room.size, &found);
    *name = found ? within(arena, found->gr_name, MAX_NAME) : NULL;
    return check(&room, "gid", arena_printf(arena, "%" PRIu32, gid), error);
}

static int find_groups(struct arena *arena, struct identity *identity, struct error *error)
{
    FREED gid_t *groups = xmalloc(MAX_GROUPS * sizeof *groups);
    int count = MAX_GROUPS;
    if (getgrouplist(identity->name, identity->gid, groups, &count) < 0)
        return fail(error, ERROR_CODE_USER, "%s is in more than the %d groups that Linux allows",
                    identity->name, (int)MAX_GROUPS);
    identity->groups_count = identity->group_names_count = (size_t)count;
    uint32_t *gids = ARENA_NEW(arena, uint32_t, (size_t)count);
    const char **names = ARENA_NEW(arena, const char *, (size_t)count);
    identity->groups = gids;
    identity->group_names = names;
    for (int i = 0; i < count; i++) {
        const char *name;
        if (name_service_group(groups[i], arena, &name, error) < 0)
            return -1;
        gids[i] = groups[i];
        names[i] = name ? name : arena_printf(arena, "%u", groups[i]);
    }
    return 0;
}

static int describe(const struct passwd *found, struct arena *arena, struct identity *out,
                    struct error *error)
{
    out->uid = found->pw_uid;
    out->gid = found->pw_gid;
    out->name = within(arena, found->pw_name, MAX_NAME);
    out->home = within(arena, found->pw_dir, MAX_PATH);
    out->shell = within(arena, found->pw_shell, MAX_PATH);
    return out->name ? find_groups(arena, out, error) : 0;
}

int name_service_identity(uint32_t uid, struct arena *arena, struct identity *out,
                          struct error *error)
{
    SCOPED_ROOM(room);
    struct passwd entry, *found = NULL;
    while (room_try_again(&room))
        room.result = getpwuid_r(uid, &entry, room.data, room.size, &found);
    *out = (struct identity){ .uid = uid };
    return found ? describe(found, arena, out, error)
                 : check(&room, "uid", arena_printf(arena, "%" PRIu32, uid), error);
}

int name_service_named(const char *name, struct arena *arena, struct identity *out,
                       struct error *error)
{
    SCOPED_ROOM(room);
    struct passwd entry, *found = NULL;
    while (room_try_again(&room))
        room.result = getpwnam_r(name, &entry, room.data, room.size, &found);
    *out = (struct identity){ .uid = UID_NOBODY, .gid = UID_NOBODY };
    return found ? describe(found, arena, out, error) : check(&room, "user", name, error);
}

const char *identity_group_name(const struct identity *identity, uint32_t gid)
{
    for (size_t i = 0; i < identity->groups_count && i < identity->group_names_count; i++)
        if (identity->groups[i] == gid)
            return identity->group_names[i];
    return NULL;
}

bool name_service_keep_groups(const struct identity *earlier, struct arena *arena,
                              struct identity *now)
{
    size_t count = now->groups_count, most = MIN(count + earlier->groups_count, MAX_GROUPS);
    uint32_t *gids = memcpy(ARENA_NEW(arena, uint32_t, most), now->groups, count * sizeof *gids);
    const char **names = ARENA_NEW(arena, const char *, most);
    for (size_t i = 0; i < count; i++) {
        const char *name = now->group_names[i];
        bool is_nameless = !name[strspn(name, "0123456789")];
        const char *known = is_nameless ? identity_group_name(earlier, gids[i]) : NULL;
        names[i] = known ? known : name;
    }
    for (size_t i = 0; i < earlier->group_names_count && count < most; i++) {
        const char *name;
        if (identity_group_name(now, earlier->groups[i]))
            continue;
        name_service_group(earlier->groups[i], arena, &name, &(struct error){ 0 });
        if (name)
            continue; /* the user has left it */
        gids[count] = earlier->groups[i];
        names[count++] = earlier->group_names[i];
    }
    bool has_kept = count > now->groups_count;
    now->groups = gids;
    now->group_names = names;
    now->groups_count = now->group_names_count = count;
    return has_kept;
}

int name_service_uid(const char *user, uint32_t *out, struct error *error)
{
    SCOPED_ROOM(room);
    struct passwd entry, *found = NULL;
    while (room_try_again(&room))
        room.result = getpwnam_r(user, &entry, room.data, room.size, &found);
    if (found)
        *out = found->pw_uid;
    else if (text_to_u32(user, 0, UINT32_MAX - 1, out, error) < 0)
        return fail(error, ERROR_CODE_USER, "this host knows no user \"%s\"", user);
    return 0;
}
