#include "nodes/daemon/orphans.h"

#include "broker/runtime/process_table.h"
#include "nodes/daemon/checks.h"
#include "nodes/daemon/held.h"
#include "nodes/daemon/nursery.h"
#include "nodes/daemon/site.h"

#include <signal.h>
#include <unistd.h>

struct search {
    const struct daemon *node;
    const struct ledger_entry *step;
    pid_t daemon, session;
};

/* The supervisor's id, unless it is unknown or has gone to another process: then none. */
static pid_t session_of(const struct ledger_entry *step, const struct process_table *table)
{
    pid_t supervisor = (pid_t)step->supervisor;
    uint64_t latest = step->start_ticks + (uint64_t)(MAX_SPAWN_SECONDS * sysconf(_SC_CLK_TCK));
    for (size_t i = 0; i < table->count; i++)
        if (table->items[i].pid == supervisor && table->items[i].start_ticks > latest)
            return -1;
    return supervisor > 0 ? supervisor : -1;
}

static bool was_started_by(const struct daemon *node, pid_t pid)
{
    return held_has_supervisor(node, pid) || nursery_has_process(node->nursery, pid) ||
           site_has_process(node, pid) || checks_have_process(node->checks, pid);
}

static bool is_orphan(const struct process *process, void *context)
{
    const struct search *search = context;
    bool adopted = process->parent == search->daemon && !was_started_by(search->node, process->pid);
    return (adopted || process->session == search->session || process->parent == search->session) &&
           process->start_ticks >= search->step->start_ticks &&
           process_belongs_to(process, search->step->uid);
}

bool orphans_kill(const struct daemon *node, const struct ledger_entry *step,
                  struct process *survivor)
{
    SCOPED_PROCESS_TABLE(table);
    SCOPED_PROCESS_TABLE(orphans);
    process_table_read(&table);
    struct search search = { node, step, getpid(), session_of(step, &table) };
    process_table_families(&table, is_orphan, &search, &orphans);

    bool any_alive = false;
    for (size_t i = 0; i < orphans.count; i++) {
        process_signal(&orphans.items[i], SIGKILL);
        if (!orphans.items[i].is_zombie) {
            *survivor = orphans.items[i];
            any_alive = true;
        }
    }
    return any_alive;
}
