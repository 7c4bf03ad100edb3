/* A job_submit plugin that does what a job's name says. With VERSION it is of another release. */
#include <signal.h>
#include <sluice/plugin.h>
#include <string.h>
#include <unistd.h>

#ifndef VERSION
#define VERSION SLUICE_JOB_SUBMIT_VERSION
#endif

static int submit(struct sluice_host *host, struct sluice_job *request, uint32_t uid)
{
    const char *name = request->text(request, "name");
    if (strcmp(name, "die") == 0)
        raise(SIGKILL);
    if (strcmp(name, "hang") == 0)
        pause();
    return strcmp(name, "misspell") == 0 ? request->set_text(request, "partiton", "main") : 0;
}

const struct sluice_job_submit_plugin sluice_job_submit_plugin = { { VERSION }, submit };
