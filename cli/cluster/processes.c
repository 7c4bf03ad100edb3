#include "cli/cluster/processes.h"

#include "broker/runtime/install.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"

#include <dirent.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

struct process {
    pid_t pid, parent;
    bool is_supervisor, has_children;
};

/* Returns false if it has ended. */
static bool read_process(pid_t pid, struct process *out)
{
    FREED char *path = xasprintf("/proc/%d/stat", pid);
    SCOPED_BUFFER(line);
    struct error ignored;
    if (file_read(path, PATH_MAX, &line, &ignored) < 0)
        return false;
    /* "PID (NAME) STATE PARENT ...", where the name may hold anything. */
    const char *name = strchr(buffer_text(&line), '('), *end = strrchr(buffer_text(&line), ')');
    if (!name || !end || strlen(end) < strlen(") S 1") || strchr("ZX", end[2]))
        return false;
    FREED char *program = xstrndup(name + 1, (size_t)(end - name - 1));
    *out = (struct process){
        .pid = pid,
        .parent = (pid_t)strtol(end + 3, NULL, 10),
        .is_supervisor = text_equal(program, basename(PATH_SUPERVISOR)) ||
                         text_equal(program, basename(PATH_SITE_RUNNER)),
    };
    return true;
}

bool process_is_alive(pid_t pid)
{
    /* A main thread can be a zombie while the others still hold the files and sockets. */
    FREED char *threads = xasprintf("/proc/%d/task", pid);
    struct stat status;
    struct process process;
    return read_process(pid, &process) || (stat(threads, &status) == 0 && status.st_nlink > 3);
}

/* A supervisor's standard error is its node daemon's: a file in the cluster's log folder, which
 * only the cluster's owner can open. */
static bool logs_to(pid_t pid, const char *folder)
{
    FREED char *link = xasprintf("/proc/%d/fd/%d", pid, STDERR_FILENO);
    FREED char *logs = xasprintf("%s/log/", folder);
    char target[PATH_MAX] = "";
    return readlink(link, target, sizeof target - 1) > 0 && text_after(target, logs);
}

static int compare_pids(const void *a, const void *b)
{
    return ((const struct process *)a)->pid - ((const struct process *)b)->pid;
}

static struct process *list_processes(const char *folder, size_t *count)
{
    struct process *all = NULL, process;
    DIR *proc = opendir("/proc");
    if (!proc)
        return NULL;
    for (struct dirent *entry; (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid <= 0 || !read_process(pid, &process))
            continue;
        process.is_supervisor = process.is_supervisor && logs_to(pid, folder);
        APPEND(all, *count, process);
    }
    closedir(proc);
    if (all)
        qsort(all, *count, sizeof *all, compare_pids);
    return all;
}

static struct process *supervisor_above(const struct process *process, struct process *all,
                                        size_t count)
{
    /* The list is no snapshot, so a reused id could close a circle. */
    for (size_t depth = 0; depth < count; depth++) {
        struct process key = { .pid = process->parent };
        struct process *parent = bsearch(&key, all, count, sizeof *all, compare_pids);
        if (!parent || parent->is_supervisor)
            return parent;
        process = parent;
    }
    return NULL;
}

size_t processes_sweep(const char *folder, enum sweep sweep)
{
    size_t count = 0, supervisors = 0;
    FREED struct process *all = list_processes(folder, &count);
    for (size_t i = 0; sweep != SWEEP_NOTHING && i < count; i++) {
        struct process *supervisor = supervisor_above(&all[i], all, count);
        if (supervisor && all[i].pid != getpid()) {
            supervisor->has_children = true;
            kill(all[i].pid, SIGKILL);
        }
    }
    for (size_t i = 0; i < count; i++) {
        supervisors += all[i].is_supervisor;
        /* While it lives it adopts the orphans, which keeps them in sight. */
        if (sweep == SWEEP_SUPERVISORS && all[i].is_supervisor && !all[i].has_children)
            kill(all[i].pid, SIGKILL);
    }
    return supervisors;
}
