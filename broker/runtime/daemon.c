#include "broker/runtime/daemon.h"

#include "broker/runtime/heap.h"
#include "broker/runtime/install.h"
#include "broker/runtime/log.h"
#include "broker/runtime/places.h"
#include "broker/runtime/restart.h"
#include "broker/runtime/service.h"
#include "schemas/base/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <grp.h>
#include <libgen.h>
#include <pwd.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OPTION_PID_FILE = 256, OPTION_VERBOSE, OPTION_HELP, OPTION_VERSION, OPTION_FIRST_PATH };

struct own_options {
    const struct daemon_path *paths;
    const struct daemon_switch *switches;
    size_t path_count, switch_count;
};

static void print_help(const struct own_options *own)
{
    printf("Usage: %s [OPTION]...\n"
           "Without --passport it starts from what sluice init or sluice join left on this host.\n",
           program_invocation_short_name);
    for (size_t i = 0; i < own->path_count; i++)
        printf("  --%-9s PATH  %s\n", own->paths[i].option, own->paths[i].help);
    puts("  --pid-file  PATH  write the process id here, and refuse to start twice\n"
         "  --verbose         log more");
    for (size_t i = 0; i < own->switch_count; i++)
        printf("  -%c, --%-11s %s\n", own->switches[i].letter, own->switches[i].option,
               own->switches[i].help);
}

/* For getopt_long, and for free(). */
static struct option *list_options(const struct own_options *own, struct buffer *letters)
{
    struct option *options = xcalloc(own->path_count + own->switch_count + 5, sizeof *options);
    struct option *next = options;
    *next++ = (struct option){ "pid-file", required_argument, NULL, OPTION_PID_FILE };
    *next++ = (struct option){ "verbose", no_argument, NULL, OPTION_VERBOSE };
    *next++ = (struct option){ "help", no_argument, NULL, OPTION_HELP };
    *next++ = (struct option){ "version", no_argument, NULL, OPTION_VERSION };
    for (size_t i = 0; i < own->path_count; i++)
        *next++ = (struct option){ own->paths[i].option, required_argument, NULL,
                                   OPTION_FIRST_PATH + (int)i };
    for (size_t i = 0; i < own->switch_count; i++) {
        *next++ =
            (struct option){ own->switches[i].option, no_argument, NULL, own->switches[i].letter };
        buffer_add_char(letters, own->switches[i].letter);
    }
    return options;
}

static bool take_switch(const struct own_options *own, int letter)
{
    for (size_t i = 0; i < own->switch_count; i++) {
        const struct daemon_switch *given = &own->switches[i];
        if (given->letter != letter)
            continue;
        if (given->instead)
            given->instead();
        else
            *given->is_set = true;
        return true;
    }
    return false;
}

static const char *read_options(int argc, char **argv, const struct own_options *own)
{
    const struct daemon_path *paths = own->paths;
    SCOPED_BUFFER(letters);
    FREED struct option *options = list_options(own, &letters);
    const char *pid_file = NULL;
    for (int found;
         (found = getopt_long(argc, argv, buffer_text(&letters), options, NULL)) != -1;) {
        if (found >= OPTION_FIRST_PATH) {
            *paths[found - OPTION_FIRST_PATH].value = optarg;
        } else if (found == OPTION_PID_FILE) {
            pid_file = optarg;
        } else if (found == OPTION_VERBOSE) {
            log_be_verbose();
        } else if (found == OPTION_VERSION) {
            printf("Sluice %s\n", sluice_version);
            exit(0);
        } else if (!take_switch(own, found)) {
            print_help(own);
            exit(found == OPTION_HELP ? 0 : 2);
        }
    }
    bool is_of_site = !*paths[0].value;
    for (size_t i = 0; i < own->path_count; i++) {
        if (!*paths[i].value && is_of_site) {
            *paths[i].value = paths[i].at_a_site;
        } else if (!*paths[i].value) {
            log_error("--%s is needed: %s", paths[i].option, paths[i].help);
            exit(2);
        }
    }
    if (optind < argc) {
        log_error("did not expect \"%s\"; see --help", argv[optind]);
        exit(2);
    }
    return pid_file;
}

