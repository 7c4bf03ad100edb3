#include "cli/cluster/daemons.h"

#include "broker/runtime/daemon.h"
#include "broker/runtime/install.h"
#include "broker/runtime/places.h"
#include "broker/runtime/spawning.h"
#include "cli/cluster/folder.h"
#include "cli/cluster/patience.h"
#include "cli/cluster/processes.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_ARGUMENTS = 12, LOG_TAIL_BYTES = 2048, LOG_TAIL_LINES = 5, STOP_SECONDS = 20 };

static const char *const programs[] = {
    [MEMBER_CONTROLLER] = PATH_CONTROLLER,
    [MEMBER_BROKER] = PATH_BROKER,
    [MEMBER_STANDBY] = PATH_CONTROLLER,
    [MEMBER_NODE] = PATH_NODE_DAEMON,
};

static const char *const inherited_variables[] = { "TZ", "ASAN_OPTIONS", "LSAN_OPTIONS",
                                                   "UBSAN_OPTIONS" };

static const char **clean_environment(const char *door, struct arena *arena)
{
    const char **variables = ARENA_NEW(arena, const char *, COUNT_OF(inherited_variables) + 3);
    size_t count = 0;
    variables[count++] = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
    /* For the commands in the controller's prolog and epilog. */
    variables[count++] = arena_printf(arena, "SLUICE_DOOR=%s", door);
    for (size_t i = 0; i < COUNT_OF(inherited_variables); i++) {
        const char *value = getenv(inherited_variables[i]);
        if (value)
            variables[count++] = arena_printf(arena, "%s=%s", inherited_variables[i], value);
    }
    return variables;
}

static const char **command_line(const struct cluster *cluster, const struct member *member,
                                 struct arena *arena)
{
    const char **argv = ARENA_NEW(arena, const char *, MAX_ARGUMENTS), **next = argv;
    const char *folder = cluster->folder;
    FREED char *program = install_path(programs[member->kind]);
    *next++ = arena_strdup(arena, program);
    *next++ = arena_printf(arena, "--passport=%s", member->passport_file);
    *next++ = arena_printf(arena, "--pid-file=%s", member->pid_file);
    if (member->kind != MEMBER_BROKER)
        *next++ = arena_printf(arena, "--conf=%s/" FOLDER_CONF, folder);
    if (member->kind == MEMBER_CONTROLLER || member->kind == MEMBER_STANDBY) {
        *next++ = arena_printf(arena, "--roster=%s/" FOLDER_ROSTER, folder);
        *next++ =
            arena_printf(arena, "--state=%s/%s", folder,
                         member->kind == MEMBER_STANDBY ? FOLDER_STANDBY_STATE : FOLDER_STATE);
    }
    if (member->kind == MEMBER_NODE) {
        *next++ = arena_printf(arena, "--spool=%s/spool/%s", folder, member->passport.name);
        *next++ = "--trusted";
    }
    *next = NULL;
    return argv;
}

/* Returns an errno. */
static int spawn_detached(pid_t *pid, const char **argv, const char **environment,
                          const char *folder, int log)
{
    OWNED(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawn_file_actions_addchdir_np(&actions, folder);
    return spawn_apart(pid, argv[0], &actions, POSIX_SPAWN_SETSID, argv, environment);
}

static int spawn_logged(struct member *member, const char **argv, const char *door,
                        const char *folder, struct error *error)
{
    SCOPED_ARENA(arena);
    OWNED(close_fd)
    int log = open(member->log_file, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (log < 0)
        return fail_errno(error, "cannot write %s", member->log_file);
    member->log_start = lseek(log, 0, SEEK_END);
    errno = spawn_detached(&member->child, argv, clean_environment(door, &arena), folder, log);
    return errno ? fail_errno(error, "cannot start %s", argv[0]) : 0;
}

int daemon_spawn_bare(struct member *member, const char *program, struct error *error)
{
    return spawn_logged(member, (const char *[]){ program, NULL }, SITE_DOOR, "/", error);
}

int daemon_spawn(const struct cluster *cluster, struct member *member, struct error *error)
{
    SCOPED_ARENA(arena);
    if (member->kind == MEMBER_NODE) {
        char *spool = arena_printf(&arena, "%s/spool/%s", cluster->folder, member->passport.name);
        if (mkdir(spool, 0711) < 0 && errno != EEXIST)
            return fail_errno(error, "cannot make the folder %s", spool);
    }
    return spawn_logged(member, command_line(cluster, member, &arena),
                        cluster->members[MEMBER_BROKER].passport.door, cluster->folder, error);
}

void daemon_log_tail(const struct member *member, struct buffer *out)
{
    char tail[LOG_TAIL_BYTES];
    OWNED(close_fd) int log = open(member->log_file, O_RDONLY | O_CLOEXEC);
    if (log < 0)
        return;
    off_t from = lseek(log, 0, SEEK_END) - LOG_TAIL_BYTES;
    ssize_t size =
        pread(log, tail, sizeof tail, from > member->log_start ? from : member->log_start);
    if (size <= 0)
        return;
    ssize_t start = size - 1;
    for (int lines = 0; start > 0; start--)
        if (tail[start - 1] == '\n' && ++lines == LOG_TAIL_LINES)
            break;
    buffer_add(out, tail + start, (size_t)(size - start));
}

/* A child that has only just started does not hold its pid file yet. */
static pid_t running_pid(const struct member *member)
{
    return member->child && process_is_alive(member->child) ? member->child
                                                            : daemon_holding(member->pid_file);
}

size_t daemons_running(const struct member *members, size_t count)
{
    size_t running = 0;
    for (size_t i = 0; i < count; i++)
        running += running_pid(&members[i]) > 0;
    return running;
}

/* Forgets each process as it ends, and returns one that has not ended in time, or 0. */
static pid_t signal_and_wait(pid_t *pids, size_t count, int signal_number)
{
    for (size_t i = 0; i < count; i++) {
        if (pids[i] > 0) {
            kill(pids[i], signal_number);
            kill(pids[i], SIGCONT);
        }
    }
    struct patience patience = patience_for(STOP_SECONDS);
    pid_t survivor = 0;
    for (size_t i = 0; i < count; i++) {
        while (pids[i] > 0 && process_is_alive(pids[i]) && patience_pause(&patience))
            continue;
        if (pids[i] > 0 && process_is_alive(pids[i]))
            survivor = pids[i];
        else
            pids[i] = 0;
    }
    return survivor;
}

int daemons_stop(const struct member *members, size_t count, struct error *error)
{
    FREED pid_t *pids = xcalloc(count + 1, sizeof *pids);
    for (size_t i = 0; i < count; i++)
        pids[i] = running_pid(&members[i]);
    pid_t survivor = signal_and_wait(pids, count, SIGTERM);
    if (survivor)
        survivor = signal_and_wait(pids, count, SIGKILL);
    if (survivor)
        return fail(error, ERROR_CODE_SYSTEM, "the daemon with process id %d does not end",
                    survivor);
    for (size_t i = 0; i < count; i++)
        unlink(members[i].pid_file);
    return 0;
}
