/* task/private_tmp: gives each job a /tmp of its own on each node, which its steps share and which
 * is removed when it ends. The daemon must be root, and keep its own files out of /tmp.
 *
 *     TaskPlugin=task/private_tmp
 *     PluginParameters=private_tmp.base=/scratch/sluice-tmp */
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <sched.h>
#include <sluice/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OPEN_FOLDERS = 64 };

static const char *base_of(struct sluice_host *host)
{
    const char *base = host->parameter(host, "base");
    return base ? base : "/var/lib/sluice-tmp";
}

/* Nodes may share a host, or the base; and a folder that a reboot left is for nobody else. */
static void name_folder(struct sluice_host *host, const char *node, uint32_t job_id, uint32_t uid,
                        char *path)
{
    snprintf(path, PATH_MAX, "%s/%s.%s.%u.%u", base_of(host), host->cluster, node, job_id, uid);
}

static int check_mode(struct sluice_host *host, const char *value)
{
    if (strcmp(value, "private") == 0 || strcmp(value, "shared") == 0)
        return 0;
    return host->failure(host, "write private or shared, not \"%s\"", value);
}

/* Only root can pass the base, so once a job's processes are gone nobody can change its folder
 * while that is being removed. */
static int make_base(struct sluice_host *host)
{
    struct stat status;
    const char *base = base_of(host);
    if ((mkdir(base, 0700) < 0 && errno != EEXIST) || lstat(base, &status) < 0)
        return host->failure(host, "cannot make %s: %s", base, strerror(errno));
    if (!S_ISDIR(status.st_mode) || status.st_uid != 0 || (status.st_mode & 077))
        return host->failure(host, "%s must be a folder of root's, with mode 700", base);
    return 0;
}

static int step_begin(struct sluice_host *host, struct sluice_step *step)
{
    const char *mode = step->option(step, "tmp-mode");
    if (mode && strcmp(mode, "shared") == 0)
        return 0;
    char folder[PATH_MAX];
    name_folder(host, step->node, step->job_id, step->uid, folder);
    if (make_base(host) < 0)
        return -1;
    if ((mkdir(folder, 0700) < 0 && errno != EEXIST) || chown(folder, step->uid, step->gid) < 0)
        return host->failure(host, "cannot make %s: %s", folder, strerror(errno));
    /* As a slave, the namespace still gets the host's later mounts, and keeps its own to itself. */
    if (unshare(CLONE_NEWNS) < 0 || mount("none", "/", NULL, MS_REC | MS_SLAVE, NULL) < 0 ||
        mount(folder, "/tmp", NULL, MS_BIND, NULL) < 0)
        return host->failure(host, "cannot mount %s on /tmp: %s", folder, strerror(errno));
    step->set_variable(step, "TMPDIR", "/tmp");
    return 0;
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
    return remove(path);
}

static int job_end(struct sluice_host *host, uint32_t job_id, uint32_t uid)
{
    char folder[PATH_MAX];
    name_folder(host, getenv("SLURMD_NODENAME"), job_id, uid, folder);
    if (nftw(folder, remove_one, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) < 0 &&
        errno != ENOENT)
        /* A failure would drain the node, and a user can bring one about with a deep enough tree.
         */
        host->log(host, SLUICE_LOG_ERROR, "cannot remove %s: %s", folder, strerror(errno));
    return 0;
}

static const struct sluice_option options[] = {
    { .name = "tmp-mode",
      .argument = "private|shared",
      .help = "which /tmp it sees",
      .check = check_mode },
    { 0 },
};

const struct sluice_task_plugin sluice_task_plugin = {
    .plugin = { .version = SLUICE_TASK_VERSION },
    .options = options,
    .step_begin = step_begin,
    .job_end = job_end,
};
