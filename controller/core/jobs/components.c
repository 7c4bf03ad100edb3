#include "controller/core/jobs/components.h"

#include "controller/core/jobs/runs.h"

static struct run *find(struct core *core, uint32_t leader_id, uint32_t offset)
{
    struct run *run = run_by_id(core, leader_id + offset);
    return run && run->het_count && run->het_offset == offset ? run : NULL;
}

struct run *component_of(struct core *core, const struct run *run, uint32_t offset)
{
    return offset < run->het_count ? find(core, run->id - run->het_offset, offset) : NULL;
}

uint32_t take_job_ids(struct core *core, uint32_t count)
{
    uint32_t first = take_job_id(core);
    for (uint32_t have = 1, wraps = 0; first && have < count;) {
        uint32_t id = take_job_id(core);
        if (id == first + have) {
            have++;
            continue;
        }
        if (id < first + have && ++wraps == 2)
            return 0;
        first = id;
        have = 1;
    }
    return first;
}

void components_named(struct core *core, const struct run *run, const struct job_ref *ref,
                      uint64_t **serials, size_t *count)
{
    for (uint32_t offset = 0; !run->het_offset && offset < run->het_count; offset++) {
        const struct run *component = component_of(core, run, offset);
        if (component && (!ref->has_component || ref->component == offset))
            APPEND(*serials, *count, component->serial);
    }
}

enum job_reason components_obstacle(struct core *core, const struct run *run)
{
    for (uint32_t offset = 0; offset < run->het_count; offset++) {
        const struct run *component = component_of(core, run, offset);
        if (component && component->state == JOB_STATE_PENDING && !component->tickets)
            return component->obstacle ? component->obstacle : JOB_REASON_RESOURCES;
    }
    return JOB_REASON_NONE;
}

bool component_ends_all(const struct run *run, const struct ending *ending)
{
    return run->het_count &&
           (!run->het_offset || !run->allocation || ending->state == JOB_STATE_NODE_FAIL);
}

void components_end(struct core *core, const struct job *ended, struct ending ending)
{
    ending.with_others = true;
    for (uint32_t offset = 0; offset < ended->het_count; offset++) {
        SCRATCH_SCOPE(core);
        struct run *run = find(core, ended->het_job_id, offset);
        if (run && offset != ended->het_offset && !run_has_ended(run))
            run_end(core, run, run_load(core, run), ending);
    }
}

struct job *components_describe(struct core *core, const struct job *job, size_t *count)
{
    struct job *jobs = SCRATCH_NEW(core, struct job, job->het_count);
    *count = 0;
    for (uint32_t offset = 0; offset < job->het_count; offset++) {
        const struct run *run = find(core, job->het_job_id, offset);
        if (run && run->allocation)
            jobs[(*count)++] = *run_load(core, run);
    }
    return jobs;
}
