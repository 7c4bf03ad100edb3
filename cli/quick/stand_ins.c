/* What sluice-quick calls in place of the C library's functions that load shared libraries. Users
 * and groups come from sluice-lookup. */
#include "broker/runtime/install.h"
#include "cli/command/report.h"
#include "cli/quick/lookup/answer.h"
#include "schemas/base/buffer.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <spawn.h>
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

/* What is left to read of an answer. */
struct fields {
    char *next, *end;
};

/* The helper's status would not tell, since our caller may have us ignore SIGCHLD. */
static bool is_whole(const struct buffer *answer)
{
    size_t size = answer->size;
    return size && answer->data[size - 1] == LOOKUP_END && (size == 1 || !answer->data[size - 2]);
}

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
    if (result == 0 && !is_whole(out))
        return fail(error, ERROR_CODE_SYSTEM, "%s ended without an answer", argv[0]);
    return result;
}

/* A listing may ask about one user for each of its lines, so answers are kept. Without one, a name
 * could be taken for an id, so the command ends. */
static struct fields ask(const char *what, const char *key, const char *more)
{
    static struct answer *answers;
    struct answer *answer;
    FREED char *question = xasprintf("%s %s %s", what, more ? more : "", key);
    HASH_FIND_STR(answers, question, answer);
    if (!answer) {
        answer = xcalloc(1, sizeof *answer);
        answer->question = xstrdup(question);
        HASH_ADD_STR(answers, question, answer);
        FREED char *program = install_path(PATH_LOOKUP);
        const char *argv[] = { program, what, key, more, NULL };
        struct error error;
        if (run_lookup(argv, &answer->text, &error) < 0)
            exit(report_failure(&error));
    }
    return (struct fields){ answer->text.data, answer->text.data + answer->text.size - 1 };
}

static char *take_text(struct fields *fields)
{
    if (fields->next == fields->end)
        return NULL;
    char *text = fields->next;
    fields->next += strlen(text) + 1;
    return text;
}

static bool take_id(struct fields *fields, uint32_t *id)
{
    const char *text = take_text(fields);
    return text && text_to_u32(text, 0, UINT32_MAX, id, &(struct error){ 0 }) == 0;
}

static struct passwd *user_in(struct fields fields)
{
    static struct passwd user;
    bool is_found = (user.pw_name = take_text(&fields)) && take_id(&fields, &user.pw_uid) &&
                    take_id(&fields, &user.pw_gid) && (user.pw_dir = take_text(&fields)) &&
                    (user.pw_shell = take_text(&fields));
    return is_found ? &user : NULL;
}

struct passwd *user_by_name(const char *name)
{
    return user_in(ask("user", name, NULL));
}

struct passwd *user_by_id(uid_t uid)
{
    FREED char *key = xasprintf("%u", uid);
    return user_in(ask("uid", key, NULL));
}

struct group *group_by_name(const char *name)
{
    static struct group group;
    struct fields fields = ask("group", name, NULL);
    return (group.gr_name = take_text(&fields)) && take_id(&fields, &group.gr_gid) ? &group : NULL;
}

int take_groups_of(const char *user, gid_t gid)
{
    FREED char *own = xasprintf("%u", gid);
    FREED gid_t *groups = NULL;
    size_t count = 0;
    struct fields fields = ask("memberships", user, own);
    for (gid_t id; take_id(&fields, &id);)
        APPEND(groups, count, id);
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
