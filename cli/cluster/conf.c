#include "cli/cluster/conf.h"

#include "cli/cluster/folder.h"
#include "cli/command/report.h"
#include "schemas/base/file.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_CONF_SIZE = 64 << 20 };

int conf_read(const char *path, struct conf *out, struct error *error)
{
    out->settings = settings_load_copy(path, &out->text, error);
    return out->settings ? 0 : -1;
}

static long usable_cpus(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
    return sysconf(_SC_NPROCESSORS_ONLN);
}

static char *short_hostname(void)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, sizeof name - 1);
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || name[length] == '-' || name[length] == '_')
        length++;
    return length ? xstrndup(name, length) : xstrdup("localhost");
}

static bool has_gpu_driver(void)
{
    return access("/proc/driver/nvidia", F_OK) == 0 || access("/dev/nvidiactl", F_OK) == 0 ||
           access("/dev/kfd", F_OK) == 0;
}

int conf_invent(uint32_t node_count, struct conf *out, struct error *error)
{
    if (node_count > MAX_NODES)
        return fail(error, ERROR_CODE_INVALID, "--nodes: a cluster has at most %d", MAX_NODES);
    FREED char *nodes = node_count ? xasprintf("n[1-%u]", node_count) : short_hostname();
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    buffer_add_text(&out->text, "ClusterName=local\n"
                                "SelectType=select/cons_tres\n"
                                "SelectTypeParameters=CR_Core\n"
                                "ReturnToService=2\n");
    /* A node finds its GPUs only if it is left to find its CPUs. */
    if (!node_count && has_gpu_driver())
        buffer_printf(&out->text, "GresTypes=gpu\nNodeName=%s\n", nodes);
    else
        buffer_printf(&out->text, "NodeName=%s CPUs=%ld RealMemory=%ju\n", nodes, usable_cpus(),
                      (uintmax_t)(memory >> 20));
    buffer_add_text(&out->text, "PartitionName=main Nodes=ALL Default=YES MaxTime=UNLIMITED\n");
    out->settings = settings_parse(buffer_text(&out->text), FOLDER_CONF, error);
    return out->settings ? 0 : -1;
}

/* A file that is missing counts as empty. */
static bool is_live(const char *folder, const char *name, struct bytes text)
{
    FREED char *path = xasprintf("%s/%s", folder, name);
    SCOPED_BUFFER(live);
    struct error ignored;
    file_read(path, MAX_CONF_SIZE, &live, &ignored);
    return bytes_equal(buffer_bytes(&live), text);
}

static struct bytes text_or_nothing(const char *text)
{
    return bytes_of_text(text ? text : "");
}

bool conf_is_live(const struct conf *conf, const char *folder)
{
    return is_live(folder, FOLDER_CONF, buffer_bytes(&conf->text)) &&
           (!conf->settings->job_submit_text ||
            is_live(folder, JOB_SUBMIT_SCRIPT, bytes_of_text(conf->settings->job_submit_text))) &&
           is_live(folder, "gres.conf", text_or_nothing(conf->settings->gres_conf_text)) &&
           is_live(folder, "cgroup.conf", text_or_nothing(conf->settings->cgroup_conf_text)) &&
           is_live(folder, "topology.conf", text_or_nothing(conf->settings->placing.topology_text));
}

static int install(const char *folder, const char *name, struct bytes text, struct error *error)
{
    if (is_live(folder, name, text))
        return 0;
    FREED char *path = xasprintf("%s/%s", folder, name);
    FREED char *old = xasprintf("%s.old", path);
    if (rename(path, old) == 0)
        report_note("the earlier settings are now in %s", old);
    else if (errno != ENOENT)
        return fail_errno(error, "cannot move %s aside", path);
    return text.size ? file_replace(path, text, 0644, error) : 0;
}

int conf_install(const struct conf *conf, const char *folder, struct error *error)
{
    if (install(folder, "gres.conf", text_or_nothing(conf->settings->gres_conf_text), error) < 0 ||
        install(folder, "cgroup.conf", text_or_nothing(conf->settings->cgroup_conf_text), error) <
            0 ||
        install(folder, "topology.conf", text_or_nothing(conf->settings->placing.topology_text),
                error) < 0)
        return -1;
    const char *script = conf->settings->job_submit_text;
    if (script && install(folder, JOB_SUBMIT_SCRIPT, bytes_of_text(script), error) < 0)
        return -1;
    return install(folder, FOLDER_CONF, buffer_bytes(&conf->text), error);
}

void conf_release(struct conf *conf)
{
    settings_destroy(&conf->settings);
    buffer_release(&conf->text);
}
