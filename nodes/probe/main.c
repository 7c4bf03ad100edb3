/* sluice-probe: finds this host's hardware, so that hwloc and the GPUs' drivers never enter the
 * node daemon. With TMPFS and FILE it writes a survey to the file; without, it prints what it finds
 * as lines for slurm.conf. */
#include "nodes/probe/probe.h"

#include "broker/runtime/log.h"
#include "nodes/processes/gpu_use.h"
#include "schemas/base/file.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/sysinfo.h>
#include <unistd.h>

static int write_survey(const struct probe *probe, const char *path, struct error *error)
{
    SCOPED_BUFFER(encoded);
    struct survey survey = { .hardware = &probe->hardware,
                             .devices = probe->gpus,
                             .devices_count = probe->gpu_count };
    wire_encode(&survey_type, &survey, &encoded);
    return file_replace(path, buffer_bytes(&encoded), 0600, error);
}

static size_t count_of_type(const struct device *gpus, size_t count, const char *type)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += text_equal(gpus[i].type, type);
    return found;
}

static void print_gres(const struct probe *probe)
{
    for (size_t i = 0; i < probe->gpu_count; i++) {
        const char *type = probe->gpus[i].type;
        if (!count_of_type(probe->gpus, i, type))
            printf("%sgpu:%s%s%zu", i ? "," : " Gres=", type ? type : "", type ? ":" : "",
                   count_of_type(probe->gpus, probe->gpu_count, type));
    }
}

/* As a comment that is a line for gres.conf. */
static void print_gpu(const struct device *gpu)
{
    printf("# Name=gpu");
    if (gpu->type)
        printf(" Type=%s", gpu->type);
    for (size_t i = 0; i < gpu->files_count; i++)
        printf("%s%s",
               i                      ? ","
               : gpu->files_count > 1 ? " MultipleFiles="
                                      : " File=",
               gpu->files[i]);
    if (gpu->cores)
        printf(" Cores=%s", gpu->cores);
    if (gpu->uuid)
        printf(" # %s", gpu->uuid);
    putchar('\n');
}

static void print_lines(const struct probe *probe)
{
    enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };
    const struct hardware *hardware = &probe->hardware;
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    printf("NodeName=%.*s CPUs=%u Boards=1 SocketsPerBoard=%u CoresPerSocket=%u ThreadsPerCore=%u "
           "RealMemory=%" PRIu64,
           (int)strcspn(host, "."), host, hardware->cpus, hardware->sockets,
           hardware->cores_per_socket, hardware->threads_per_core, hardware->memory);
    print_gres(probe);
    putchar('\n');
    for (size_t i = 0; i < probe->gpu_count; i++)
        print_gpu(&probe->gpus[i]);
    struct sysinfo system = { 0 };
    sysinfo(&system);
    long up = system.uptime;
    printf("UpTime=%ld-%02ld:%02ld:%02ld\n", up / DAY, up % DAY / HOUR, up % HOUR / MINUTE,
           up % MINUTE);
}

static int run(const char *tmp_fs, const char *path, struct error *error)
{
    const char *root = getenv("SLUICE_SYSTEM_ROOT");
    OWNED(probe_release) struct probe probe = { .root = root ? root : "" };
    if (probe_begin(&probe, tmp_fs, error) < 0)
        return -1;
    probe_nvidia_gpus(&probe);
    probe_amd_gpus(&probe);
    if (path)
        return write_survey(&probe, path, error);
    print_lines(&probe);
    return fflush(stdout) == 0 ? 0 : fail_errno(error, "cannot print");
}

int main(int argc, char **argv)
{
    struct error error;
    if (argc == 2 && text_equal(argv[1], GPU_USE_OPTION)) {
        probe_print_gpu_use();
        return 0;
    }
    if (argc != 1 && argc != 3) {
        log_error("to see this host's hardware, run sluiced -C");
        return 2;
    }
    if (run(argc == 3 ? argv[1] : "/tmp", argc == 3 ? argv[2] : NULL, &error) == 0)
        return 0;
    log_error("%s", error.message);
    return 1;
}
