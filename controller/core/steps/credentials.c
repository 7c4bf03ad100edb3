#include "controller/core/steps/credentials.h"

#include "controller/core/cluster/users.h"
#include "controller/core/jobs/components.h"
#include "controller/core/jobs/deadlines.h"
#include "controller/core/jobs/runs.h"

/* Leaves out what no node needs. */
static void trim(struct core *core, struct job *job)
{
    struct job_spec *spec = job_edit_spec(core, job);
    spec->submit_line = spec->comment = spec->extra = spec->array = NULL;
    spec->required_nodes = spec->excluded_nodes = NULL;
    job->script_hash = job->command_hash = (struct bytes){ 0 };
    job->admin_comment = job->system_comment = NULL;
}

const struct grant *issue_credential(struct core *core, struct credential credential)
{
    if (core->is_simulated)
        return SCRATCH_NEW(core, struct grant, 1);
    struct job job = *credential.job;
    trim(core, &job);
    if (job.het_count) {
        struct job *components = components_describe(core, &job, &credential.components_count);
        for (size_t i = 0; i < credential.components_count; i++)
            trim(core, &components[i]);
        credential.components = components;
    }
    job.over_time = job_over_time(core, &job);

    struct step step = *credential.step;
    step.submit_line = NULL;

    const struct identity *known = user_find(core, job.uid);
    struct identity identity = known ? *known : (struct identity){ .uid = job.uid };
    identity.gid = job.gid;
    identity.group_names_count = 0;

    credential.job = &job;
    credential.step = &step;
    credential.identity = &identity;
    credential.srun_prolog = core->settings->site.srun_prolog;
    credential.srun_epilog = core->settings->site.srun_epilog;
    credential.issued_us = core->now.wall_us - core->now.stepped_us;
    credential.expires_us = credential.issued_us + SECONDS(CREDENTIAL_LIFE_SECONDS);
    struct grant *grant = SCRATCH_NEW(core, struct grant, 1);
    *grant = credential_sign(&credential, &core->key, &core->scratch);
    return grant;
}
