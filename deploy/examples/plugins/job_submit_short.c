/* job_submit/short: sends short jobs to a partition of their own, and keeps long ones out of it.
 *
 *     JobSubmitPlugins=short
 *     PluginParameters=short.partition=debug,short.minutes=30 */
#include <sluice/plugin.h>
#include <stdlib.h>
#include <string.h>

static const char *partition;
static long minutes = 30;

static int start(struct sluice_host *host)
{
    const char *limit = host->parameter(host, "minutes");
    partition = host->parameter(host, "partition");
    if (limit)
        minutes = strtol(limit, NULL, 10);
    return partition && minutes > 0 ? 0
                                    : host->failure(host, "set short.partition and short.minutes");
}

static int check(struct sluice_host *host, const char *wanted, int64_t limit)
{
    if (wanted && strcmp(wanted, partition) == 0 && (limit == SLUICE_UNSET || limit > minutes))
        return host->failure(host, "partition %s needs a --time of at most %ld", partition,
                             minutes);
    return 0;
}

static int submit(struct sluice_host *host, struct sluice_job *request, uint32_t uid)
{
    const char *wanted = request->text(request, "partition");
    int64_t limit = request->number(request, "time_limit");
    if (wanted || limit == SLUICE_UNSET || limit > minutes)
        return check(host, wanted, limit);
    request->tell(request, "a short job, so it goes to partition %s", partition);
    return request->set_text(request, "partition", partition);
}

static int modify(struct sluice_host *host, struct sluice_job *change, struct sluice_job *job,
                  uint32_t uid)
{
    const char *wanted = change->text(change, "partition");
    int64_t limit = change->number(change, "time_limit");
    return check(host, wanted ? wanted : job->text(job, "partition"),
                 limit != SLUICE_UNSET ? limit : job->number(job, "time_limit"));
}

const struct sluice_job_submit_plugin sluice_job_submit_plugin = {
    .plugin = { SLUICE_JOB_SUBMIT_VERSION, start },
    .submit = submit,
    .modify = modify,
};
