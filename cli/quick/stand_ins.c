/* What sluice-quick calls in place of the C library's functions that load shared libraries. Users
 * and groups come from sluice-lookup. */
#include "broker/runtime/install.h"
#include "cli/command/report.h"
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
#include <uthash.h>

#define IN_PLACE_OF(name) __asm__("__wrap_" #name) /* by the linker's --wrap */

struct passwd *user_by_name(const char *name) IN_PLACE_OF(getpwnam);
struct passwd *user_by_id(uid_t uid) IN_PLACE_OF(getpwuid);
struct group *group_by_name(const char *name) IN_PLACE_OF(getgrnam);
int take_groups_of(const char *user, gid_t gid) IN_PLACE_OF(initgroups);
void *load_nothing(const char *path, int flags) IN_PLACE_OF(dlopen);
const char *why_nothing_loads(void) IN_PLACE_OF(dlerror);

enum { MAX_ANSWER = 1 << 20 };

struct answer {
    char *question;
    struct buffer text;
    UT_hash_handle hh;
};

static int run_lookup(const char *const *argv, struct buffer *out, struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail_errno(error, "cannot make a pipe");
    pid_t pid;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    int number = posix_spawn(&pid, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    errno = number;
    int result = number ? fail_errno(error, "cannot run %s", argv[0])
                        : file_read_fd(ends[0], argv[0], MAX_ANSWER, out, error);
    close(ends[0]);
    if (!number)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    return result;
}

/* A listing may ask about one user for each of its lines, so answers are kept. Without one, a name
 * could be taken for an id, so the command ends. */
static struct buffer *ask(const char *what, const char *key, const char *more)
{
    static struct answer *answers;
    struct answer *answer;
    FREED char *question = xasprintf("%s %s %s", what, more ? more : "", key);
    HASH_FIND_STR(answers, question, answer);
    if (answer)
        return &answer->text;
    answer = xcalloc(1, sizeof *answer);
    answer->question = xstrdup(question);
    HASH_ADD_STR(answers, question, answer);
    FREED char *program = install_path(PATH_LOOKUP);
    struct error error;
    if (run_lookup((const char *[]){ program, what, key, more, NULL }, &answer->text, &error) < 0)
        exit(report_failure(&error));
    return &answer->text;
}

static void close_stream(FILE **stream)
{
    if (*stream)
        fclose(*stream);
}

static FILE *open_answer(const char *what, const char *key)
{
    struct buffer *answer = ask(what, key, NULL);
    return answer->size ? fmemopen(answer->data, answer->size, "r") : NULL;
}

struct passwd *user_by_name(const char *name)
{
    OWNED(close_stream) FILE *answer = open_answer("user", name);
    return answer ? fgetpwent(answer) : NULL;
}

struct passwd *user_by_id(uid_t uid)
{
    FREED char *key = xasprintf("%u", uid);
    OWNED(close_stream) FILE *answer = open_answer("uid", key);
    return answer ? fgetpwent(answer) : NULL;
}

struct group *group_by_name(const char *name)
{
    OWNED(close_stream) FILE *answer = open_answer("group", name);
    return answer ? fgetgrent(answer) : NULL;
}

int take_groups_of(const char *user, gid_t gid)
{
    FREED char *own = xasprintf("%u", gid);
    FREED gid_t *groups = NULL;
    size_t count = 0;
    const char *rest = buffer_text(ask("memberships", user, own));
    for (uint64_t id; text_scan_u64(&rest, &id) && *rest++ == ' ';)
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
