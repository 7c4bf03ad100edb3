#include "nodes/cgroups/delegation.h"

#include "nodes/cgroups/cgroup.h"
#include "nodes/cgroups/device_filter.h"
#include "schemas/base/text.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

/* A daemon in a group of this name has made way already, so the group above is the delegated one.
 */
#define DAEMONS_GROUP "sluiced"
#define STEPS_UNIT_VARIABLE "SLUICE_STEPS_UNIT"
#define SYSTEMD_MOUNTPOINT "/sys/fs/cgroup"

static char *find_own_group(const char *mountpoint, struct error *error)
{
    static const char label[] = "\n0::";
    struct statfs system;
    if (statfs(mountpoint, &system) < 0 || system.f_type != CGROUP2_SUPER_MAGIC) {
        error_set(error, ERROR_CODE_SYSTEM, "cgroup v2 is not mounted on %s", mountpoint);
        return NULL;
    }
    SCOPED_BUFFER(lines);
    buffer_add_char(&lines, '\n');
    if (cgroup_read("/proc/self", "cgroup", &lines, error) < 0)
        return NULL;
    const char *line = strstr(buffer_text(&lines), label);
    const char *own = line ? line + strlen(label) : NULL;
    if (!own || text_after(own, "/..")) {
        error_set(error, ERROR_CODE_SYSTEM, "the daemon's own cgroup is not under %s", mountpoint);
        return NULL;
    }
    char *path = xasprintf("%s%.*s", mountpoint, (int)strcspn(own, "\n"), own);
    char *last_slash = strrchr(path, '/');
    if (text_equal(last_slash, "/") || text_equal(last_slash, "/" DAEMONS_GROUP))
        *last_slash = '\0';
    return path;
}

/* Beside the daemon's own unit, if the variable names one and it runs. */
static char *find_steps_unit(const char *mountpoint)
{
    const char *unit = getenv(STEPS_UNIT_VARIABLE);
    struct error ignored;
    FREED char *own = unit ? find_own_group(mountpoint, &ignored) : NULL;
    if (!own)
        return NULL;
    char *group = xasprintf("%.*s/%s", (int)(strrchr(own, '/') - own), own, unit);
    if (cgroup_has(group, DAEMONS_GROUP))
        return group;
    free(group);
    return NULL;
}

/* Only the root may both have processes and hand controllers down. We move nobody but ourselves. */
static int make_way(const char *own, struct error *error)
{
    if (!cgroup_has(own, "cgroup.type"))
        return 0;
    SCOPED_BUFFER(members);
    if (cgroup_read(own, "cgroup.procs", &members, error) < 0)
        return -1;
    if (members.size == 0)
        return 0;
    FREED char *only_us = xasprintf("%d\n", getpid());
    if (!text_equal(buffer_text(&members), only_us))
        return fail(error, ERROR_CODE_SYSTEM,
                    "the daemon shares %s with other processes; start it in a cgroup of its own, "
                    "as with Delegate=yes",
                    own);
    FREED char *aside = xasprintf("%s/" DAEMONS_GROUP, own);
    return cgroup_make(aside, error) < 0 ? -1 : cgroup_join(aside, error);
}

static int equip(const char *own, const char *group, const struct cgroup_settings *settings,
                 struct error *error)
{
    if ((settings->constrain_cores || cgroup_limits_memory(settings)) &&
        (make_way(own, error) < 0 || cgroup_hand_down(own, settings, error) < 0))
        return -1;
    if (cgroup_make(group, error) < 0 || cgroup_hand_down(group, settings, error) < 0)
        return -1;
    if (settings->constrain_swap && !cgroup_has(group, "memory.swap.max"))
        return fail(error, ERROR_CODE_SYSTEM,
                    "the kernel does not account for swap; boot it with swapaccount=1");
    return settings->constrain_devices ? device_filter_try(group, error) : 0;
}

char *delegation_claim(const struct cgroup_settings *settings, const char *name,
                       struct error *error)
{
    FREED char *own = find_steps_unit(settings->mountpoint);
    if (!own && !(own = find_own_group(settings->mountpoint, error)))
        return NULL;
    char *group = xasprintf("%s/%s", own, name);
    if (equip(own, group, settings, error) == 0)
        return group;
    rmdir(group);
    free(group);
    return NULL;
}

int delegation_hold(struct error *error)
{
    FREED char *own = find_own_group(SYSTEMD_MOUNTPOINT, error);
    return own ? make_way(own, error) : -1;
}

int delegation_open_for_supervisors(void)
{
    FREED char *unit = find_steps_unit(SYSTEMD_MOUNTPOINT);
    FREED char *group = unit ? xasprintf("%s/" DAEMONS_GROUP, unit) : NULL;
    return group ? open(group, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}
