#include "controller/core/jobs/shrinking.h"

#include "controller/core/cluster/nodes.h"
#include "controller/core/jobs/allocation.h"
#include "controller/core/steps/steps.h"
#include "schemas/values/job_times.h"
#include "schemas/values/job_use.h"

static int choose_named(struct core *core, const struct run *run, const char *named,
                        hwloc_bitmap_t kept, struct error *error)
{
    if (nodes_parse(core, named, kept, error) < 0)
        return -1;
    FOR_EACH_BIT (rank, kept)
        if (!share_find(core->ranked_nodes[rank], run->serial))
            return fail(error, ERROR_CODE_NODE_NAME,
                        "job %u does not have node %s, and a job can only shrink", run->id,
                        core->ranked_nodes[rank]->declared->name);
    return 0;
}

int shrinking_choose(struct core *core, const struct run *run, const char *named, uint32_t count,
                     hwloc_bitmap_t kept, struct error *error)
{
    if (check_running(run, error) < 0 || (named && choose_named(core, run, named, kept, error) < 0))
        return -1;
    if (run->state != JOB_STATE_RUNNING || run->site_stage)
        return fail(error, ERROR_CODE_JOB_NOT_RUNNING, "job %u cannot change its size now",
                    run->id);
    if (!named && count > run->allocation->held)
        return fail(error, ERROR_CODE_NODE_COUNT,
                    "Requested operation not supported: job %u has %u nodes, and a job can only "
                    "shrink",
                    run->id, run->allocation->held);
    FOR_EACH_SHARE (share, run->allocation) {
        if (!named && count > 0) {
            hwloc_bitmap_set(kept, share->node->rank);
            count--;
        }
    }
    if (hwloc_bitmap_iszero(kept))
        return fail(error, ERROR_CODE_NODE_COUNT, "job %u must keep a node; scancel ends it",
                    run->id);
    /* The job's record names the script's node by its place. */
    const struct live_step *script = step_by_id(run, STEP_BATCH);
    FOR_EACH_SHARE (share, run->allocation) {
        if (script && share <= script->parts[0].share &&
            !hwloc_bitmap_isset(kept, share->node->rank))
            return fail(error, ERROR_CODE_NODE_NAME,
                        "job %u must keep %s, which runs its script, and any nodes before that",
                        run->id, script->parts[0].share->node->declared->name);
    }
    return 0;
}

void shrinking_note_size(struct core *core, struct job *job)
{
    int64_t now = wall_time(core);
    size_t count = job->earlier_sizes_count;
    struct job_size *sizes = SCRATCH_NEW(core, struct job_size, count + 1);
    for (size_t i = 0; i < count; i++)
        sizes[i] = job->earlier_sizes[i];
    struct tres held = job_stretch(job, count, now).tres;
    sizes[count] = (struct job_size){
        .until = now,
        .suspended_seconds = job->suspended_seconds + (uint32_t)job_present_suspension(job, now),
        .cpus = held.cpus,
        .memory = held.memory,
        .nodes = held.nodes,
        .billing = held.billing,
        .gres = held.gres,
    };
    job->earlier_sizes = sizes;
    job->earlier_sizes_count = count + 1;
}
