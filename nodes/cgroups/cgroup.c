#include "nodes/cgroups/cgroup.h"

#include "schemas/base/file.h"
#include "schemas/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_FILE_SIZE = 64 << 20, OPEN_FOLDERS = 8 };

#define RUN_FORMAT CGROUP_LINK "/" CGROUP_RUN_PREFIX "%" PRIu64
#define STEP_FORMAT RUN_FORMAT "/step_%" PRIu64

struct cgroup_name cgroup_of_run(uint64_t run)
{
    struct cgroup_name name;
    snprintf(name.text, sizeof name.text, RUN_FORMAT, run);
    return name;
}

struct cgroup_name cgroup_of_step(uint64_t run, uint64_t step)
{
    struct cgroup_name name;
    snprintf(name.text, sizeof name.text, STEP_FORMAT, run, step);
    return name;
}

struct cgroup_name cgroup_of_tasks(uint64_t run, uint64_t step)
{
    struct cgroup_name name;
    snprintf(name.text, sizeof name.text, STEP_FORMAT "/tasks", run, step);
    return name;
}

int cgroup_make(const char *group, struct error *error)
{
    if (mkdir(group, 0755) < 0 && errno != EEXIST)
        return fail_errno(error, "cannot make the cgroup %s", group);
    return 0;
}

static int remove_folder(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    if (kind == FTW_DP)
        rmdir(path);
    return 0;
}

void cgroup_remove(const char *group)
{
    if (rmdir(group) < 0 && errno == EBUSY)
        nftw(group, remove_folder, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

int cgroup_write(const char *group, const char *file, const char *text, struct error *error)
{
    FREED char *path = xasprintf("%s/%s", group, file);
    OWNED(close_fd) int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || write_all(fd, text, strlen(text)) < 0)
        return fail_errno(error, "cannot write %.60s to %s", text, path);
    return 0;
}

int cgroup_read(const char *group, const char *file, struct buffer *out, struct error *error)
{
    FREED char *path = xasprintf("%s/%s", group, file);
    return file_read(path, MAX_FILE_SIZE, out, error);
}

bool cgroup_has(const char *group, const char *file)
{
    FREED char *path = xasprintf("%s/%s", group, file);
    return access(path, F_OK) == 0;
}

uint64_t cgroup_number(const char *group, const char *file, const char *key)
{
    SCOPED_BUFFER(lines);
    struct error ignored;
    buffer_add_char(&lines, '\n');
    cgroup_read(group, file, &lines, &ignored);
    FREED char *label = key ? xasprintf("\n%s ", key) : xstrdup("\n");
    const char *line = strstr(buffer_text(&lines), label);
    return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}

int cgroup_hand_down(const char *group, const struct cgroup_settings *settings, struct error *error)
{
    const struct {
        bool needed;
        const char *order;
    } controllers[] = {
        { settings->constrain_cores, "+cpuset" },
        { cgroup_limits_memory(settings), "+memory" },
    };
    for (size_t i = 0; i < COUNT_OF(controllers); i++) {
        if (!controllers[i].needed ||
            cgroup_write(group, "cgroup.subtree_control", controllers[i].order, error) == 0)
            continue;
        if (errno == ENOENT)
            error_set(error, ERROR_CODE_SYSTEM,
                      "the %s controller is not delegated to %s; give sluiced Delegate=yes",
                      controllers[i].order + 1, group);
        return -1;
    }
    return 0;
}

int cgroup_join(const char *group, struct error *error)
{
    return cgroup_write(group, "cgroup.procs", "0", error);
}

void cgroup_kill(const char *group)
{
    struct error ignored;
    cgroup_write(group, "cgroup.kill", "1", &ignored);
}

static uint64_t share_of(uint64_t bytes, uint64_t share)
{
    double part = (double)bytes * (double)share / (100 * ONE_PERCENT);
    return part < (double)INT64_MAX ? (uint64_t)part : INT64_MAX;
}

struct memory_limits cgroup_memory_limits(const struct cgroup_settings *settings,
                                          uint64_t mebibytes, uint64_t host_bytes)
{
    uint64_t allocated = mebibytes ? mebibytes << 20 : host_bytes, least = settings->min_ram << 20;
    uint64_t allowed =
        settings->constrain_ram && mebibytes ? settings->allowed_ram : 100 * ONE_PERCENT;
    uint64_t both = share_of(allocated, allowed + settings->allowed_swap);
    both = MAX(MIN(both, share_of(host_bytes, settings->max_swap)), least);
    uint64_t ram = settings->constrain_ram ? share_of(allocated, allowed) : both;
    ram = MAX(MIN(ram, share_of(host_bytes, settings->max_ram)), least);
    return (struct memory_limits){ .ram = ram, .swap = both > ram ? both - ram : 0 };
}
