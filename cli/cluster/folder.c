#include "cli/cluster/folder.h"

#include "cli/command/operands.h"
#include "schemas/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *name;
    mode_t mode;
} parts[] = {
    { "keys", 0700 }, { "state", 0700 }, { "run", 0755 }, { "log", 0755 }, { "spool", 0755 },
};

int folder_read_options(const struct option_table *table, void *target, int argc, char **argv,
                        struct arena *arena, struct error *error)
{
    struct option_parser parser = { .table = table, .target = target, .arena = arena };
    return read_options_alone(&parser, argc, argv, "name a folder with --dir", error);
}

/* As realpath, for a path whose last parts may not exist yet. */
static const char *resolve(const char *path, struct arena *arena, struct error *error)
{
    char *existing = arena_strdup(arena, path);
    const char *missing = "";
    for (;;) {
        FREED char *real = realpath(existing, NULL);
        if (real)
            return arena_printf(arena, "%s%s", *missing && !real[1] ? "" : real, missing);
        if (errno != ENOENT || text_equal(existing, ".")) {
            error_set_errno(error, "cannot use the folder %s", path);
            return NULL;
        }
        missing = arena_printf(arena, "/%s%s", basename(arena_strdup(arena, existing)), missing);
        existing = arena_strdup(arena, dirname(existing));
    }
}

static int check_owner(const char *path, uid_t owner, struct error *error)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return fail_errno(error, "cannot use the folder %s", path);
    if (!S_ISDIR(status.st_mode))
        return fail(error, ERROR_CODE_INVALID, "%s is %s; name another folder with --dir", path,
                    S_ISLNK(status.st_mode) ? "a symbolic link" : "not a folder");
    if (status.st_uid != owner)
        return fail(error, ERROR_CODE_INVALID,
                    "%s belongs to uid %u; act as that user, or name another folder with --dir",
                    path, status.st_uid);
    return 0;
}

static int check_protected(const char *path, struct error *error)
{
    struct stat status;
    if (check_owner(path, geteuid(), error) < 0)
        return -1;
    if (lstat(path, &status) == 0 && status.st_mode & (S_IWGRP | S_IWOTH))
        return fail(error, ERROR_CODE_INVALID,
                    "others can write to %s; chmod go-w it, or name a new folder with --dir", path);
    return 0;
}

const char *folder_locate(const char *given, uid_t owner, struct arena *arena, struct error *error)
{
    struct stat status;
    if (!given) {
        /* Anybody can write to /var/tmp, so no link in our place may be followed. */
        const char *parent = resolve("/var/tmp", arena, error);
        const char *path = parent ? arena_printf(arena, "%s/sluice-%u", parent, owner) : NULL;
        if (!path || (lstat(path, &status) == 0 && check_owner(path, owner, error) < 0))
            return NULL;
        return path;
    }
    if (!*given || strchr(given, '\n')) {
        error_set(error, ERROR_CODE_INVALID, "--dir needs the name of a folder, on one line");
        return NULL;
    }
    if (lstat(given, &status) == 0 && S_ISLNK(status.st_mode) && status.st_uid != 0 &&
        status.st_uid != owner) {
        error_set(error, ERROR_CODE_INVALID,
                  "%s is a symbolic link that uid %u made; name the folder itself", given,
                  status.st_uid);
        return NULL;
    }
    return resolve(given, arena, error);
}

bool folder_has(const char *folder, const char *relative)
{
    FREED char *path = xasprintf("%s/%s", folder, relative);
    return access(path, F_OK) == 0;
}

static bool is_empty(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    int entries = 0;
    while (entries <= 2 && readdir(folder))
        entries++;
    closedir(folder);
    return entries <= 2;
}

static int make_folder(const char *path, mode_t mode, struct error *error)
{
    if (mkdir(path, mode) < 0 && errno != EEXIST)
        return fail_errno(error, "cannot make the folder %s", path);
    return 0;
}

static int make_parents(const char *folder, struct error *error)
{
    for (const char *slash = folder; (slash = strchr(slash + 1, '/'));) {
        FREED char *parent = xstrndup(folder, (size_t)(slash - folder));
        if (make_folder(parent, 0755, error) < 0)
            return -1;
    }
    return 0;
}

int folder_create(const char *folder, struct error *error)
{
    /* Only root can run jobs as others, so only root's cluster is open to them. */
    mode_t mode = geteuid() == 0 ? 0755 : 0700;
    if (make_parents(folder, error) < 0 || make_folder(folder, mode, error) < 0 ||
        check_owner(folder, geteuid(), error) < 0)
        return -1;
    if (is_empty(folder) && chmod(folder, mode) < 0)
        return fail_errno(error, "cannot set the mode of %s", folder);
    if (check_protected(folder, error) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        FREED char *path = xasprintf("%s/%s", folder, parts[i].name);
        if (make_folder(path, parts[i].mode, error) < 0 || check_protected(path, error) < 0)
            return -1;
    }
    return 0;
}

int folder_lock(const char *folder, struct error *error)
{
    if (check_protected(folder, error) < 0)
        return -1;
    /* Whoever can open a folder can lock it, so the lock is on one that only the owner can. */
    FREED char *keys = xasprintf("%s/keys", folder);
    int fd = open(keys, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || flock(fd, LOCK_EX) < 0) {
        close_fd(&fd);
        return fail_errno(error, "cannot lock %s", keys);
    }
    return fd;
}

char *folder_barrier(const char *folder)
{
    char *path = xstrdup(folder);
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        struct stat status;
        if (stat(path, &status) == 0 && !(status.st_mode & S_IXOTH))
            return path;
    }
    free(path);
    return NULL;
}

char *folder_weak_parent(const char *folder)
{
    char *path = xstrdup(folder);
    for (char *slash; (slash = strrchr(path, '/')) && slash > path;) {
        struct stat status;
        *slash = '\0';
        if (stat(path, &status) == 0 &&
            (status.st_uid != 0 || (status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH ||
             (status.st_gid != 0 && (status.st_mode & (S_IWGRP | S_ISVTX)) == S_IWGRP)))
            return path;
    }
    free(path);
    return NULL;
}