/* A POSIX record lock tells who holds it, and no child inherits it. */
static int lock_pid_file(const char *path)
{
    struct flock lock = { .l_type = F_WRLCK };
    int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
    struct flock obstacle = lock;
    /* Any user can take a lock to read, which must not keep a daemon from starting. */
    if (fd >= 0 && fcntl(fd, F_SETLK, &lock) < 0 && fcntl(fd, F_GETLK, &obstacle) == 0 &&
        obstacle.l_type == F_RDLCK && unlink(path) == 0) {
        close(fd);
        fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    }
    if (fd >= 0 && fcntl(fd, F_SETLK, &lock) < 0) {
        log_error("another daemon holds %s; stop it first", path);
        exit(1);
    }
    if (fd < 0 || fchmod(fd, 0644) < 0 || ftruncate(fd, 0) < 0 ||
        dprintf(fd, "%d\n", getpid()) < 0) {
        log_error("cannot write %s: %s", path, strerror(errno));
        exit(1);
    }
    return fd;
}

static void must(bool done, const char *what, const char *path)
{
    if (!done) {
        log_error("cannot %s %s: %s", what, path, strerror(errno));
        exit(1);
    }
}

static void become_owner(const struct stat *home, const char *path)
{
    const struct passwd *user = getpwuid(home->st_uid);
    must((user ? initgroups(user->pw_name, home->st_gid) : setgroups(0, NULL)) == 0 &&
             setresgid(home->st_gid, home->st_gid, home->st_gid) == 0 &&
             setresuid(home->st_uid, home->st_uid, home->st_uid) == 0,
         "become the owner of", path);
}

static void settle_at_site(const char *passport, const char *pid_file)
{
    FREED char *copy = xstrdup(passport);
    FREED char *usual = xasprintf(SITE_DOORS "/%s.pid", program_invocation_short_name);
    const char *folder = dirname(copy);
    struct stat home;
    if (access(passport, F_OK) < 0 && errno == ENOENT) {
        log_error("there is no %s; set this host up with sluice init or sluice join", passport);
        exit(1);
    }
    must(access(passport, R_OK) == 0 && stat(folder, &home) == 0, "read", passport);
    must(mkdir(SITE_DOORS, 0755) == 0 ? chmod(SITE_DOORS, 0755) == 0 : errno == EEXIST, "make",
         SITE_DOORS);
    int lock = lock_pid_file(pid_file ? pid_file : usual);
    must(chdir("/") == 0, "enter", "/");
    if (geteuid() != 0 || home.st_uid == 0)
        return;
    /* So that it can open its door, and start anew without root. */
    must(fchown(lock, home.st_uid, home.st_gid) == 0, "hand over", usual);
    if (strcmp(folder, SITE_BROKER_HOME) == 0)
        must(chown(SITE_DOORS, home.st_uid, home.st_gid) == 0, "hand over", SITE_DOORS);
    become_owner(&home, folder);
}

pid_t daemon_holding(const char *pid_file)
{
    struct flock lock = { .l_type = F_RDLCK };
    OWNED(close_fd) int fd = open(pid_file, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
}

static void on_stop_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    (void)events;
    log_info("stopping on SIG%s", sigabbrev_np(watcher->signum));
    daemon_forgo_restart();
    ev_break(loop, EVBREAK_ALL);
}

struct ev_loop *daemon_start(int argc, char **argv, const struct daemon_path *paths, size_t count)
{
    return daemon_start_with(argc, argv, paths, count, NULL, 0);
}

struct ev_loop *daemon_start_with(int argc, char **argv, const struct daemon_path *paths,
                                  size_t count, const struct daemon_switch *switches,
                                  size_t switch_count)
{
    static ev_signal terminate, interrupt;
    daemon_remember_start(argc, argv);
    const char *pid_file =
        read_options(argc, argv, &(struct own_options){ paths, switches, count, switch_count });
    if (paths[0].at_a_site && *paths[0].value == paths[0].at_a_site)
        settle_at_site(*paths[0].value, pid_file);
    else if (pid_file)
        lock_pid_file(pid_file);

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    signal(SIGPIPE, SIG_IGN);
    heap_keep_for_chunks();

    struct ev_loop *loop = ev_default_loop(EVBACKEND_EPOLL | EVFLAG_NOENV);
    if (!loop || sodium_init() < 0) {
        log_error("cannot start the event loop or libsodium");
        exit(1);
    }
    ev_signal_init(&terminate, on_stop_signal, SIGTERM);
    ev_signal_init(&interrupt, on_stop_signal, SIGINT);
    ev_signal_start(loop, &terminate);
    ev_signal_start(loop, &interrupt);
    service_attend(loop);
    return loop;
}
