#include "nodes/step/namesake.h"

#include "broker/runtime/log.h"
#include "nodes/processes/spool_files.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"
#include "schemas/values/timestamp.h"

#include <fcntl.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FRESH_SECONDS = 60,
    /* How long a launch waits for the directory, with an older answer at hand and without. */
    REFRESH_PATIENCE_MS = 1000,
    FIRST_PATIENCE_MS = 5000,
};

/* A uid may have several names, and a directory may ignore case and domains. */
static const char *local_name(const struct identity *identity)
{
    const struct passwd *user = getpwuid(identity->uid);
    if (!user || text_equal(user->pw_name, identity->name))
        return user ? identity->name : "";
    const char *other = xstrdup(user->pw_name);
    user = getpwnam(identity->name);
    return user && user->pw_uid == identity->uid ? identity->name : other;
}

/* In a child, since a lookup cannot be interrupted. False if it gave no answer in time. */
static bool ask(const struct identity *identity, int patience_ms, char name[MAX_NAME + 1])
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    OWNED(close_fd) int answers = ends[0];
    pid_t child = fork();
    if (child == 0) {
        const char *found = local_name(identity);
        _exit(write_all(ends[1], found, strnlen(found, MAX_NAME) + 1) < 0);
    }
    close(ends[1]);
    if (child < 0)
        return false;
    bool has_answer =
        poll(&(struct pollfd){ .fd = answers, .events = POLLIN }, 1, patience_ms) > 0 &&
        read(answers, name, MAX_NAME + 1) > 0;
    name[MAX_NAME] = '\0';
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return has_answer;
}

int namesake_check(const struct identity *identity, const char *node, struct error *error)
{
    if (!identity->name || identity->uid == 0)
        return 0;
    FREED char *path = xasprintf(SPOOL_USERS "/%u", identity->uid);
    SCOPED_BUFFER(kept);
    struct error ignored;
    struct stat status;
    bool is_kept = stat(path, &status) == 0 && file_read(path, MAX_NAME, &kept, &ignored) == 0;
    const char *name = buffer_text(&kept);
    if (is_kept && labs(timestamp_now() - status.st_mtime) < FRESH_SECONDS &&
        (!*name || text_equal(name, identity->name)))
        return 0;

    char answer[MAX_NAME + 1] = "";
    if (ask(identity, is_kept ? REFRESH_PATIENCE_MS : FIRST_PATIENCE_MS, answer))
        name = answer;
    else
        log_warning("the name service is slow to answer for uid %u", identity->uid);
    mkdir(SPOOL_USERS, 0700);
    file_replace(path, bytes_of_text(name), 0600, &ignored);
    if (!*name || text_equal(name, identity->name))
        return 0;
    return fail(error, ERROR_CODE_USER,
                "uid %u is %.100s at the controller, and %.100s on node %.100s; give each user the "
                "same uid on every host",
                identity->uid, identity->name, name, node);
}
