/* What sluice-quick calls in place of the C library's functions that load shared libraries. Users
 * and groups come from getent, so from this host's own NSS. */
#include "schemas/base/buffer.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define IN_PLACE_OF(name) __asm__("__wrap_" #name) /* by the linker's --wrap */

struct passwd *user_by_name(const char *name) IN_PLACE_OF(getpwnam);
struct passwd *user_by_id(uid_t uid) IN_PLACE_OF(getpwuid);
struct group *group_by_name(const char *name) IN_PLACE_OF(getgrnam);
int take_groups_of(const char *user, gid_t gid) IN_PLACE_OF(initgroups);
void *load_nothing(const char *path, int flags) IN_PLACE_OF(dlopen);
const char *why_nothing_loads(void) IN_PLACE_OF(dlerror);

enum { MAX_ENTRY = 16 << 20 }; /* a group lists its members */

/* PATH may be anything in a job, so it is only for hosts that keep nothing in /usr/bin. */
static int spawn_getent(const char *database, const char *key, int output, pid_t *pid)
{
    const char *argv[] = { "getent", "--", database, key, NULL };
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    int number = posix_spawn(pid, "/usr/bin/getent", &actions, NULL, (char **)argv, environ);
    if (number == ENOENT)
        number = posix_spawnp(pid, argv[0], &actions, NULL, (char **)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return number;
}

/* The entry's line, or nothing. It lasts until the next call, and the same question is not asked
 * twice in a row. */
static struct buffer *ask(const char *database, const char *key)
{
    static struct buffer entry;
    static char *asked;
    FREED char *question = xasprintf("%s %s", database, key);
    if (text_equal(question, asked))
        return &entry;
    free(asked);
    asked = xstrdup(question);
    entry.size = 0;
    int ends[2];
    pid_t pid;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return &entry;
    int number = spawn_getent(database, key, ends[1], &pid);
    close(ends[1]);
    if (number != 0)
        fprintf(stderr, "cannot run getent to look up %s: %s\n", question, strerror(number));
    else if (file_read_fd(ends[0], "getent", MAX_ENTRY, &entry, &(struct error){ 0 }) < 0)
        entry.size = 0;
    close(ends[0]);
    if (number == 0)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    return &entry;
}

static void close_stream(FILE **stream)
{
    if (*stream)
        fclose(*stream);
}

static FILE *open_entry(const char *database, const char *key)
{
    struct buffer *entry = ask(database, key);
    return entry->size ? fmemopen(entry->data, entry->size, "r") : NULL;
}

/* getent takes a number for an id. */
static bool is_named(const char *found, const char *name)
{
    char *end;
    (void)strtoul(name, &end, 10);
    return *end || text_equal(found, name);
}

static struct passwd *user_by_key(const char *key)
{
    OWNED(close_stream) FILE *entry = open_entry("passwd", key);
    return entry ? fgetpwent(entry) : NULL;
}

struct passwd *user_by_name(const char *name)
{
    struct passwd *user = user_by_key(name);
    return user && is_named(user->pw_name, name) ? user : NULL;
}

struct passwd *user_by_id(uid_t uid)
{
    FREED char *key = xasprintf("%u", uid);
    return user_by_key(key);
}

struct group *group_by_name(const char *name)
{
    OWNED(close_stream) FILE *entry = open_entry("group", name);
    struct group *group = entry ? fgetgrent(entry) : NULL;
    return group && is_named(group->gr_name, name) ? group : NULL;
}

int take_groups_of(const char *user, gid_t gid)
{
    FREED gid_t *groups = NULL;
    size_t count = 0;
    APPEND(groups, count, gid);
    const char *rest = text_after(buffer_text(ask("initgroups", user)), user);
    if (!rest) {
        errno = ENOENT;
        return -1;
    }
    for (uint64_t id; rest += strspn(rest, " "), text_scan_u64(&rest, &id);)
        if (id != gid)
            APPEND(groups, count, (gid_t)id);
    return setgroups(count, groups);
}

void *load_nothing(const char *path, int flags)
{
    return NULL;
}

const char *why_nothing_loads(void)
{
    return "a plugin that was turned on after this command had started; run it again";
}
