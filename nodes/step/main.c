/* sluice-step: supervises one step on one node. sluiced starts it, and it outlives sluiced. */
#include "broker/runtime/heap.h"
#include "broker/runtime/log.h"
#include "broker/runtime/service.h"
#include "nodes/cgroups/delegation.h"
#include "nodes/processes/spool_files.h"
#include "nodes/step/nursery.h"
#include "nodes/step/supervisor.h"
#include "nodes/step/traits.h"
#include "schemas/base/text.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct bytes map_launch(void)
{
    struct stat status;
    if (fstat(SUPERVISOR_LAUNCH_FD, &status) < 0)
        return bytes_of(NULL, 0);
    size_t size = (size_t)status.st_size;
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, SUPERVISOR_LAUNCH_FD, 0);
    return data == MAP_FAILED ? bytes_of(NULL, 0) : bytes_of(data, size);
}

/* systemd keeps a unit's cgroup only while a process is in it. Without cgroup v2 the steps stay in
 * the daemon's unit. */
_Noreturn static void hold_unit(void)
{
    struct error error;
    if (delegation_hold(&error) < 0)
        log_warning("steps get no unit of their own: %s", error.message);
    service_report_ready();
    for (;;)
        pause();
}

/* Plugins may have changed the process in any way. A heap that has grown would make each fork
 * dearer, and count in the peak memory of each task. */
static bool is_as_new(const struct plan *plan)
{
    enum { SMALL_HEAP = 1 << 20 };
    return !plan->launch.settings->plugins && plan->kind != PLAN_SESSION &&
           mallinfo2().arena <= SMALL_HEAP;
}

static bool still_has(const struct buffer *traits)
{
    SCOPED_BUFFER(present);
    traits_read(&present);
    return bytes_equal(buffer_bytes(&present), buffer_bytes(traits));
}

/* Returns whether it could take another step. */
static bool supervise(void)
{
    SCOPED_ARENA(arena);
    struct plan plan;
    struct error error;
    struct bytes launch = map_launch();
    bool readable = plan_read(launch, &arena, &plan, &error) == 0;
    if (!plan.job) {
        log_error("sluice-step is for sluiced to start, and found no launch: %s", error.message);
        exit(2);
    }
    bool may_stay = supervisor_run(&plan, readable ? NULL : &error) && is_as_new(&plan);
    munmap((void *)launch.data, launch.size);
    return may_stay;
}

int main(int argc, char **argv)
{
    if (argc == 2 && text_equal(argv[1], "--hold-unit"))
        hold_unit();
    heap_keep_for_chunks();
    bool has_nursery = argc == 3 && text_equal(argv[2], NURSERY_OPTION);
    SCOPED_BUFFER(inborn);
    traits_read(&inborn);
    if (has_nursery)
        nursery_run(argv[2]);
    while (supervise() && has_nursery && still_has(&inborn) && nursery_await_step(argv[2]))
        continue;
    return 0;
}
