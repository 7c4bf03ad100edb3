/* session_admit, which pam_sluice sends for each login to a node. */
#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/allocation.h"
#include "controller/core/jobs/runs.h"
#include "controller/core/output.h"
#include "controller/core/requests/handlers.h"
#include "controller/core/site/prologs.h"
#include "controller/core/steps/credentials.h"
#include "schemas/base/text.h"
#include "schemas/wire/wire.h"

static bool has_host(const struct core *core, struct allocation *allocation, const char *host)
{
    FOR_EACH_SHARE (share, allocation) {
        const struct node_declaration *node = share->node->declared;
        if (text_equal(node->address, host) || text_equal(node->hostname, host) ||
            (core->effects.has_joined_from &&
             core->effects.has_joined_from(core->effects.context, node->name, host)))
            return true;
    }
    return false;
}

/* A launcher that uses ssh comes from another node of its own job. */
static struct share *choose_share(const struct core *core, const struct live_node *node,
                                  const struct session_admit *admit)
{
    struct share *chosen = NULL;
    bool chosen_has_origin = false;
    for (struct share *share = node->shares; share; share = share->next) {
        const struct run *run = share->allocation->run;
        if (run->uid != admit->uid || run->state != JOB_STATE_RUNNING)
            continue;
        bool has_origin = admit->origin && has_host(core, share->allocation, admit->origin);
        if (has_origin || !chosen_has_origin) { /* shares are in the order of their starts */
            chosen = share;
            chosen_has_origin = has_origin;
        }
    }
    return chosen;
}

/* It may use all that the job has on the node, and takes none of it from the job's steps. */
static void start_session(struct core *core, const struct job *job, const struct share *share,
                          const struct session_keeper *keeper)
{
    struct placer placer = placer_new(core, 1);
    placer.devices[0] = share->devices;
    placer_add(core, &placer, share->node, share->cpus, 0, share->memory, share->cores);
    struct step step = { .serial = take_serial(core),
                         .job_serial = job->serial,
                         .job_id = job->id,
                         .id = STEP_EXTERN,
                         .node_count = 1,
                         .placement = placer_finish(core, &placer) };
    SCOPED_BUFFER(command);
    wire_encode(&step_command_type, &(struct step_command){ .keeper = keeper }, &command);
    struct hash hash = hash_of(buffer_bytes(&command));
    struct credential credential = { .serial = step.serial,
                                     .purpose = PURPOSE_ADOPT,
                                     .job = job,
                                     .step = &step,
                                     .command_hash = bytes_of(hash.bytes, sizeof hash.bytes) };
    command_node(core, share->node, &session_start_type,
                 &(struct session_start){ .incarnation = share->node->memory->incarnation,
                                          .grant = issue_credential(core, credential),
                                          .command = buffer_bytes(&command) });
}

int handle_session_admit(struct core *core, const struct request *request, struct error *error)
{
    const struct session_admit *admit = request->body;
    const struct host *host = request->sender.host;
    struct live_node *node = host && host->node ? node_find(core, host->name) : NULL;
    if (!node || request->sender.uid != 0)
        return fail(error, ERROR_CODE_DENIED, "only root on a compute node may admit logins");
    struct share *share = choose_share(core, node, admit);
    if (!share)
        return fail(error, ERROR_CODE_DENIED, "you have no running job on node %s", host->name);
    if (!node->registered)
        return fail(error, ERROR_CODE_BUSY, "node %s has yet to register", host->name);
    const struct job *job = run_load(core, share->allocation->run);
    struct layout here = { .sites = &(struct site){ .share = share }, .site_count = 1 };
    if (prologs_check_step(core, job, &here, error) < 0)
        return -1;
    if (admit->keeper)
        start_session(core, job, share, admit->keeper);
    answer(core, &request->asker, &session_admitted_type,
           &(struct session_admitted){ .job_id = job->id });
    return 0;
}
