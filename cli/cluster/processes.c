#include "cli/cluster/processes.h"

#include "broker/runtime/install.h"
#include "schemas/base/text.h"

#include <limits.h>
#include <signal.h>
#include <unistd.h>

/* A supervisor's standard error is its node daemon's: a file in the cluster's log folder, which
 * only the cluster's owner can open. */
static bool logs_to(pid_t pid, const char *folder)
{
    FREED char *link = xasprintf("/proc/%d/fd/%d", pid, STDERR_FILENO);
    FREED char *logs = xasprintf("%s/log/", folder);
    char target[PATH_MAX] = "";
    return readlink(link, target, sizeof target - 1) > 0 && text_after(target, logs);
}

struct search {
    const char *folder;
    size_t supervisors;
};

static bool is_supervisor(const struct process *process, void *context)
{
    struct search *search = context;
    bool found = (text_equal(process->name, basename(PATH_SUPERVISOR)) ||
                  text_equal(process->name, basename(PATH_SITE_RUNNER))) &&
                 logs_to(process->pid, search->folder);
    search->supervisors += found;
    return found;
}

static bool has_living_child(const struct process_table *table, pid_t parent)
{
    for (size_t i = 0; i < table->count; i++)
        if (table->items[i].parent == parent && !table->items[i].is_zombie &&
            table->items[i].pid != getpid())
            return true;
    return false;
}

size_t processes_sweep(const char *folder, enum sweep sweep)
{
    SCOPED_PROCESS_TABLE(all);
    SCOPED_PROCESS_TABLE(families);
    struct search search = { folder, 0 };
    process_table_read(&all);
    process_table_families(&all, is_supervisor, &search, &families);
    for (size_t i = 0; sweep != SWEEP_NOTHING && i < families.count; i++) {
        const struct process *process = &families.items[i];
        /* The supervisors come first. While one lives it adopts the orphans, which keeps them in
         * sight. */
        bool is_spared = i < search.supervisors &&
                         (sweep == SWEEP_TASKS || has_living_child(&families, process->pid));
        if (!is_spared && process->pid != getpid())
            process_signal(process, SIGKILL);
    }
    return search.supervisors;
}
