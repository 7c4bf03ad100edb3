#include "nodes/daemon/host.h"

#include "schemas/values/timestamp.h"

#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { MEBIBYTE = 1 << 20 };

void host_describe(struct arena *arena, struct node_register *out)
{
    struct sysinfo system = { 0 };
    struct utsname names = { 0 };
    sysinfo(&system);
    uname(&names);

    out->boot_time = timestamp_now() - system.uptime;
    out->architecture = arena_strdup(arena, names.machine);
    out->system = arena_printf(arena, "%s %s %s", names.sysname, names.release, names.version);
    out->hostname = arena_strdup(arena, names.nodename);
}

struct node_heartbeat host_load(void)
{
    struct sysinfo system = { 0 };
    sysinfo(&system);
    return (struct node_heartbeat){
        .load = (uint32_t)((system.loads[0] * 100) >> SI_LOAD_SHIFT),
        .free_memory = (uint64_t)system.freeram * system.mem_unit / MEBIBYTE,
    };
}
