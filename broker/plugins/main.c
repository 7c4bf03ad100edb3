/* sluice-plugins: runs plugins for a door, which must not load any. It checks proofs for as long as
 * the door lives; or with `job-end`, tells the task plugins that a job has left the node. */
#include "broker/plugins/auth.h"
#include "broker/plugins/service.h"
#include "broker/runtime/log.h"
#include "schemas/base/text.h"

static struct plugin *auth;

static int start(const void *request, void *reply, struct arena *arena, struct error *error)
{
    auth = auth_load(((const struct plugins_start *)request)->settings, error);
    return auth ? 0 : -1;
}

static int check_proof(const void *request, void *reply, struct arena *arena, struct error *error)
{
    const struct proof_check *check = request;
    const struct sluice_auth_plugin *table = auth->table;
    struct sluice_caller caller = { check->peer->uid, check->peer->gid };
    if (plugin_outcome(auth, table->verify(&auth->host, check->proof, &caller), error) < 0)
        return -1;
    struct run_as *named = ARENA_NEW(arena, struct run_as, 1);
    *named = (struct run_as){ caller.uid, caller.gid };
    ((struct proof_checked *)reply)->caller = named;
    return 0;
}

/* sluice-site runs it like an epilog, with the job in its environment. */
static int end_job(const struct plugin_settings *settings)
{
    struct plugin_list plugins = { 0 };
    struct error error;
    uint32_t job_id = 0, uid = 0;
    if (text_to_u32(getenv("SLURM_JOB_ID"), 1, UINT32_MAX, &job_id, &error) < 0 ||
        text_to_u32(getenv("SLURM_JOB_UID"), 0, UINT32_MAX, &uid, &error) < 0 ||
        plugins_load(PLUGIN_TASK, settings->task, settings, &plugins, &error) < 0) {
        log_error("job %u: %s", job_id, error.message);
        return 1;
    }
    int status = 0;
    for (size_t i = plugins.count; i-- > 0;) {
        struct plugin *plugin = plugins.items[i];
        const struct sluice_task_plugin *table = plugin->table;
        if (!table->job_end ||
            plugin_outcome(plugin, table->job_end(&plugin->host, job_id, uid), &error) == 0)
            continue;
        log_error("job %u: %s", job_id, error.message);
        status = 1;
    }
    return status;
}

int main(int argc, char **argv)
{
    static const struct service_row rows[] = { { &plugins_start_type, start },
                                               { &proof_check_type, check_proof } };
    if (argc == 5 && text_equal(argv[1], "job-end"))
        return end_job(&(struct plugin_settings){ .cluster = getenv("SLURM_CLUSTER_NAME"),
                                                  .task = argv[2],
                                                  .folders = argv[3],
                                                  .parameters = argv[4] });
    return service_run(rows, COUNT_OF(rows));
}
