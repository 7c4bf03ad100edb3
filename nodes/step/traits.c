#include "nodes/step/traits.h"

#include "nodes/processes/host_cpus.h"
#include "schemas/base/file.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { IO_PRIORITY_OF_PROCESS = 1, MAX_FILE = 64 << 10 };

static void add_scheduling(struct buffer *out)
{
    struct sched_param real_time = { 0 };
    sched_getparam(0, &real_time);
    const long numbers[] = { getpriority(PRIO_PROCESS, 0), sched_getscheduler(0),
                             real_time.sched_priority,
                             syscall(SYS_ioprio_get, IO_PRIORITY_OF_PROCESS, 0) };
    buffer_add(out, numbers, sizeof numbers);
    struct cpu_mask cpus = { 0 };
    sched_getaffinity(0, sizeof cpus, (cpu_set_t *)&cpus);
    buffer_add(out, &cpus, sizeof cpus);
}

static void add_limits(struct buffer *out)
{
    struct rlimit limits[RLIMIT_NLIMITS] = { 0 };
    for (unsigned resource = 0; resource < COUNT_OF(limits); resource++)
        getrlimit(resource, &limits[resource]);
    buffer_add(out, limits, sizeof limits);
}

/* A kernel may lack any of these. */
static void add_file(const char *path, struct buffer *out)
{
    struct error ignored;
    file_read(path, MAX_FILE, out, &ignored);
}

/* Without its name, which each session has its own of. */
static void add_autogroup(struct buffer *out)
{
    SCOPED_BUFFER(line);
    add_file("/proc/self/autogroup", &line);
    buffer_add_text(out, strchrnul(buffer_text(&line), ' '));
}

void traits_read(struct buffer *out)
{
    add_scheduling(out);
    add_limits(out);
    add_file("/proc/self/oom_score_adj", out);
    add_file("/proc/self/cgroup", out);
    add_autogroup(out);
}
