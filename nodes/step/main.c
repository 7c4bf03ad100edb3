/* sluice-step: supervises one step on one node. sluiced starts it, and it outlives sluiced. */
#include "broker/runtime/heap.h"
#include "broker/runtime/log.h"
#include "broker/runtime/service.h"
#include "nodes/cgroups/delegation.h"
#include "nodes/processes/spool_files.h"
#include "nodes/step/nursery.h"
#include "nodes/step/supervisor.h"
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

int main(int argc, char **argv)
{
    if (argc == 2 && text_equal(argv[1], "--hold-unit"))
        hold_unit();
    heap_keep_for_chunks();
    if (argc == 3 && text_equal(argv[2], NURSERY_OPTION))
        nursery_run(argv[2]);
    SCOPED_ARENA(arena);
    struct plan plan;
    struct error error;
    bool readable = plan_read(map_launch(), &arena, &plan, &error) == 0;
    if (!plan.job) {
        log_error("sluice-step is for sluiced to start, and found no launch: %s", error.message);
        return 2;
    }
    supervisor_run(&plan, readable ? NULL : &error);
    return 0;
}
